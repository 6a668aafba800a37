"""JavaScript's regular expressions, on an engine that takes a time limit.

A pattern is rewritten piece by piece, so none of that engine's own syntax gets through.
"""

import re
from dataclasses import dataclass
from functools import cache

import regex

LENGTH_LIMIT = 10_000
DEPTH_LIMIT = 50
# The engine builds `a{1000}` as a thousand copies of `a`.
COPY_LIMIT = 100_000
_MOST_REPEATS = 2**31 - 1

_CHARACTER = r"\\(?:c[A-Za-z]|x[0-9A-Fa-f]{2}|u[0-9A-Fa-f]{4}|[0-3][0-7]{0,2}|[4-7][0-7]?|[^c])|."
_TOKEN = re.compile(
    r"(?P<repeat>(?:[*+?]|\{(?P<least>[0-9]+)(?:,(?P<most>[0-9]*))?\})\??)"
    r"|(?P<open>\((?:\?(?:<?[=!]|<(?P<name>[^>]*)>|(?P<flags>[ims]*):))?)"
    r"|\[(?P<set>(?:\\.|[^\]\\])*)\]"
    rf"|{_CHARACTER}",
    re.DOTALL,
)
_REFERENCE = re.compile(r"\\(?:(?P<number>[1-9][0-9]{0,8})|k(?:<(?P<name>[^>]*)>)?)")
_SET_MEMBER = re.compile(rf"(\\c[0-9_]|{_CHARACTER})(?:-(\\c[0-9_]|{_CHARACTER}))?", re.DOTALL)
_LINE_ENDS = r"\n\r\u2028\u2029"
_CLASSES = {
    r"\d": "0-9",
    r"\D": r"\0-/:-\uffff",
    r"\w": "0-9A-Z_a-z",
    r"\W": r"\0-/:-@\[-\^`{-\uffff",
    r"\s": r"\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff",
    r"\S": r"\0-\x08\x0e-\x1f!-\x9f\xa1-\u167f\u1681-\u1fff\u200b-\u2027\u202a-\u202e\u2030-\u205e"
    r"\u2060-\u2fff\u3001-\ufefe\uff00-\uffff",
}
_CONTROLS = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_ANCHORS = {"^": r"\A", "$": r"\Z", r"\b": r"(?a:\b)", r"\B": r"(?a:\B)"}
_LINE_ANCHORS = _ANCHORS | {"^": f"(?<![^{_LINE_ENDS}])", "$": f"(?![^{_LINE_ENDS}])"}


class JsPattern:
    def __init__(self, translated: str) -> None:
        self._compiled = regex.compile(translated, regex.VERSION0)

    def search(self, text: str, timeout: float | None = None) -> object | None:
        """None when nothing matches. Raises TimeoutError."""
        return self._compiled.search(_code_units(text), timeout=timeout)


@cache
def compile_js(pattern: str) -> JsPattern:
    """Raises ValueError for an invalid pattern. One may start with flags, such as `(?i)`."""
    if len(pattern) > LENGTH_LIMIT:
        raise ValueError(f"longer than the limit of {LENGTH_LIMIT:,} characters")
    if flagged := re.fullmatch(r"\(\?([ims]+)\)(.*)", pattern, re.DOTALL):
        pattern = f"(?{flagged[1]}:{flagged[2]})"
    try:
        return JsPattern(_Translator(_code_units(pattern)).run())
    except regex.error as error:
        raise ValueError(str(error).partition(" at position")[0]) from None


def _code_units(text: str) -> str:
    """To JavaScript, a character above U+FFFF is two."""
    if text.isascii():
        return text
    return re.sub("[\U00010000-\U0010ffff]", lambda wide: _surrogates(ord(wide[0]) - 0x10000), text)


def _surrogates(offset: int) -> str:
    return chr(0xD800 + (offset >> 10)) + chr(0xDC00 + (offset & 0x3FF))


@dataclass
class _Group:
    flags: str
    number: int | None = None
    can_repeat: bool = True
    size: int = 1


