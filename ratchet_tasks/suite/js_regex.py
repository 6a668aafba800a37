"""JavaScript's regular expressions, on an engine that takes a time limit."""

import re
from functools import cache

import regex

_SPACE = r"\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
_ESCAPE = r"\\(?:k<\w+>|c[A-Za-z]|x[0-9A-Fa-f]{2}|u[0-9A-Fa-f]{4}|[0-9]+|.)"
_TOKEN = re.compile(rf"{_ESCAPE}|\[(?:\\.|[^\]\\])*\]|\{{[0-9]+(?:,[0-9]*)?\}}|.", re.DOTALL)
_IN_CLASS = re.compile(rf"{_ESCAPE}|.", re.DOTALL)
_SURROGATE_PAIR = re.compile(r"\\u([dD][89abAB]\w\w)\\u([dD][c-fC-F]\w\w)")
_SAME_ESCAPES = "bBdDwWfnrtv"


@cache
def compile_js(pattern: str) -> "regex.Pattern[str]":
    """Raises ValueError for an invalid pattern."""
    inline_flags = "".join(re.findall(r"\(\?([ims]+)[:)]", pattern))
    meanings = {"{": r"\{", "[]": "(?!)", "[^]": "(?s:.)"}
    if "m" not in inline_flags:
        meanings["$"] = r"\Z"
    if "s" not in inline_flags:
        meanings["."] = r"[^\n\r\u2028\u2029]"
    joined = _SURROGATE_PAIR.sub(lambda pair: bytes.fromhex(pair[1] + pair[2]).decode("utf-16-be"), pattern)
    translated = "".join(meanings.get(token) or _translate(token) for token in _TOKEN.findall(joined))
    try:
        return regex.compile(translated, regex.ASCII | regex.VERSION0)
    except (regex.error, OverflowError, RecursionError) as error:
        raise ValueError(getattr(error, "msg", "too complex")) from None


def _translate(token: str) -> str:
    if len(token) > 1 and token[0] == "[":
        return "[" + "".join(map(_in_class, _IN_CLASS.findall(token[1:-1]))) + "]"
    if token in (r"\s", r"\S"):
        return f"[{'^' if token[1] == 'S' else ''}{_SPACE}]"
    return _escape(token) if len(token) > 1 and token[0] == "\\" else token


def _in_class(token: str) -> str:
    special = {"[": r"\[", r"\s": _SPACE, r"\B": "B"}
    return special.get(token) or (_escape(token) if token[0] == "\\" and token != r"\S" else token)


def _escape(token: str) -> str:
    letter = token[1]
    if len(token) > 2 and letter == "k":
        return f"(?P={token[3:-1]})"
    if len(token) > 2 and letter == "c":
        return rf"\x{ord(token[2]) % 32:02x}"
    if len(token) == 2 and letter.isalpha() and letter not in _SAME_ESCAPES:
        return letter
    return token
