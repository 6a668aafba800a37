"""The steps of an `llm-judge` case: the evidence, one for each vote, and the count."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from ratchet_tasks.judges.job import Job, Judgement, Need
from ratchet_tasks.judges.jury import Evidence, EvidenceJudge, VoteJudge
from ratchet_tasks.plan.cases import Planned
from ratchet_tasks.run.confirm import Confirmation
from ratchet_tasks.run.dispatch import Dispatcher
from ratchet_tasks.run.reuse import Reuse
from ratchet_tasks.steps.case import case_job
from ratchet_tasks.steps.step import Step
from ratchet_tasks.verdict import quorum
from ratchet_tasks.verdict.outcome import Outcome, Vote


class JuryCase:
    """One case before a jury. Each vote is a step of its own, so a case that waits holds no seat."""

    def __init__(
        self, dispatcher: Dispatcher, item: Planned, reuse: Reuse, confirmation: Confirmation
    ) -> None:
        self._dispatcher, self._reuse, self._confirmation = dispatcher, reuse, confirmation
        self._job, self._case = case_job(dispatcher, item), item.case
        judge = self._job.judge
        assert isinstance(judge, EvidenceJudge)
        self._binding, self._seating = judge.binding, judge.seating
        self._gathers = judge.with_inputs or bool(judge.binding.capture)
        self._vote_need = Need.MACHINE if judge.binding.exclusive else Need.SEAT
        self._gathered = Judgement(evidence=Evidence())
        self._kept: list[Vote] = []
        self._cast: dict[int, Judgement] = {}
        self._is_reused = False

    def steps(self, setup: Step) -> list[Step]:
        name = self._case.id
        need = self._job.need if self._gathers else Need.NOTHING
        evidence = Step(
            "evidence",
            name,
            [setup],
            action=self._unless_stopped(self._gather),
            need=need,
            is_current=self._look_up,
        )
        votes = [
            Step(
                "vote",
                f"{name}/{seat}",
                [evidence],
                action=self._unless_stopped(partial(self._vote, seat)),
                need=self._vote_need,
                is_current=partial(self._needs_no_vote, seat),
            )
            for seat in range(1, len(self._seating.seats) + 1)
        ]
        after, doc = [setup, *votes], self._case.scenario
        return [
            evidence,
            *votes,
            Step(
                "case",
                name,
                after,
                action=self._unless_stopped(self._count),
                is_current=lambda: self._is_reused,
                doc=doc,
            ),
        ]

    def _unless_stopped(self, work: Callable[[], None]) -> Callable[[], None]:
        return partial(self._confirmation.early_stop.unless_stopped, work)

    def _look_up(self) -> bool:
        earlier = self._reuse.earlier_votes(self._job, self._seating)
        self._kept = earlier.votes if earlier else []
        if earlier and earlier.verdict != "unjudged":
            self._is_reused = True
            self._dispatcher.conclude({self._case.id: earlier})
        return self._is_reused

    def _gather(self) -> None:
        if self._gathers:
            self._gathered = self._dispatcher.run(self._job)

    def _needs_no_vote(self, seat: int) -> bool:
        is_decided = self._is_reused or self._lacks_evidence()
        return is_decided or any(vote.seat == seat for vote in self._kept)

    def _vote(self, seat: int) -> None:
        if self._gathered.evidence is None or self._lacks_evidence():
            return
        judge = VoteJudge(self._binding, seat, self._seating.seats[seat - 1], self._gathered.evidence)
        self._cast[seat] = self._dispatcher.run(
            replace(self._job, name=f"{self._case.id} vote {seat}", judge=judge, need=self._vote_need)
        )

    def _count(self) -> None:
        """Also after an interruption: the finished votes are paid for, and `--resume` can use them."""
        self._confirmation.submit(self._job, self._judgement(), self._judge_again)

    def _judge_again(self, job: Job) -> Judgement:
        """For a capture that failed. If it works now, the jury is asked for the first time."""
        self._gathered = self._dispatcher.run(job, "again, alone")
        for seat in range(1, len(self._seating.seats) + 1):
            if not self._needs_no_vote(seat):
                self._vote(seat)
        return self._judgement()

    def _lacks_evidence(self) -> bool:
        return bool(self._gathered.obstacle or self._gathered.outcomes)

    def _judgement(self) -> Judgement:
        judgement = self._gathered
        if not self._lacks_evidence():
            judgement.outcomes[self._case.id], judgement.is_final = self._verdict(), True
        judgement.duration_ms += max((cast.duration_ms for cast in self._cast.values()), default=0)
        if judgement.evidence:
            outcome = judgement.outcome_of(self._case)
            outcome.logs, judgement.evidence = outcome.logs or judgement.evidence.logs, None
        return judgement

    def _verdict(self) -> Outcome:
        answers = [self._cast[seat].outcome_of(self._case) for seat in sorted(self._cast)]
        if failed_setup := next((j.obstacle for j in self._cast.values() if j.setup_failed), None):
            return failed_setup
        votes = sorted([*self._kept, *(vote for a in answers for vote in a.votes)], key=lambda v: v.seat or 0)
        if not votes:
            self._dispatcher.session.cancel.check()
        absences = [answer.reason for answer in answers if not answer.votes]
        absences += ["The run was interrupted."] * (len(self._seating.seats) - len(votes) - len(absences))
        outcome = quorum.resolve(self._job.rubric, votes, self._seating.quorum, absences)
        outcome.setup_hash = next((answer.setup_hash for answer in answers if answer.votes), None)
        outcome.inputs_hash = self._reuse.inputs_hash(self._job)
        return outcome
