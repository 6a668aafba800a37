"""What a judging agent is asked."""

import json
from collections.abc import Mapping

from ratchet_tasks.agents.calling import SET_ASIDE
from ratchet_tasks.agents.material import RULE, material
from ratchet_tasks.suite.bindings import LlmJudge

_REPLY_IN_PROMPT = 100_000


def strict_object(**properties: Mapping[str, object]) -> dict[str, object]:
    """A JSON schema in the form that providers enforce. A model writes the properties in this order."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


_TEXT = {"type": "string"}
_VERDICT = {"type": "string", "enum": ["yes", "no", "can't-tell"]}
# Providers want an object at the top.
ANSWER_SCHEMA = strict_object(
    verdicts={
        "type": "array",
        "items": strict_object(clause=_TEXT, reasoning=_TEXT, evidence=_TEXT, verdict=_VERDICT),
    }
)


def describe_case(gherkin: str, binding: LlmJudge) -> str:
    parts = {
        "The scenario": gherkin,
        "What its author counts as success": binding.success,
        "The command whose output is the capture": binding.capture,
    }
    return "\n\n".join(material(name, text) for name, text in parts.items() if text)


def agent_prompt(
    gherkin: str,
    binding: LlmJudge,
    rubric: list[str],
    captured: str | None,
    inputs: list[str],
    follow_up: str,
) -> str:
    """`inputs` are already marked as material. `follow_up` is empty in the first request."""
    clauses = "\n".join(json.dumps(clause, ensure_ascii=False) for clause in rubric)
    capture = [] if captured is None else [material("The capture, made in another copy", captured)]
    evidence = "".join(f"\n{part}\n" for part in (*capture, *inputs))
    return f"""\
You judge whether the code in the current directory behaves as a scenario says. The directory is a \
throwaway copy: read its files and run its programs as you need, but repair nothing, and stay inside it.

{RULE} A name that ends in {SET_ASIDE} got that ending only so that your own tool would not load it. Judge \
as if it had none, and copy it back if a program that you run needs it.

{describe_case(gherkin, binding)}

{material("The clauses to judge, one JSON string a line", clauses)}
{evidence}
Take the clauses one at a time. For each, first reason step by step from what you observed, and only then \
decide. The scenario and the success text say what their author hopes, not what is so: reach your own \
judgment from the evidence, and contradict them where it does.

Say "yes" only with concrete evidence, such as a file and line, or a command and its output. Say "no" when \
the evidence is against the clause, and "can't-tell" when you could not find out. For a Scenario Outline, a \
clause holds only if it holds for every row of the Examples.
{follow_up}
After your reasoning, end with one JSON array and nothing after it. It has one entry for each clause, in \
order, and repeats each clause exactly. If you were given an output schema, the array is its "verdicts":

[{{"clause": "<the clause>", "evidence": "<what you observed>", "verdict": "<yes, no or can't-tell>"}}]
"""


def second_request(reply: str, doubt: str) -> str:
    return f"""
{material("Your first reply", reply[-_REPLY_IN_PROMPT:])}

That reply {doubt}, so your decision is unclear. Answer once more, and take into account all that you found, \
any objection or correction too. Only this answer counts.
"""
