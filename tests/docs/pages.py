"""Reads the manual, and follows a page as its reader would."""

import doctest
import re
import shutil

from markdown_it import MarkdownIt
from support import REPOSITORY

PAGES = [REPOSITORY / "README.md", REPOSITORY / "CHANGELOG.md", *sorted(REPOSITORY.glob("docs/*.md"))]
_VARYING = re.compile(r"\d{8}T\d{9}Z-[0-9a-f]{6}|(?<= in )[\d.]+ ?m?s\b")


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def open_shop(box):
    """Makes the project a committed copy of the example from which every guide starts."""
    shutil.rmtree(box.root)
    shutil.copytree(REPOSITORY / "docs/examples/shop", box.root)
    (box.home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
    box.commit()


def follow(box, page):
    """Runs the page's `console` blocks, and saves each block whose first line is a comment with a path."""
    for block in (token for token in tokens(page) if token.type == "fence"):
        if block.info == "console":
            for entry in re.split(r"^\$ ", block.content, flags=re.MULTILINE)[1:]:
                command, _, shown = entry.partition("\n")
                _compare(command, shown, box.call("bash", "-c", command))
        elif path := re.match(r"# (\S+\.\w+)\n", block.content):
            box.write(path[1], block.content)


def _compare(command, shown, called):
    """`...` stands for any text. A command may exit 1 only where the page shows a failure."""
    wanted = re.sub(r"^ +\.\.\.$", "...", _VARYING.sub("*", shown), flags=re.MULTILINE)
    wanted = re.sub(r"^\.\.\.\n", "...", wanted, flags=re.MULTILINE)
    matches = doctest.OutputChecker().check_output(wanted, _VARYING.sub("*", called.stdout), doctest.ELLIPSIS)
    story = f"$ {command}\nThe page shows:\n{shown}\nIt exited {called.status}, and printed:\n{called.output}"
    assert matches, story
    assert called.status == (1 if re.search(r"^FAIL|REGRESSION", shown, re.MULTILINE) else 0), story
