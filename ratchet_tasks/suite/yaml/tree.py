"""YAML as a tree of text, with line numbers.

It is built from the parser's events. PyYAML's own composer would turn `no` and `1.10` into other
types, hide repeated keys, overflow the C stack on deep nesting, and let aliases multiply unseen.
"""

import re
from typing import Any

import yaml

from ratchet_tasks.suite.faults import Invalid

DEPTH_LIMIT = 64
VALUE_LIMIT = 1_000_000
_NULLS = ("", "~", "null", "Null", "NULL")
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
    """A scalar has `text`. A list or mapping has `items`; a mapping's are key, value, key, value."""

    __slots__ = ("anchor", "is_map", "items", "line", "quoted", "tag", "text", "weight")

    def __init__(self, event: Any, text: str | None) -> None:
        self.line: int = event.start_mark.line + 1
        self.anchor: str | None = event.anchor
        self.tag: str | None = event.tag
        self.text = text
        self.quoted = text is not None and bool(event.style)
        self.is_map = type(event) is yaml.MappingStartEvent
        self.items: list[Node] = []
        self.weight = 1 + len(text or "") // 256

    @property
    def is_null(self) -> bool:
        return not self.quoted and self.text in _NULLS

    def pairs(self) -> list[tuple[str, int, "Node"]]:
        """Each key with its line and value, `<<` merged in. A key that was typed twice stays twice."""
        own = []
        inherited: dict[str, tuple[str, int, Node]] = {}
        for key, value in zip(self.items[0::2], self.items[1::2], strict=True):
            if key.text is None:
                raise Invalid((key.line, "a key must be text. Put it in quotes."))
            if key.text != "<<" or key.quoted:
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
        documents = [node for node in _compose(data) if not node.is_null]
    except yaml.MarkedYAMLError as error:
        raise _syntax_fault(error, data) from None
    except yaml.reader.ReaderError as error:
        line = len(data[: error.position + 1].splitlines())
        raise Invalid((line, f"not text: {error.reason}. Save the file as UTF-8.")) from None
    if len(documents) > 1:
        raise Invalid((documents[1].line, "a second document starts here. Remove the `---` above it."))
    return documents[0] if documents else None


def _syntax_fault(error: yaml.MarkedYAMLError, data: bytes) -> Invalid:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    if "nesting depth" in str(error.problem):
        # The C scanner reads ahead, and can meet its own limit before our check sees an event.
        return Invalid((line, _TOO_DEEP))
    start = error.context_mark.line + 1 if error.context_mark else line
    context = f" {error.context} from line {start}" if start != line else ""
    # The parser often notices a fault a line or two after it was made.
    nearby = b"\n".join(data.split(b"\n", line)[max(line - 3, 0) : line]).decode(errors="replace")
    advice = next((advice for sign, advice in _ADVICE if re.search(sign, nearby, re.MULTILINE)), _QUOTE_IT)
    return Invalid((line, f"not YAML: {error.problem}{context}. {advice}"))


def _compose(data: bytes) -> list[Node]:
    documents: list[Node] = []
    open_nodes: list[Node] = []
    anchors: dict[str, tuple[Node, int]] = {}
    depths: list[int] = []
    total = 0
    event: Any
    for event in yaml.parse(data, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
        kind, depth = type(event), 0
        if kind is yaml.ScalarEvent:
            node = Node(event, event.value)
            total += node.weight
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            open_nodes.append(Node(event, None))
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


def _check_limits(event: Any, depth: int, total: int) -> None:
    line = event.start_mark.line + 1
    if depth > DEPTH_LIMIT:
        raise Invalid((line, _TOO_DEEP))
    if total > VALUE_LIMIT:
        raise Invalid((line, f"holds more than the limit of {VALUE_LIMIT:,} values, aliases expanded."))
