"""The pattern of a `regex:` condition, as `regress`, a JavaScript engine, is to be given it."""

import re
from functools import cache

from regress import Regex, RegressError

LENGTH_LIMIT = 10_000
_ESCAPE_OR_SET = re.compile(r"\\.|\[(\^?)(?:\\.|[^\]\\])*\]", re.DOTALL)
_TWINS = {"sS": "\N{LATIN SMALL LETTER LONG S}", "kK": "\N{KELVIN SIGN}"}


@cache
def prepare_regex(typed: str) -> str:
    """Raises ValueError for an invalid pattern. One may start with flags, such as `(?i)`."""
    if len(typed) > LENGTH_LIMIT:
        raise ValueError(f"longer than the limit of {LENGTH_LIMIT:,} characters")
    flags = re.match(r"\(\?([ims]+)\)", typed)
    body = typed[flags.end() :] if flags else typed
    pattern = f"(?{flags[1]}:{body})" if flags else body
    try:
        # Alone too, since the group around it would balance `a)(b`.
        Regex(body)
        if re.search(r"\(\?[ms]*i", pattern):
            pattern = _ESCAPE_OR_SET.sub(_without_twins, pattern)
        Regex(pattern)
    except RegressError as error:
        raise ValueError(str(error).rstrip(".")) from None
    return pattern


def _without_twins(token: re.Match[str]) -> str:
    r"""Ignoring case, regress finds `s` in any set that has its non-ASCII twin, such as `[\W]`."""
    if token[1] is None:
        return token[0]
    negated, find = bool(token[1]), Regex(token[0]).find
    members = {
        letter for pair, twin in _TWINS.items() for letter in pair + twin if bool(find(letter)) != negated
    }
    strays = "".join(pair for pair, twin in _TWINS.items() if twin in members and members.isdisjoint(pair))
    if not strays:
        return token[0]
    return f"(?:(?![{strays}]){token[0]}|[{strays if negated else ''}])"
