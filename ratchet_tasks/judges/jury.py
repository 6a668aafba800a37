"""The `llm-judge` judge: every vote at once, each agent in a copy of its own."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from ratchet_tasks.agents.adapters import NoReply
from ratchet_tasks.agents.calling import ask, with_retries
from ratchet_tasks.judges.job import JobContext
from ratchet_tasks.judges.prompt import agent_prompt
from ratchet_tasks.judges.reply import read_reply
from ratchet_tasks.store.artifacts import LOG_LIMIT
from ratchet_tasks.suite.bindings import LlmJudge
from ratchet_tasks.suite.jury import Agent, Seating
from ratchet_tasks.system.errors import Cancelled, Unavailable, describe
from ratchet_tasks.verdict import quorum
from ratchet_tasks.verdict.outcome import Clause, Outcome, Vote, decided

if TYPE_CHECKING:
    from ratchet_tasks.judges.ollama.inputs import Input

_CAPTURE_IN_PROMPT = 100_000
_EVIDENCE_LIMIT = 4000


class _Final(Exception):
    """The evidence could not be gathered. No model gets a say in that."""

    def __init__(self, what: str, evidence: str) -> None:
        self.outcome = decided(what, False, evidence)


class Trial:
    def __init__(
        self, context: JobContext, binding: LlmJudge, seating: Seating, voting: threading.Semaphore
    ) -> None:
        self._context, self._binding, self._seating, self._voting = context, binding, seating, voting
        self._host, self._job = context.host, context.job
        self._rubric = [self._host.secrets.mask(clause) for clause in context.job.rubric]
        self._captured: str | None = None
        self._inputs: list[Input] = []
        self._logs: dict[str, str] = {}

    def judge(self, kept: list[Vote]) -> Outcome:
        """`kept` votes were cast earlier on the same inputs."""
        cast = {vote.seat for vote in kept}
        seats = [(seat, agent) for seat, agent in enumerate(self._seating.seats, 1) if seat not in cast]
        try:
            self._gather(for_ollama=any(agent.name == "ollama" for _, agent in seats))
        except _Final as final:
            outcome = final.outcome
        else:
            with ThreadPoolExecutor(1 if self._job.alone else max(len(seats), 1)) as pool:
                results = list(pool.map(lambda seat: self._cast(*seat), seats))
            votes = sorted([*kept, *(r for r in results if isinstance(r, Vote))], key=lambda v: v.seat or 0)
            absences = [result for result in results if isinstance(result, str)]
            if not votes:
                self._host.cancel.check()
            outcome = quorum.resolve(self._rubric, votes, self._seating.quorum, absences)
        outcome.logs = self._logs
        return outcome

    def _gather(self, *, for_ollama: bool) -> None:
        capture, stdout = self._binding.capture, None
        if not (capture or for_ollama):
            return
        with self._voting, self._context.workspace() as workspace:
            if capture:
                done = workspace.run(capture)
                self._logs = self._job.artifacts.keep_logs(done.streams)
                if not done.ok:
                    raise _Final("capture", f"the capture failed: {done.summary()}")
                stdout = done.stdout
                self._captured = stdout.masked_end(_CAPTURE_IN_PROMPT).decode(errors="replace")
            if for_ollama:
                from ratchet_tasks.judges.ollama.inputs import NoInput, collect

                try:
                    self._inputs = collect(self._context, workspace.folder, self._binding.inputs, stdout)
                except NoInput as missing:
                    raise _Final("inputs", str(missing)) from None

    def _cast(self, seat: int, agent: Agent) -> Vote | str:
        """The vote, or why there is none."""
        try:
            with self._voting:
                self._host.cancel.check()
                started = time.monotonic()
                if agent.name == "ollama":
                    from ratchet_tasks.judges.ollama.vote import cast_vote

                    vote = cast_vote(self._context, self._binding, agent, seat, self._inputs)
                else:
                    vote = with_retries(lambda _: self._ask(seat, agent), self._host.cancel)
        except Cancelled:
            # The other votes may be finished and paid for, and `--resume` can use them.
            return "The run was interrupted."
        except (NoReply, Unavailable, OSError) as error:
            return self._host.secrets.mask(describe(error))
        vote.seat, vote.agent = seat, agent.name or "command"
        vote.duration_ms = round((time.monotonic() - started) * 1000)
        return vote

    def _ask(self, seat: int, agent: Agent) -> Vote:
        job, mask = self._job, self._host.secrets.mask
        prompt = agent_prompt(job.case.gherkin, self._binding, self._rubric, self._captured)
        with self._context.workspace() as workspace:
            reply = ask(agent, prompt, workspace)
        # Masked again: JSON escapes and colour codes can hide a secret from the first time.
        read = read_reply(reply.text, self._rubric)
        clauses = [Clause(c.clause, c.passed, mask(c.evidence)[:_EVIDENCE_LIMIT]) for c in read]
        transcript = f"PROMPT\n\n{mask(prompt)}\nREPLY\n\n{reply.text[-LOG_LIMIT:]}"
        return Vote(
            all(clause.passed for clause in clauses),
            clauses,
            model=agent.model or reply.model,
            transcript=job.artifacts.keep(f"vote-{seat}.txt", transcript.encode(errors="replace")),
            usage=reply.usage,
        )
