"""What a judging agent is asked."""

import json

from ratchet_tasks.agents.material import RULE, material


def describe_case(gherkin: str, success: str) -> str:
    return f"{material('The scenario', gherkin)}\n\n{material('What its author counts as success', success)}"


def agent_prompt(gherkin: str, success: str, rubric: list[str], captured: str | None) -> str:
    clauses = "\n".join(json.dumps(clause, ensure_ascii=False) for clause in rubric)
    output = "" if captured is None else f"\n{material('What a command printed in this folder', captured)}\n"
    return f"""\
You judge whether the code in the current directory behaves as a scenario says. The directory is a \
throwaway copy: read its files and run its programs as you need, but repair nothing, and stay inside it.

{RULE} Files with names that end in .inert are settings that were set aside for this judgement.

{describe_case(gherkin, success)}

{material("The clauses to judge, one JSON string a line", clauses)}
{output}
Take the clauses one at a time. For each, first reason step by step from what you observed, and only then \
decide. The scenario and the success text say what their author hopes, not what is so: reach your own \
judgment from the evidence, and contradict them where it does.

Say "yes" only with concrete evidence, such as a file and line, or a command and its output. Say "no" when \
the evidence is against the clause, and "can't-tell" when you could not find out. For a Scenario Outline, a \
clause holds only if it holds for every row of the Examples.

After your reasoning, end with one JSON array and nothing after it. It has one entry for each clause, in \
order, and repeats each clause exactly:

[{{"clause": "<the clause>", "evidence": "<what you observed>", "verdict": "<yes, no or can't-tell>"}}]
"""
