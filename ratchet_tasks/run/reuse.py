"""Earlier outcomes that stand in for judging: hermetic passes, and the votes of a resumed run."""

from contextlib import suppress
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from ratchet_tasks.judges.job import Job
from ratchet_tasks.run.dispatch import Dispatcher
from ratchet_tasks.store.artifacts import Artifacts, copy_artifacts, rehome
from ratchet_tasks.suite.jury import Seating
from ratchet_tasks.system.digests import fingerprint
from ratchet_tasks.system.memo import Memo
from ratchet_tasks.verdict import quorum
from ratchet_tasks.verdict.masking import masked
from ratchet_tasks.verdict.outcome import Outcome

if TYPE_CHECKING:
    from ratchet_tasks.runners.results import Test


class Reuse:
    """The look-up of earlier outcomes, which the steps of cases call as their up-to-date check."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher, self._plan = dispatcher, dispatcher.session.plan
        self._passes = Memo(self._plan.own.suite.cache / "passes", tuple[str, Outcome])
        self._missed: dict[str, str] = {}
        self._runner_passes: dict[str, tuple[Memo[tuple[str, str, bytes]], str]] = {}

    def inputs_hash(self, job: Job) -> str | None:
        """Of all that a vote rests on. It leaves out the environment, so that a new API key discards none."""
        identity = self._dispatcher.identify(job.setup)
        overlay = self._dispatcher.sources.overlay(job.binding) if identity else None
        case = (job.case.id, job.case.gherkin, job.feature_file, *([] if job.diff is None else [job.diff]))
        return identity and fingerprint(
            case, job.binding.fingerprint(), identity.for_votes, overlay and overlay.digest
        )

    def earlier_pass(self, job: Job, seating: Seating | None = None) -> Outcome | None:
        """A hermetic case's pass on the same inputs. One jury's pass doesn't stand for another's."""
        identity = self._dispatcher.identify(job.setup) if job.binding.hermetic else None
        if identity is None:
            return None
        inputs = fingerprint(self.inputs_hash(job), identity.for_passes, seating or job.timeout_ms)
        kept = None if self._plan.options.fresh else self._passes.get(self._key(job.case.id))
        if kept and kept[0] == inputs:
            return kept[1]
        self._missed[job.case.id] = inputs
        return None

    def earlier_tests(self, job: Job, selection: object) -> "tuple[str, list[Test]] | None":
        """The run in which a hermetic runner passed on the same inputs, and its tests."""
        from ratchet_tasks.runners.results import Test

        identity, overlay = (
            self._dispatcher.identify(job.setup),
            self._dispatcher.sources.overlay(job.binding),
        )
        if identity is None:
            return None
        trees = (identity.for_passes, overlay and overlay.digest)
        inputs, key = (
            fingerprint(job.binding.fingerprint(), selection, trees, job.timeout_ms, job.diff),
            self._key(job.name),
        )
        memo = Memo(self._plan.own.suite.cache / f"passes-{fingerprint(key)[:16]}", tuple[str, str, bytes])
        self._runner_passes[job.name] = memo, inputs
        kept = None if self._plan.options.fresh else memo.get("")
        return (
            (kept[1], msgspec.msgpack.decode(kept[2], type=list[Test]))
            if kept and kept[0] == inputs
            else None
        )

    def note_tests(self, job: Job, tests: "list[Test]") -> None:
        if job.name in self._runner_passes:
            memo, inputs = self._runner_passes[job.name]
            passed = all(test.verdict != "fail" for test in tests)
            memo.put("", (inputs, self._plan.run.run_id, msgspec.msgpack.encode(tests)) if passed else None)
            memo.save(most=1)

    def earlier_votes(self, job: Job, seating: Seating) -> Outcome | None:
        """The resumed run's votes, counted by today's jury rules. While seats are open, it is unjudged."""
        # A resumed run that never got to the case leaves the votes of the run before it in force.
        old = next((run for run in self._plan.resumed if _was_judged(run.outcome(job.case.id))), None)
        root = self._plan.project.root
        outcome = old and rehome(old.outcome(job.case.id), old.run_id, self._plan.run.run_id)
        votes = [vote for vote in outcome.votes if vote.seat] if outcome else []
        if not (old and outcome and votes) or outcome.inputs_hash != self.inputs_hash(job):
            return self.earlier_pass(job, seating)
        counted = quorum.resolve(outcome.rubric, votes, seating.quorum, [])
        if set(range(1, len(seating.seats) + 1)) - {vote.seat for vote in votes}:
            # Their cost belongs to the run that paid it.
            outcome = replace(outcome, verdict="unjudged", votes=[replace(v, usage=None) for v in votes])
        elif counted.verdict == "unjudged":
            # A full jury without a quorum has to vote again.
            return None
        else:
            verdict = {key: getattr(counted, key) for key in ("verdict", "reason", "clauses", "error")}
            outcome = replace(outcome, reused_from=outcome.reused_from or old.run_id, **verdict)
        with suppress(OSError):
            transcripts = Artifacts.of_run(root, old.run_id).below(job.case.id)
            copy_artifacts(root / transcripts.prefix, root / job.artifacts.prefix)
        return outcome

    def remember_passes(self) -> None:
        """Keep the new hermetic passes, without their logs, which go when their run is pruned."""
        self._dispatcher.session.cancel.check()
        for case_id, inputs in self._missed.items():
            outcome, kept = masked(self._dispatcher.outcomes[case_id], self._plan.project.secrets), None
            if outcome.verdict == "pass" and not outcome.flaky:
                votes = [replace(vote, transcript=None) for vote in outcome.votes]
                kept = inputs, replace(outcome, votes=votes, logs={}, reused_from=self._plan.run.run_id)
            self._passes.put(self._key(case_id), kept)
        self._passes.save(most=100_000)

    def _key(self, case_id: str) -> str:
        return f"{self._dispatcher.part.name} {case_id}"


def _was_judged(outcome: Outcome) -> bool:
    return bool(outcome.votes) or outcome.verdict in ("pass", "fail")
