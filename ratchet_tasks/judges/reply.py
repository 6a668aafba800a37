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
# Repeats are possessive, and stop at the next opening sign, so that nothing is read twice.
_ANSWER_KEY = re.compile(
    rf"""
    (?: (?:\{{|(?<![a-z]),) \s*+ \\?["'\u201c\u201d] {_KEY} \\?["'\u201d] | \{{ \s*+ {_KEY} ) \s*+ :
    (?! \s*+ (?:\.\.\.|\u2026) )   # that only describes the format
    """,
    re.IGNORECASE | re.VERBOSE,
)
# Inside a JSON string a quote is escaped, so evidence that quotes an array can't look like this.
_ARRAY_START = re.compile(r'\[\s*+\{\s*+"')
_OTHER_VERDICT = re.compile(
    r"""(?:verdict|pass|passed|result)["']?\s*+:\s*+false|verdict["']\s*+:\s*+["'](?!yes)\w""", re.IGNORECASE
)
_NO_AS_A_VALUE = re.compile(
    r"""
    (?: [\[(,:] \s*+ \\?["'\u201c] | [\[:=|] [^\w\n\[:=|]*+ | , [ ]*+ (?=no\]) )
    (?: no | can(?:.?|no)t.tell | fail(?:ed)? ) [*`"'\u201d\\]*+
    (?: [ \t]*+ (?:[,;)}\]|(\r\n\u2013\u2014]|-\s|\Z) | \. (?![ ]*+\|) )   # "No." heads a column of numbers
    """,
    re.IGNORECASE | re.VERBOSE,
)
# Brackets in the middle of a sentence are prose, unless an object opens in them.
_OFFERED = r"[:\n][ \t*`]*+\[\s*+"
_OPENS_ARRAY = re.compile(rf"""\[\s*+\{{|{_OFFERED}(?:["'\[]|[\s`]*+\Z)""")
_ENDS_EMPTY = re.compile(rf"{_OFFERED}\][\s`*.]*+\Z")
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
    key_end, sound_until, follows_broken, follows_dissent = last_key[0].end(), 0, False, False
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=without_repeats)
    for start in deque(_ARRAY_START.finditer(text, 0, key_end), maxlen=_MOST_CANDIDATES):
        try:
            entries, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            continue
        follows_broken |= bool(_ANSWER_KEY.search(text, sound_until, start.start()))
        follows_dissent |= bool(_OTHER_VERDICT.search(text, sound_until, start.start()))
        if end < key_end:
            sound_until = max(sound_until, end)
            continue
        # A broken answer may quote a sound array, such as one that the judged program printed.
        rest = text[end:]
        goes_on = follows_dissent or rest.count("}") > rest.count("{")
        is_quoted = follows_broken and goes_on and _ARRAY_END.search(rest)
        if is_quoted or _retracts(rest) or not all(isinstance(entry, dict) for entry in entries):
            break
        return list(entries)
    raise _Unusable("ends in an answer that is not a JSON array of verdicts")


def _retracts(rest: str) -> bool:
    """Whether what follows an answer gives another verdict than yes, or ends in an empty or open array."""
    if any(sign.search(rest) for sign in (_NO_AS_A_VALUE, _OTHER_VERDICT, _ENDS_EMPTY)):
        return True
    ending = rest.rstrip()[-2:]
    if ending.endswith(".") and ending != "..":
        return False
    starts = (found.start() for found in deque(_OPENS_ARRAY.finditer(rest), maxlen=_MOST_CANDIDATES))
    return any(rest.count("[", start) > rest.count("]", start) for start in starts)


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
