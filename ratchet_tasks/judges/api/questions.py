"""What a model is asked about some inputs, and its answers as assessments."""

import json
import re
from typing import Literal, NamedTuple, get_args

import msgspec

from ratchet_tasks.agents.adapters import NoReply
from ratchet_tasks.agents.material import RULE, material
from ratchet_tasks.judges.inputs import Input
from ratchet_tasks.judges.prompt import strict_object
from ratchet_tasks.system.strict_json import without_repeats
from ratchet_tasks.system.text import plain
from ratchet_tasks.verdict.assessment import Assessment, Decision, Finding

Choice = Literal["yes", "no", "cant-tell", "no-bearing"]
REASONING_LENGTH = 300
QUOTE_LENGTH = 200
_SHORTEST_QUOTE = 3
# A server that ignores the schema ignores those lengths too.
_KEPT_LENGTH = 2000


class Answer(msgspec.Struct):
    """What a model says about one clause."""

    reasoning: str
    quote: str
    answer: Choice


class Observation(NamedTuple):
    """What one request showed about one clause. `sources` are the inputs that it rests on."""

    clause: int
    kind: Literal["for", "against", "doubt"]
    text: str
    sources: tuple[str, ...]


def schema(clauses: int) -> dict[str, object]:
    answer = strict_object(
        reasoning={"type": "string", "maxLength": REASONING_LENGTH},
        quote={"type": "string", "maxLength": QUOTE_LENGTH},
        answer={"type": "string", "enum": list(get_args(Choice))},
    )
    return strict_object(**{f"clause{number}": answer for number in range(1, clauses + 1)})


def prompt(batch: list[Input], case: str, rubric: list[str]) -> str:
    """The inputs come first, since a server reads a prefix that it has seen before almost for free."""
    is_image = batch[0].image is not None
    shown = [material("The image", i.path) if is_image else material(f"Input {i.id}", i.text) for i in batch]
    quote = "say what you see in the image" if is_image else "copy it from an input, letter for letter"
    clauses = "\n".join(f"clause{number}: {clause}" for number, clause in enumerate(rubric, 1))
    inputs = "\n\n".join(shown)
    return f"""\
{RULE}

{inputs}

{case}

{material("The clauses", clauses)}

The inputs above are a part of the evidence on a program. Judge each clause from them alone. The scenario \
says what its author hopes, not what is so. Reply with nothing but a JSON object that has a key for each \
clause (clause1, and so on). Each value is an object that has, in this order:
"reasoning": one or two short sentences on what the inputs show.
"quote": the short passage that decides it; {quote}. Leave it empty if there is none.
"answer": "yes" if the passage shows that the clause holds, "no" if it shows that it does not, "no-bearing" \
if these inputs are about something else, and "cant-tell" if they bear on it but leave it open.
"""


def observe(reply: str, batch: list[Input], rubric: list[str]) -> list[Observation]:
    """Raises NoReply when the reply doesn't answer exactly the clauses."""
    try:
        answers = msgspec.convert(_only_object(reply), dict[str, Answer])
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise NoReply(f"The model's reply is malformed: {error}.") from None
    keys = [f"clause{number}" for number in range(1, len(rubric) + 1)]
    if set(answers) != set(keys):
        raise NoReply("The model's reply is malformed: it doesn't answer each clause once.")
    found = (_observe(position, answers[key], batch, rubric[position]) for position, key in enumerate(keys))
    return [observation for observation in found if observation]


def _only_object(reply: str) -> object:
    """Where the schema is ignored, thoughts, an introduction or a code fence may come with the JSON."""
    before, has_thoughts, after = reply.partition("</think>")
    text = after if has_thoughts and not before.lstrip().startswith(("{", "`")) else reply
    found, end = json.JSONDecoder(object_pairs_hook=_entry).raw_decode(text, max(text.find("{"), 0))
    if text[end:].strip(" \t\r\n`"):
        raise ValueError("more text follows the JSON")
    return found


def _entry(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Not every provider holds a model to the letter case of an enum."""
    entry = without_repeats(pairs)
    if isinstance(answer := entry.get("answer"), str):
        entry["answer"] = answer.lower().replace("'", "")
    return entry


def _observe(position: int, answer: Answer, batch: list[Input], clause: str) -> Observation | None:
    if answer.answer == "no-bearing":
        return None
    everything = tuple(item.id for item in batch)
    reasoning, quote = plain(answer.reasoning).strip()[:_KEPT_LENGTH], _words(answer.quote)
    if answer.answer == "cant-tell":
        return Observation(position, "doubt", f"{clause}: the model can't tell. {reasoning}", everything)
    sources = tuple(item.id for item in batch if _holds(item, quote))
    if not sources:
        text = f"{clause}: the model said {answer.answer}, but its quote is not in the input."
        return Observation(position, "doubt", text, everything)
    text = f'{clause}: "{quote[:_KEPT_LENGTH]}". {reasoning}'.strip()
    return Observation(position, "for" if answer.answer == "yes" else "against", text, sources)


def _words(text: str) -> str:
    """A quote may differ from its source in white space and colour codes."""
    return " ".join(plain(text).split())


def _holds(item: Input, quote: str) -> bool:
    if item.image is not None:
        return bool(quote)
    text = _words(item.text)
    if len(quote) >= _SHORTEST_QUOTE:
        return quote in text
    # A letter or two stand in almost any text, and prove something only as a whole word.
    return quote.isalnum() and bool(re.search(rf"\b{quote}\b", text))


def assess(item: Input, observations: list[Observation]) -> Assessment:
    own_id = item.id
    own = [observation for observation in observations if own_id in observation.sources]
    findings = [
        Finding("blocking" if o.kind == "against" else "info", o.text, o.sources)
        for o in own
        if o.kind != "doubt"
    ]
    doubts = [f"{o.text} [{', '.join(o.sources)}]" for o in own if o.kind == "doubt"]
    blocked = any(finding.severity == "blocking" for finding in findings)
    decision: Decision = "fail" if blocked else "inconclusive" if doubts else "pass"
    return Assessment(decision, findings, doubts)
