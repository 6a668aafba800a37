"""The commands in the manual print what it shows."""

import json

import pytest
from docs.pages import PAGES, follow, open_shop
from support import REPOSITORY

BISECT = REPOSITORY / "docs/bisect.md"
SESSIONS = [page for page in PAGES if "```console" in page.read_text() and page != BISECT]


@pytest.mark.parametrize("page", SESSIONS, ids=lambda page: page.name)
def test_a_page_shows_what_its_commands_print(box, page):
    open_shop(box)
    clauses = ("the receipt thanks the customer", "it uses no jargon")
    answer = [{"clause": clause, "evidence": "Thank you", "verdict": "yes"} for clause in clauses]
    box.program("claude", f"grep -q 'see you soon' && echo '{json.dumps({'result': json.dumps(answer)})}'")
    follow(box, page)


def test_a_page_that_shows_other_output_fails(box):
    page = box.write("page.md", "```console\n$ echo one; echo two\none\n...\nthree\n```\n")
    with pytest.raises(AssertionError, match="The page shows"):
        follow(box, page)


def commit(box, subject, file, old, new):
    box.write(file, (box.root / file).read_text().replace(old, new))
    box.git("commit", "--quiet", "--all", "--message", subject)


@pytest.fixture
def released(box):
    open_shop(box)
    box.call("ratchet", "init")
    box.settings(jobs=1)
    box.commit()
    box.git("tag", "v1.0")
    return box


def test_bisect_blames_the_commit_that_broke_the_case(released):
    box = released
    commit(box, "Start on discounts", "shop.py", "import sys", "import sys, discounts")
    commit(box, "Give up on discounts", "shop.py", ", discounts", "")
    commit(box, "Misspell a setting", ".ratchet/config.yaml", "jobs", "jbos")
    commit(box, "Mend the setting", ".ratchet/config.yaml", "jbos", "jobs")
    commit(box, "Simplify shipping", "shop.py", ">= 5000", "> 5000")
    follow(box, BISECT)

    def judge(revision, *flags):
        box.git("checkout", "--quiet", revision)
        return box.call("sh", "../judge-commit.sh", *flags).status

    case = ("--case", "*#test_free_shipping")
    assert judge("main~4", *case) == 125
    assert judge("main~2", *case) == 125
    assert judge("main", "--case", "pytest/tests/test_shop.py#test_not_written_yet") == 125
    commit(box, "Hide it", "tests/test_shop.py", "== 5000", "== 5495")
    assert judge("main", *case) == 0
    assert judge("main", *case, "--baseline-ref", "v1.0") == 1
