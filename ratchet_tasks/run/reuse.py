"""Earlier outcomes that may stand in for judging: hermetic passes, and the votes of a resumed run."""

import shutil
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ratchet_tasks.plan.cases import Planned
from ratchet_tasks.run.agenda import Agenda
from ratchet_tasks.store.artifacts import Artifacts, rehome
from ratchet_tasks.suite.jury import Seating
from ratchet_tasks.system.digests import fingerprint
from ratchet_tasks.system.memo import Memo
from ratchet_tasks.verdict import quorum
from ratchet_tasks.verdict.outcome import Outcome
from ratchet_tasks.verdict.run import Run


class Reuse:
    """It only offers outcomes. The bench takes one if its inputs are still the same."""

    def __init__(self, agenda: Agenda) -> None:
        self._agenda = agenda
        self._passes = Memo(agenda.suite.cache / "passes", Outcome)
        self._pass_keys: dict[str, str] = {}
        self._resumable: dict[str, str | None] = {}

    def offers(self, item: Planned, seating: Seating | None) -> list[Outcome]:
        case_id, old = item.case.id, self._agenda.resumed
        offers = []
        if old and seating and (resumed := self._resumed(old, case_id, seating)):
            self._resumable[case_id] = resumed.inputs_hash
            offers.append(resumed)
        if item.binding and item.binding.hermetic:
            # Nobody asked for this reuse by name, so one jury's pass doesn't stand for another's.
            key = self._pass_keys[case_id] = f"{case_id} {fingerprint(seating)}" if seating else case_id
            if not self._agenda.options.fresh and (passed := self._passes.get(key)):
                offers.append(passed)
        return offers

    def note(self, item: Planned, outcome: Outcome) -> None:
        case_id, old = item.case.id, self._agenda.resumed
        if old and outcome.inputs_hash and outcome.inputs_hash == self._resumable.get(case_id):
            self._bring_artifacts(old, case_id)
        if case_id not in self._pass_keys or outcome.reused_from:
            return
        kept = None
        if outcome.verdict == "pass" and not outcome.flaky:
            # Without its logs, which go when their run is pruned.
            votes = [replace(vote, transcript=None) for vote in outcome.votes]
            kept = replace(outcome, votes=votes, logs={}, reused_from=self._agenda.run.run_id)
        self._passes.put(self._pass_keys[case_id], kept)

    def save(self) -> None:
        self._passes.save(most=100_000)

    def _resumed(self, old: Run, case_id: str, seating: Seating) -> Outcome | None:
        """The models' votes, counted by today's jury rules. While seats are open, it is unjudged."""
        outcome = rehome(old.outcome(case_id), old.run_id, self._agenda.run.run_id)
        votes = [vote for vote in outcome.votes if vote.seat]
        if not votes:
            return None
        if set(range(1, len(seating.seats) + 1)) - {vote.seat for vote in votes}:
            # Their cost belongs to the run that paid it.
            return replace(outcome, verdict="unjudged", votes=[replace(v, usage=None) for v in votes])
        counted = quorum.resolve(outcome.rubric, votes, seating.quorum, [])
        if counted.verdict == "unjudged":
            # A full jury without a quorum has to vote again.
            return None
        verdict = {key: getattr(counted, key) for key in ("verdict", "reason", "clauses", "error")}
        return replace(outcome, reused_from=outcome.reused_from or old.run_id, **verdict)

    def _bring_artifacts(self, old: Run, case_id: str) -> None:
        """The kept votes' transcripts, which must outlive the old run. What this run wrote stays."""
        root = self._agenda.project.root
        source, target = (Artifacts.of_run(root, r.run_id).below(case_id) for r in (old, self._agenda.run))
        with suppress(OSError):
            for file in (root / source.prefix).iterdir():
                copy = Path(target.place(file.name)[0])
                if file.is_file() and not (file.is_symlink() or copy.exists()):
                    shutil.copyfile(file, copy)
