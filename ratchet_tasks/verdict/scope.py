"""Which cases a run is about."""

import posixpath
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Literal

from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.text import star_match
from ratchet_tasks.verdict.case_id import runner_of
from ratchet_tasks.verdict.shape import Shape

HOLDOUT_TAG = "@holdout"
MOST_TAG_WORDS = 400
Covers = Callable[[str, Sequence[str] | None], bool]


class Scope(Shape):
    """A place in the suite, and the filters on its cases."""

    kind: Literal["store", "changes", "change", "path"]
    target: str | None = None
    path: str | None = None
    holdout: bool | None = None
    cases: list[str] = []
    tags: str | None = None
    ids: list[str] | None = None

    def root(self) -> str:
        """The folder or file that holds the scope, relative to `.ratchet/`. Empty when several do."""
        if self.kind == "change":
            return f"changes/{self.target}/features"
        if self.kind == "path":
            # The TypeScript tool stored only the target as typed.
            typed = (self.target or "").removeprefix("features/")
            return self.path or posixpath.normpath(f"features/{typed}")
        return "features" if self.kind == "store" else ""

    def is_narrowed(self) -> bool:
        return self not in (Scope("store"), Scope("changes"))

    def matcher(self) -> Covers:
        """A test of a case's id and tags. Unknown tags (None) satisfy no filter on tags."""
        # Ids are composed, whichever way the file system spells an accent.
        root = unicodedata.normalize("NFC", self.root())
        prefixes = (f"{root}/", f"{posixpath.splitext(root)[0]}#") if root else ("",)
        if not root.lower().endswith(".feature"):
            prefixes = prefixes[:1]
        ids = None if self.ids is None else set(self.ids)
        has_tags = _tag_expression(self.tags) if self.tags else None

        def covers(case_id: str, tags: Sequence[str] | None) -> bool:
            in_root = case_id.startswith(prefixes) or (self.kind == "store" and runner_of(case_id))
            if not in_root or (ids is not None and case_id not in ids):
                return False
            if self.cases and not any(star_match(pattern, case_id) for pattern in self.cases):
                return False
            if tags is None:
                return self.holdout is None and has_tags is None
            return self.holdout in (None, HOLDOUT_TAG in tags) and (has_tags is None or has_tags(tags))

        return covers


def _tag_expression(text: str) -> Callable[[Sequence[str]], bool]:
    from cucumber_tag_expressions import TagExpressionError, parse

    text = " ".join(text.split())
    words = re.findall(r"(?:\\.|[^ ()\\])+", text)
    if len(words) > MOST_TAG_WORDS:
        raise Refusal(f"--tags: longer than the limit of {MOST_TAG_WORDS} words.")
    advice = "Write it like '@fast and not @wip'."
    for word in words or [text]:
        # No scenario can have such a tag, so the cases that it was meant for would go unchecked.
        if word not in ("and", "or", "not") and not (word.startswith("@") and word.isprintable()):
            raise Refusal(f"--tags: '{word}' is no tag. {advice}")
    try:
        expression = parse(text)
    except TagExpressionError:
        raise Refusal(f"--tags: '{text}' is no tag expression. {advice}") from None
    return lambda tags: bool(expression.evaluate(tags))