class _Translator:
    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        captures = [
            token for token in _TOKEN.finditer(pattern) if token[0] == "(" or token["name"] is not None
        ]
        self.names: list[str | None] = [token["name"] for token in captures]
        self.captures_seen = 0
        self.open = [_Group(flags="")]
        # The size of what a quantifier would now repeat, or 0 where none may stand.
        self.repeatable = 0

    def run(self) -> str:
        pieces, position = [], 0
        while token := self._reference_at(position) or _TOKEN.match(self.pattern, position):
            pieces.append(self._translate(token))
            position = token.end()
        if len(self.open) > 1:
            raise ValueError("a `(` is never closed")
        return "".join(pieces)

    def _reference_at(self, position: int) -> re.Match[str] | None:
        r"""Without such a group, `\1` is an octal escape and `\k` is a letter."""
        token = _REFERENCE.match(self.pattern, position)
        if token and token["number"]:
            return token if int(token["number"]) <= len(self.names) else None
        return token if any(self.names) else None

    def _translate(self, token: re.Match[str]) -> str:
        typed, flags = token[0], self.open[-1].flags
        if token.re is _REFERENCE:
            return self._atom(self._reference(token))
        if token["repeat"]:
            return self._repeat(token)
        if token["open"]:
            return self._open(token)
        if typed == ")":
            return self._close()
        if typed == "|" or typed in _ANCHORS:
            self._grow(2)
            self.repeatable = 0
            return (_LINE_ANCHORS if "m" in flags else _ANCHORS).get(typed, typed)
        if typed == "[":
            raise ValueError("a `[` is never closed")
        if typed == "\\" and token.end() == len(self.pattern):
            raise ValueError("it ends in a backslash")
        if typed == ".":
            return self._atom("(?s:.)" if "s" in flags else f"[^{_LINE_ENDS}]")
        if token["set"] is not None:
            return self._atom(_set(token["set"]))
        return self._atom(f"[{_CLASSES[typed]}]" if typed in _CLASSES else _character(typed))

    def _atom(self, translated: str) -> str:
        self.repeatable = max(translated.count("\\"), 1)
        self._grow(self.repeatable)
        return translated

    def _grow(self, size: int) -> None:
        self.open[-1].size += size
        if self.open[-1].size > COPY_LIMIT:
            raise ValueError(f"its repeats multiply to more than the limit of {COPY_LIMIT:,} parts")

    def _repeat(self, token: re.Match[str]) -> str:
        if not self.repeatable:
            raise ValueError(f"`{token[0][:20]}` has nothing to repeat")
        least = float(token["least"] or 0)
        if token["most"] and float(token["most"]) < least:
            raise ValueError(f"the numbers in `{token[0][:20]}` are out of order")
        copies = 1 if token[0][0] == "+" else int(min(least, COPY_LIMIT + 1))
        self._grow(self.repeatable * copies)
        self.repeatable = 0
        if float(token["most"] or 0) > _MOST_REPEATS:
            return token[0].replace(token["most"], "")
        return token[0]

    def _open(self, token: re.Match[str]) -> str:
        if len(self.open) > DEPTH_LIMIT:
            raise ValueError(f"nested deeper than the limit of {DEPTH_LIMIT} groups")
        name, flags = token["name"], token["flags"] or ""
        if name is not None and (self.names.count(name) > 1 or not name.replace("$", "_").isidentifier()):
            raise ValueError(f"the group name `{name[:20]}` is invalid or used twice")
        group = _Group(self.open[-1].flags + flags, can_repeat=token[0] not in ("(?<=", "(?<!"))
        self.open.append(group)
        self.repeatable = 0
        if token[0] == "(" or name:
            group.number = self.captures_seen = self.captures_seen + 1
            return "("
        return token[0]

    def _close(self) -> str:
        if len(self.open) == 1:
            raise ValueError("a `)` closes nothing")
        group = self.open.pop()
        self._grow(group.size)
        self.repeatable = group.size if group.can_repeat else 0
        return ")"

    def _reference(self, token: re.Match[str]) -> str:
        """A group that has not matched yet stands for nothing, where other engines fail."""
        if not (token["number"] or (token["name"] and token["name"] in self.names)):
            raise ValueError(f"`{token[0][:20]}` names no group")
        number = int(token["number"] or self.names.index(token["name"]) + 1)
        is_open = any(group.number == number for group in self.open)
        return "(?:)" if is_open else rf"(?({number})\g<{number}>)"


def _set(typed: str) -> str:
    negated = typed.startswith("^")
    members = []
    for low, high in _SET_MEMBER.findall(typed.removeprefix("^")):
        if high and low not in _CLASSES and high not in _CLASSES:
            members.append(f"{_character(low)}-{_character(high)}")
        else:
            parts = (low, "-", high) if high else (low,)
            members += [_CLASSES.get(part) or _character(part) for part in parts]
    if not members:
        return "(?s:.)" if negated else r"[^\0-\uffff]"
    return f"[{'^' * negated}{''.join(members)}]"


def _character(typed: str) -> str:
    """One character, or an escape for one, in a form that is special nowhere."""
    if len(typed) == 1:
        code = ord(typed)
    elif typed[1] in "01234567":
        code = int(typed[1:], 8)
    elif len(typed) == 2:
        code = ord(_CONTROLS.get(typed[1], typed[1]))
    else:
        code = ord(typed[2]) % 32 if typed[1] == "c" else int(typed[2:], 16)
    return rf"\u{code:04x}"
