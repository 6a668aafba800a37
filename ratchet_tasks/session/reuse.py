"""Earlier outcomes that may stand in for judging: hermetic passes, and the votes of a resumed run."""

from contextlib import suppress

from msgspec.structs import replace

from ratchet_tasks.plan import Planned
from ratchet_tasks.session.agenda import Agenda
from ratchet_tasks.store.artifacts import Artifacts, copy_artifacts, rehome
from ratchet_tasks.suite.jury import Seating
from ratchet_tasks.system.memo import Memo
from ratchet_tasks.verdict.outcome import Outcome


class Reuse:
    """It only offers outcomes. The bench takes one if its inputs are still the same."""

    def __init__(self, agenda: Agenda) -> None:
        self._agenda = agenda
        self._passes = Memo(agenda.suite.cache / "passes", Outcome)

    def offers(self, item: Planned, seating: Seating | None) -> list[Outcome]:
        offers = [self._resumed(item, len(seating.seats))] if seating else []
        if item.binding and item.binding.hermetic and not self._agenda.options.fresh:
            offers.append(self._passes.get(item.case.id))
        return [offer for offer in offers if offer]

    def note(self, item: Planned, outcome: Outcome) -> None:
        if not (item.binding and item.binding.hermetic) or outcome.reused_from:
            return
        kept = None
        if outcome.verdict == "pass" and not outcome.flaky:
            # Without its logs, which go when their run is pruned.
            votes = [replace(vote, transcript=None) for vote in outcome.votes]
            kept = replace(outcome, votes=votes, logs={}, reused_from=self._agenda.run.run_id)
        self._passes.put(item.case.id, kept)

    def save(self) -> None:
        self._passes.save(most=100_000)

    def _resumed(self, item: Planned, seats: int) -> Outcome | None:
        old, new = self._agenda.resumed, self._agenda.run
        outcome = old.verdicts.get(item.case.id) if old else None
        if not (old and outcome and outcome.inputs_hash and outcome.votes):
            return None
        if outcome.verdict == "unjudged":
            if len(outcome.votes) == seats:
                # A full jury without a quorum has to vote again.
                return None
            outcome = replace(outcome, votes=[replace(vote, usage=None) for vote in outcome.votes])
        root = self._agenda.project.root
        source, target = (
            root / Artifacts.of_run(root, r.run_id).below(item.case.id).prefix for r in (old, new)
        )
        with suppress(OSError):
            copy_artifacts(source, target)
        return replace(rehome(outcome, old.run_id, new.run_id), reused_from=outcome.reused_from or old.run_id)
