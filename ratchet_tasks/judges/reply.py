"""Reading a judge's answer out of whatever surrounds it. Anything unclear fails closed."""

import json
import re
from collections import deque
from typing import Any

from ratchet_tasks.system.text import plain
from ratchet_tasks.verdict.outcome import Clause

EVIDENCE_LIMIT = 4000
_MOST_CANDIDATES = 16
_ANSWER_KEY = re.compile(r"""(?<!\\)["'\u201c](?:clause|verdict)["'\u201d]\s*:|\{\s*(?:clause|verdict)\s*:""")
# Inside a JSON string a quote is escaped, so evidence that quotes an array can't look like this.
_ARRAY_START = re.compile(r'\[\s*\{\s*"')
_EMPTY_ANSWER = re.compile(r"^\s*\[\s*\][\s`]*\Z", re.MULTILINE)


class _Unusable(Exception):
    pass


def read_reply(text: str, rubric: list[str]) -> list[Clause]:
    """One result for each clause of the rubric."""
    try:
        answers = _match(_last_answer(text), rubric)
    except _Unusable as problem:
        return [Clause(clause, False, f"The judge's reply {problem}.") for clause in rubric]
    return [_result(clause, answer) for clause, answer in zip(rubric, answers, strict=True)]


def _last_answer(text: str) -> list[dict[str, Any]]:
    """The array around the last key of an answer. A bounded number of tries keeps this linear."""
    last_key = deque(_ANSWER_KEY.finditer(text), maxlen=1)
    if not last_key or _EMPTY_ANSWER.search(text[-64:].partition("\n")[2]):
        raise _Unusable("holds no verdicts")
    key = last_key[0]
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=_without_repeats)
    for start in deque(_ARRAY_START.finditer(text, 0, key.end()), maxlen=_MOST_CANDIDATES):
        try:
            entries, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            continue
        if end >= key.end():
            if all(isinstance(entry, dict) for entry in entries):
                return list(entries)
            break
    raise _Unusable("ends in an answer that is not a JSON array of verdicts")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(entry := dict(pairs)) != len(pairs):
        raise ValueError("a key is repeated")
    return entry


def _match(entries: list[dict[str, Any]], rubric: list[str]) -> list[dict[str, Any] | None]:
    if len(entries) > len(rubric):
        raise _Unusable(f"has {len(entries)} verdicts for {len(rubric)} clauses")
    answers: list[dict[str, Any] | None] = [None] * len(rubric)
    by_position = []
    for position, entry in enumerate(entries):
        places = [place for place, clause in enumerate(rubric) if clause == entry.get("clause")]
        free = [place for place in places if answers[place] is None]
        if free:
            answers[free[0]] = entry
        elif places:
            raise _Unusable("answers one clause twice")
        else:
            by_position.append(position)
    for position in by_position:
        if answers[position] is not None:
            raise _Unusable("answers one clause twice")
        answers[position] = entries[position]
    return answers


def _result(clause: str, answer: dict[str, Any] | None) -> Clause:
    if answer is None:
        return Clause(clause, False, "The judge did not address this clause.")
    verdict, cited = answer.get("verdict"), answer.get("evidence")
    if isinstance(cited, list) and all(isinstance(item, str) for item in cited):
        cited = "\n".join(cited)
    evidence = plain(cited).strip()[:EVIDENCE_LIMIT] if isinstance(cited, str) else ""
    word = verdict.strip().lower() if isinstance(verdict, str) else ""
    if word == "yes" and evidence.lower().strip(" .-\u2026") in ("", "n/a", "none", "null"):
        return Clause(clause, False, "The judge said yes, but cited no evidence.")
    if word in ("yes", "no"):
        return Clause(clause, word == "yes", evidence or "The judge said no.")
    return Clause(clause, False, f"The judge can't tell. {evidence}".strip())
