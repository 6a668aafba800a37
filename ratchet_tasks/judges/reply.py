"""Reading a judge's answer out of whatever surrounds it. Anything unclear fails closed."""

import json
import re
from collections import Counter, deque
from typing import Any

from ratchet_tasks.system.strict_json import without_repeats
from ratchet_tasks.system.text import plain
from ratchet_tasks.verdict.outcome import Clause

_MOST_CANDIDATES = 16
_KEY = "(?:clause|evidence|verdict)"
_ANSWER_KEY = re.compile(rf"""["'\u201c]{_KEY}\\?["'\u201d]\s*+:|\{{\s*+{_KEY}\s*+:""", re.IGNORECASE)
# Inside a JSON string a quote is escaped, so evidence that quotes an array can't look like this.
_ARRAY_START = re.compile(r'\[\s*+\{\s*+"')
# Ways to take an answer back without a quoted key. Possessive, so that no run of blanks is read twice.
_SECOND_THOUGHT = re.compile(
    r"""
      verdict [*`]*+ [ \t]*+ [:=] [ \t*`"']*+ (?:no|can.?t.tell) [ \t*`"'.\r]*+ (?:[,}\n]|\Z)
    | \[ \s*+ \{ \s*+ " \w*+ "?+ \s*+ \Z   # cut off before its first key
    | \n [ \t]*+ \[ \s*+ (?:\] | \{ | (?:"yes" \s*+ , \s*+)*+ "no" [^\[]*+) [\s`]*+ \Z   # a bare list
    """,
    re.IGNORECASE | re.VERBOSE,
)
_ARRAY_END = re.compile(r"\}\s*+\]")
_NO_EVIDENCE = ("", "n/a", "none", "null", "<what you observed>")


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
    if not last_key:
        raise _Unusable("holds no verdicts")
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
        if is_quoted or _SECOND_THOUGHT.search(text, end) or not all(isinstance(e, dict) for e in entries):
            break
        return list(entries)
    raise _Unusable("ends in an answer that is not a JSON array of verdicts")


def _match(entries: list[dict[str, Any]], rubric: list[str]) -> list[dict[str, Any] | None]:
    if len(entries) > len(rubric):
        raise _Unusable(f"has {len(entries)} verdicts for {len(rubric)} clauses")
    asked, echoed = Counter(map(_gist, rubric)), Counter(_gist(entry.get("clause")) for entry in entries)
    if any(echoed[gist] > times for gist, times in asked.items() if gist):
        raise _Unusable("answers one clause twice")
    answers: list[dict[str, Any] | None] = [None] * len(rubric)
    by_position = []
    for position, entry in enumerate(entries):
        places = [place for place, clause in enumerate(rubric) if clause == entry.get("clause")]
        if free := [place for place in places if answers[place] is None]:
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


def _gist(clause: object) -> str:
    return " ".join(clause.casefold().split()).rstrip(".") if isinstance(clause, str) else ""


def _result(clause: str, answer: dict[str, Any] | None) -> Clause:
    if answer is None:
        return Clause(clause, False, "The judge did not address this clause.")
    verdict, cited = answer.get("verdict"), answer.get("evidence")
    if isinstance(cited, list) and all(isinstance(item, str) for item in cited):
        cited = "\n".join(cited)
    evidence = plain(cited).strip() if isinstance(cited, str) else ""
    word = verdict.strip().lower() if isinstance(verdict, str) else ""
    if word == "yes" and evidence.lower().strip(" .-\u2026") in _NO_EVIDENCE:
        return Clause(clause, False, "The judge said yes, but cited no evidence.")
    if word in ("yes", "no"):
        return Clause(clause, word == "yes", evidence or "The judge said no.")
    return Clause(clause, False, f"The judge can't tell. {evidence}".strip())
