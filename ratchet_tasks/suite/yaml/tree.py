"""YAML as a tree of text, with line numbers.

It is built from the parser's events. PyYAML's own composer would turn `no` and `1.10` into other
types, hide repeated keys, overflow the C stack on deep nesting, and let aliases multiply unseen.
"""

import json
import re
from typing import Any

import yaml

from ratchet_tasks.suite.faults import Invalid

DEPTH_LIMIT = 64
VALUE_LIMIT = 1_000_000
_NULLS = ("", "~", "null", "Null", "NULL")
# JSON escapes an emoji as two halves, which libyaml rejects. They cross the parser as private characters.
_EMOJI_ESCAPE = re.compile(r"\\u([dD][89abAB][0-9a-fA-F]{2})\\u([dD][c-fC-F][0-9a-fA-F]{2})")
_TOO_DEEP = f"nested deeper than the limit of {DEPTH_LIMIT} levels."
_QUOTE_IT = "Check the indentation, and quote a value that holds ': ' or starts with punctuation."
_ADVICE = (
    (r"^(<<<<<<<|=======|>>>>>>>)", "Resolve the merge conflict."),
    (r"^```", "Remove the Markdown fence."),
    (r"^ *\t", "Indent with spaces, not tabs."),
    (r"^ *\xa0|:\xa0", "Replace the no-break space here or just above with a plain one."),
    (r'".*\\[^"\\nt]', "Inside double quotes a backslash is special: use single quotes."),
)


class Node:
    """A YAML value. A scalar has `text`, and a list or mapping has `items`: key, value, key, value.

    `style` is a scalar's quote, `|` or `>`. `weight` measures it for the limit on a file's size.
    """

    __slots__ = ("anchor", "is_map", "items", "line", "marks", "source", "style", "tag", "text", "weight")

    def __init__(self, event: Any, text: str | None, source: list[str]) -> None:
        self.line: int = event.start_mark.line + 1
        self.anchor: str | None = event.anchor
        self.tag: str | None = event.tag
        self.text = text
        self.style: str = "" if text is None else event.style or ""
        self.source = source
        self.marks: tuple[int, int, int] = event.start_mark.column, event.end_mark.line, event.end_mark.column
        self.is_map = type(event) is yaml.MappingStartEvent
        self.items: list[Node] = []
        self.weight = 1 + len(text or "") // 256

    @property
    def is_null(self) -> bool:
        return not self.style and self.text in _NULLS

    def typed_lines(self) -> list[str]:
        """The lines of a scalar that has several, with blanks in place of its key and its quotes."""
        start, end_line, end = self.marks
        if end_line < self.line:
            return []
        lines = self.source[self.line - 1 : end_line + 1]
        quotes = int(self.style in ("'", '"'))
        lines[-1] = lines[-1][: end - quotes]
        lines[0] = " " * start + lines[0][start + quotes :]
        if quotes:
            lines = [line.replace("''" if self.style == "'" else '\\"', self.style) for line in lines]
        return lines[1:] if self.style in ("|", ">") else lines

    def rest_of_line(self) -> str:
        _, end_line, end = self.marks
        return self.source[end_line][end : end + 200]

    def pairs(self) -> list[tuple[str, int, "Node"]]:
        """Each key with its line and value, `<<` merged in. A key that was typed twice stays twice."""
        own = []
        inherited: dict[str, tuple[str, int, Node]] = {}
        for key, value in zip(self.items[0::2], self.items[1::2], strict=True):
            if key.text is None:
                raise Invalid((key.line, "a key must be text. Put it in quotes."))
            if key.text != "<<" or key.style:
                own.append((key.text, key.line, value))
                continue
            for source in [value] if value.is_map or value.text is not None else value.items:
                if not source.is_map:
                    raise Invalid((key.line, "`<<` takes a mapping, or a list of them."))
                for pair in source.pairs():
                    inherited.setdefault(pair[0], pair)
        if not inherited:
            return own
        overridden = {name for name, _, _ in own}
        return [pair for name, pair in inherited.items() if name not in overridden] + own


