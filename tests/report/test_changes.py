"""What a branch did to its base commit's checks, in each form."""

from html import unescape
from xml.etree import ElementTree

import pytest
from verdict.builders import case, run_of

from ratchet_tasks.report import html, junit, markdown, text
from ratchet_tasks.report.changes import short_diff
from ratchet_tasks.verdict.report import build_report
from ratchet_tasks.verdict.run import Base, Change, Policy

TOTAL, TAX, BROKE, GONE = (f"unit/t.py#test_{name}" for name in ("total", "tax", "broke", "gone"))
EDIT = "@@ -1,2 +1,2 @@\n def test_total():\n-    assert total() == 5\n+    assert total() == 6\n"


def branch(**flags):
    """It edits two tests to suit its code, breaks a third, removes a fourth, and weakens a check."""

    def tests(verdict, *ids):
        cases = (case(i, verdict, "runner", scenario=i.partition("#")[2]) for i in ids)
        return {record.id: (record, outcome) for record, outcome in cases}

    own, old = tests("pass", TOTAL, TAX) | tests("fail", BROKE), tests("pass", TOTAL, TAX, BROKE, GONE)
    cross = old | tests("fail", TOTAL, TAX, BROKE)
    changes = [
        Change("file", "t.py", EDIT, ["unit"]),
        Change("file", "helpers.py", "-harmless\n+harmless too\n"),
        Change("binding", "features/till#a", "-run: grep hello\n+run: printf hello\n", needs_approval=True),
    ]
    base = Base(changes=changes, cases=[record for record, _ in old.values()], crossed=["unit"])
    base.cross, base.old = ({i: outcome for i, (_, outcome) in part.items()} for part in (cross, old))
    policy = Policy(baseline_ref="main", baseline_commit="c" * 40, **flags)
    return build_report(run_of(*own.values(), base=base, policy=policy), None)


def forms(report, root):
    return {
        "text": text.render(report, colour=False),
        "markdown": markdown.render(report),
        "junit": unescape(junit.render(report)),
        "html": unescape(html.render(report, root, []).partition("<body")[2]),
    }


@pytest.mark.parametrize("accepted", [False, True])
def test_a_changed_expectation_comes_first_with_its_diff(tmp_path, accepted):
    for form, told in forms(branch(accept_changed_checks=accepted), tmp_path).items():
        assert told.index("+    assert total() == 6") < told.index("because unit/t.py#test_broke"), form
        assert told.count("-    assert total() == 5") == (2 if form == "junit" else 1), form
        assert "The check as it is on main fails on this code" in told
        advice = "approve the new checks with --accept-changed-checks"
        assert (advice in told) == (not accepted and form != "junit"), form
        assert ("--accept-changed-checks" in told.replace(advice, "")) == accepted, form


@pytest.mark.parametrize(("accepted", "failures"), [(False, "3"), (True, "1")])
def test_junit_fails_an_expectation_until_it_is_accepted(accepted, failures):
    root = ElementTree.fromstring(junit.render(branch(accept_changed_checks=accepted)).encode())
    assert root.get("failures") == failures


def test_other_changes_and_removed_cases_are_listed(tmp_path):
    for form, told in forms(branch(frozen=True), tmp_path).items():
        assert all(word in told for word in ("-run: grep hello", "+run: printf hello", "test_gone")), form
    told = text.render(branch(), colour=False)
    assert f"Changed check files (1)\n  helpers.py\nRemoved or skipped (1)\n  {GONE}\n" in told
    assert ("harmless" in told, "Retired" in told) == (False, False)
    assert "1 OTHER REGRESSION against baseline main (cccccccccccc)" in told


def test_a_long_diff_keeps_the_hunk_of_the_test():
    hunks = [f"@@ -{n} +{n} @@ def test_{n:02}():\n-old {n}\n+new {n}\n" for n in range(50)]
    change = Change("file", "t.py", "--- a\n+++ b\n" + "".join(hunks))
    assert short_diff(change, "unit/t.py#Cart::test_25[a]") == (
        f"--- a\n+++ b\n{hunks[25]}[… other hunks left out: 49 …]"
    )
