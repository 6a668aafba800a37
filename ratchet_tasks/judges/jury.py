"""The two jobs of an `llm-judge` case: gathering the evidence, and casting one vote."""

import time

import msgspec

from ratchet_tasks.agents.adapters import NoReply, Transcript
from ratchet_tasks.judges import agent_vote
from ratchet_tasks.judges.inputs import Input, NoInput, collect
from ratchet_tasks.judges.job import JobContext, Judgement
from ratchet_tasks.store.artifacts import LOG_LIMIT
from ratchet_tasks.suite.bindings import LlmJudge
from ratchet_tasks.suite.jury import OVERRIDE_VARIABLE, Agent, Seating, as_agent
from ratchet_tasks.system.errors import Unavailable, describe
from ratchet_tasks.verdict.outcome import Outcome, decided, errored, total_usage

_CAPTURE_IN_PROMPT = 100_000


class Evidence(msgspec.Struct):
    """What is gathered once for all votes: the capture's output, and the inputs that a model is shown."""

    captured: str | None = None
    inputs: list[Input] = []
    logs: dict[str, str] = {}


class EvidenceJudge(msgspec.Struct, frozen=True):
    """The judge that gathers the evidence. If that fails, the case fails and no model is asked."""

    binding: LlmJudge
    seating: Seating

    @property
    def with_inputs(self) -> bool:
        return any(agent.is_api or (agent.command and self.binding.inputs) for agent in self.seating.seats)

    def judge(self, context: JobContext) -> Judgement:
        evidence, stdout, job = Evidence(), None, context.job
        judgement = Judgement(evidence=evidence)
        with context.workspace() as workspace:
            if self.binding.capture:
                done = workspace.run(self.binding.capture)
                evidence.logs, stdout = job.artifacts.keep_logs(done.streams), done.stdout
                if not done.ok:
                    judgement.outcomes[job.case.id] = _without_evidence(
                        "capture", f"the capture failed: {done.summary()}"
                    )
                    judgement.outcomes[job.case.id].command = self.binding.capture
                    judgement.missing_program, judgement.timed_out = done.missing_program, bool(done.overrun)
                    return judgement
                done.require_programs()
                evidence.captured = stdout.masked_end(_CAPTURE_IN_PROMPT).decode(errors="replace")
            try:
                if self.with_inputs:
                    evidence.inputs = collect(context, workspace.folder, self.binding.inputs, stdout)
            except NoInput as missing:
                judgement.outcomes[job.case.id] = _without_evidence("inputs", str(missing))
        return judgement


def _without_evidence(clause: str, reason: str) -> Outcome:
    outcome = decided(clause, False, reason)
    outcome.failure = "setup"
    return outcome


class VoteJudge(msgspec.Struct, frozen=True):
    """The judge that casts one seat's vote. Its outcome holds the vote, or an error that says why not."""

    binding: LlmJudge
    seat: int
    agent: Agent
    evidence: Evidence

    def judge(self, context: JobContext) -> Judgement:
        # A worker of a cluster may have an override of its own.
        agent, started = as_agent(self.agent, context.host.env.get(OVERRIDE_VARIABLE)), time.monotonic()
        inputs, captured = self.evidence.inputs, self.evidence.captured
        transcript: Transcript = []
        try:
            if agent.is_api:
                from ratchet_tasks.judges.api.vote import cast_vote

                vote = cast_vote(context, self.binding, agent, self.seat, inputs, transcript)
            else:
                vote = agent_vote.cast_vote(context, self.binding, agent, inputs, captured, transcript)
        except (NoReply, Unavailable, OSError) as error:
            return Judgement(obstacle=errored(describe(error)))
        finally:
            kept = self._keep(transcript, context) if transcript else None
        vote.seat, vote.agent = self.seat, agent.name or "command"
        vote.transcript, vote.usage = kept, total_usage([reply.usage for _, reply in transcript])
        vote.duration_ms = round((time.monotonic() - started) * 1000)
        return Judgement(
            {context.job.case.id: Outcome("pass" if vote.passed else "fail", "", "judged", votes=[vote])}
        )

    def _keep(self, transcript: Transcript, context: JobContext) -> str | None:
        """Writes its end among the case's artifacts, and returns the path."""
        text = "\n".join(
            f"PROMPT\n\n{prompt}\nREPLY\n\n{reply.text.rstrip()}\n" for prompt, reply in transcript
        )
        data = context.host.secrets.mask(text).encode(errors="replace")
        return context.job.artifacts.keep(f"vote-{self.seat}.txt", data[-LOG_LIMIT:])