def parse(data: bytes) -> Node | None:
    """The file's one document, or None when it is empty."""
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = len(error.object[: error.end].splitlines())
        raise Invalid((line, f"not text: {error.reason}. Save the file as UTF-8.")) from None
    try:
        documents = [node for node in _compose(text) if not node.is_null]
    except yaml.MarkedYAMLError as error:
        raise _syntax_fault(error, text) from None
    except yaml.reader.ReaderError as error:
        line = len(text.encode()[: error.position + 1].splitlines())
        raise Invalid((line, f"not text: {error.reason}. Save the file as UTF-8.")) from None
    if len(documents) > 1:
        raise Invalid((documents[1].line, "a second document starts here. Remove the `---` above it."))
    return documents[0] if documents else None


def _syntax_fault(error: yaml.MarkedYAMLError, text: str) -> Invalid:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    if "nesting depth" in str(error.problem):
        # The C scanner reads ahead, and can meet its own limit before our check sees an event.
        return Invalid((line, _TOO_DEEP))
    start = error.context_mark.line + 1 if error.context_mark else line
    context = f" {error.context} from line {start}" if start != line else ""
    # The parser often notices a fault a line or two after it was made.
    nearby = "\n".join(text.split("\n", line)[max(line - 3, 0) : line])
    advice = next((advice for sign, advice in _ADVICE if re.search(sign, nearby, re.MULTILINE)), _QUOTE_IT)
    return Invalid((line, f"not YAML: {error.problem}{context}. {advice}"))


def _compose(text: str) -> list[Node]:
    text, has_halves = _EMOJI_ESCAPE.subn(r"\\U0010\1\\U0010\2", text)
    source = f"{text}\n\n".splitlines()
    documents: list[Node] = []
    open_nodes: list[Node] = []
    anchors: dict[str, tuple[Node, int]] = {}
    depths: list[int] = []
    total = 0
    event: Any
    for event in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
        kind, depth = type(event), 0
        if kind is yaml.ScalarEvent:
            node = Node(event, _join_halves(event.value) if has_halves else event.value, source)
            total += node.weight
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            open_nodes.append(Node(event, None, source))
            depths.append(0)
            total += 1
            _check_limits(event, len(open_nodes), total)
            continue
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            node, depth = open_nodes.pop(), depths.pop() + 1
        elif kind is yaml.AliasEvent:
            if event.anchor not in anchors:
                advice = "Define it above, or quote a value that starts with `*`."
                raise Invalid((event.start_mark.line + 1, f"unknown anchor '{event.anchor}'. {advice}"))
            node, depth = anchors[event.anchor]
            total += node.weight
        else:
            continue
        if depth or total > VALUE_LIMIT:
            _check_limits(event, len(open_nodes) + depth, total)
        if node.anchor and kind is not yaml.AliasEvent:
            anchors[node.anchor] = node, depth
        if open_nodes:
            open_nodes[-1].items.append(node)
            open_nodes[-1].weight += node.weight
            if depth > depths[-1]:
                depths[-1] = depth
        else:
            documents.append(node)
    return documents


def _join_halves(value: str) -> str:
    """Outside double quotes an escape is plain text, and gets its own spelling back."""
    value = re.sub(r"\\U0010(?=[dD][89a-fA-F])", r"\\u", value)
    value = re.sub("[\U0010d800-\U0010dfff]", lambda half: chr(ord(half[0]) - 0x100000), value)
    return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _check_limits(event: Any, depth: int, total: int) -> None:
    line = event.start_mark.line + 1
    if depth > DEPTH_LIMIT:
        raise Invalid((line, _TOO_DEEP))
    if total > VALUE_LIMIT:
        raise Invalid((line, f"holds more than the limit of {VALUE_LIMIT:,} values, aliases expanded."))
