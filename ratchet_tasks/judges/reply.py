"""Reading a judge's answer out of whatever surrounds it. Anything unclear fails closed."""

import json
import re
from collections import Counter, deque
from typing import Any, NamedTuple

from ratchet_tasks.system.strict_json import without_repeats
from ratchet_tasks.system.text import plain
from ratchet_tasks.verdict.outcome import Clause

_MOST_CANDIDATES = 16
_KEY = "(?:clause|evidence|verdict)"
# It also finds the keys of broken JSON: unquoted, or in other quotes. Possessive repeats keep it linear.
_ANSWER_KEY = re.compile(
    rf"""
    (?: (?:\{{|(?<![a-z]),) \s*+ \\?["'\u201c\u201d] {_KEY} \\?["'\u201d] | \{{ \s*+ {_KEY} ) \s*+ :
    (?! \s*+ (?:\.\.\.|\u2026) )   # that only describes the format
    """,
    re.IGNORECASE | re.VERBOSE,
)
# Inside a JSON string a quote is escaped, so evidence that quotes an array can't look like this.
_ARRAY_START = re.compile(r'\[\s*+\{\s*+"')
_NO_VERDICT = re.compile(r'"verdict"\s*+:\s*+"no"', re.IGNORECASE)
_ARRAY_END = re.compile(r"\}\s*+\]")
# The end of a code fence, or of an object that wraps the answer.
_CLOSING_SIGNS = re.compile(r"[\s`}]*+")
_NO_EVIDENCE = ("", "n/a", "none", "null", "<what you observed>")


class Reading(NamedTuple):
    """A result for each clause of the rubric. `doubt` is a reason to ask the judge once more."""

    clauses: list[Clause]
    doubt: str | None = None


class _Malformed(Exception):
    """A reply without a usable answer. The message continues "The reply ..."."""


def read_reply(text: str, rubric: list[str]) -> Reading:
    try:
        entries, end = _last_answer(text)
        answers = _match(entries, rubric)
    except _Malformed as problem:
        clauses = [Clause(clause, False, f"The judge's reply {problem}.") for clause in rubric]
        return Reading(clauses, None if _last_answer_says_no(text) else str(problem))
    clauses = [_result(clause, answer) for clause, answer in zip(rubric, answers, strict=True)]
    is_all_yes = all(_verdict(entry) == "yes" for entry in entries)
    goes_on = not _CLOSING_SIGNS.fullmatch(text, end)
    return Reading(clauses, "goes on after its answer" if is_all_yes and goes_on else None)


def _last_answer_says_no(text: str) -> bool:
    """A "no" stands even in a malformed answer, or a second request could talk it away."""
    last_start = deque(_ARRAY_START.finditer(text), maxlen=1)
    return bool(last_start and _NO_VERDICT.search(text, last_start[0].start()))


def _last_answer(text: str) -> tuple[list[dict[str, Any]], int]:
    """The array around the last key of an answer, and its end. Few tries keep this linear."""
    last_key = deque(_ANSWER_KEY.finditer(text), maxlen=1)
    if not last_key:
        raise _Malformed("holds no verdicts")
    key_end, sound_until, follows_broken = last_key[0].end(), 0, False
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=without_repeats)
    for start in deque(_ARRAY_START.finditer(text, 0, key_end), maxlen=_MOST_CANDIDATES):
        try:
            entries, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            continue
        follows_broken |= bool(_ANSWER_KEY.search(text, sound_until, start.start()))
        if end < key_end:
            sound_until = max(sound_until, end)
            continue
        # A broken answer may quote a sound array, such as one that the judged program printed.
        is_quoted = follows_broken and _ARRAY_END.search(text, end)
        if is_quoted or not all(isinstance(entry, dict) for entry in entries):
            break
        return entries, end
    raise _Malformed("ends in an answer that is not a JSON array of verdicts")


def _match(entries: list[dict[str, Any]], rubric: list[str]) -> list[dict[str, Any] | None]:
    if len(entries) > len(rubric):
        raise _Malformed(f"has {len(entries)} verdicts for {len(rubric)} clauses")
    asked, echoed = Counter(map(_gist, rubric)), Counter(_gist(entry.get("clause")) for entry in entries)
    if any(echoed[gist] > times for gist, times in asked.items() if gist):
        raise _Malformed("answers one clause twice")
    answers: list[dict[str, Any] | None] = [None] * len(rubric)
    by_position = []
    for position, entry in enumerate(entries):
        places = [place for place, clause in enumerate(rubric) if clause == entry.get("clause")]
        if free := [place for place in places if answers[place] is None]:
            answers[free[0]] = entry
        elif places:
            raise _Malformed("answers one clause twice")
        else:
            by_position.append(position)
    for position in by_position:
        if answers[position] is not None:
            raise _Malformed("answers one clause twice")
        answers[position] = entries[position]
    return answers


def _gist(clause: object) -> str:
    return " ".join(clause.casefold().split()).rstrip(".") if isinstance(clause, str) else ""


def _verdict(answer: dict[str, Any]) -> str:
    verdict = answer.get("verdict")
    return verdict.strip().lower() if isinstance(verdict, str) else ""


def _result(clause: str, answer: dict[str, Any] | None) -> Clause:
    if answer is None:
        return Clause(clause, False, "The judge did not address this clause.")
    word, cited = _verdict(answer), answer.get("evidence")
    if isinstance(cited, list) and all(isinstance(item, str) for item in cited):
        cited = "\n".join(cited)
    evidence = plain(cited).strip() if isinstance(cited, str) else ""
    if word == "yes" and evidence.lower().strip(" .-\u2026") in _NO_EVIDENCE:
        return Clause(clause, False, "The judge said yes, but cited no evidence.")
    if word in ("yes", "no"):
        return Clause(clause, word == "yes", evidence or "The judge said no.")
    return Clause(clause, False, f"The judge can't tell. {evidence}".strip())
