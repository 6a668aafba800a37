"""One vote of an agent that is started as a command, in a working copy of its own."""

from pathlib import Path

from ratchet_tasks.agents.adapters import Reply, Transcript
from ratchet_tasks.agents.calling import ask, with_retries
from ratchet_tasks.agents.material import material
from ratchet_tasks.judges.inputs import CAPTURE, Input
from ratchet_tasks.judges.job import JobContext
from ratchet_tasks.judges.prompt import ANSWER_SCHEMA, agent_prompt, second_request
from ratchet_tasks.judges.reply import read_reply
from ratchet_tasks.suite.bindings import LlmJudge
from ratchet_tasks.suite.jury import Agent
from ratchet_tasks.verdict.outcome import Clause, Vote

_EVIDENCE_LIMIT = 4000


def cast_vote(
    context: JobContext,
    binding: LlmJudge,
    agent: Agent,
    inputs: list[Input],
    captured: str | None,
    transcript: Transcript,
) -> Vote:
    """Adds each exchange to `transcript`. Raises NoReply when there is no vote."""
    mask = context.host.secrets.mask
    # The agent sees the clauses masked, and repeats them so.
    rubric = [mask(clause) for clause in context.job.rubric]
    files = [item for item in inputs if item.path != CAPTURE] if agent.command and binding.inputs else []

    def request(follow_up: str) -> Reply:
        with context.workspace() as workspace:
            shown = [_show(item, Path(workspace.side_dir, f"input-{n}")) for n, item in enumerate(files, 1)]
            prompt = agent_prompt(context.job.case.gherkin, binding, rubric, captured, shown, follow_up)
            reply = ask(agent, prompt, workspace, schema=ANSWER_SCHEMA)
        transcript.append((prompt, reply))
        return reply

    reply = with_retries(lambda _: request(""), context.host.cancel)
    reading = read_reply(reply.text, rubric)
    if reading.doubt:
        follow_up = second_request(reply.text, reading.doubt)
        reply = with_retries(lambda _: request(follow_up), context.host.cancel)
        reading = read_reply(reply.text, rubric)
    # Masked before the cut, which could leave half of a secret.
    clauses = [Clause(c.clause, c.passed, mask(c.evidence)[:_EVIDENCE_LIMIT]) for c in reading.clauses]
    return Vote(all(clause.passed for clause in clauses), clauses, model=agent.model or reply.model)


def _show(item: Input, place: Path) -> str:
    """An image goes by a path outside the copy, since the capture may have made it in another."""
    if item.image is None:
        return material(f"The input {item.path}", item.text)
    file = place.with_suffix(Path(item.path).suffix)
    file.write_bytes(item.image)
    return material(f"The input {item.path} is the image in this file", str(file))
