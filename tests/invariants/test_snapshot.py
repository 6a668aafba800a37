import subprocess

from hypothesis import given, settings
from hypothesis import strategies as st

from ratchet_tasks.system.diffs import unified


def snapshot(run, golden="golden.txt", **keys):
    return {"kind": "snapshot", "golden": golden, "produce": {"run": run}} | keys


def test_line_ends_a_bom_outer_space_and_stderr_make_no_difference(box, evaluate):
    box.write("golden.txt", "\ufefftea\r\ncoffee\r\n\r\n")
    outcome = evaluate(s=snapshot("echo noise >&2; printf '\\n tea\\ncoffee'"))["s"]
    assert (outcome["status"], outcome["measure"]) == ("pass", "snapshot: golden.txt")


def test_a_difference_is_shown_as_a_diff_and_the_golden_is_kept(box, evaluate):
    golden = box.write("golden.txt", "tea\ncoffee\n")
    outcome = evaluate(s=snapshot("echo tea; echo cocoa"))["s"]
    assert (outcome["status"], golden.read_text()) == ("fail", "tea\ncoffee\n")
    assert outcome["evidence"] == "--- golden.txt\n+++ produced\n@@ -1,2 +1,2 @@\n tea\n-coffee\n+cocoa"


def test_a_difference_deep_in_a_long_output_has_its_line_number(box, evaluate):
    box.write("golden.txt", "".join(f"{number}\n" for number in range(1, 50_001)))
    evidence = evaluate(s=snapshot("seq 50000 | sed s/^30000$/x/"))["s"]["evidence"]
    assert evidence.splitlines()[2:] == [
        "@@ -29997,7 +29997,7 @@",
        *(" 29997", " 29998", " 29999", "-30000", "+x", " 30001", " 30002", " 30003"),
    ]


def test_without_a_golden_or_a_finished_command_it_is_unevaluable(box, evaluate):
    box.write("golden.txt", "tea\n")
    outcomes = evaluate(
        absent=snapshot("true", "absent.txt"),
        folder=snapshot("true", ".ratchet"),
        exits=snapshot("echo tea; exit 2"),
        hangs=snapshot("echo tea; sleep 600", timeoutMs=200),
    )
    assert [outcome["status"] for outcome in outcomes.values()] == ["unevaluable"] * 4
    assert outcomes["absent"]["evidence"].startswith("absent.txt: ")
    assert outcomes["exits"]["evidence"] == "`produce` failed: exit 2\nstdout:\ntea"
    assert box.report().status == 1


def test_secrets_are_compared_as_they_are_and_shown_masked(box, evaluate):
    box.env |= {"OLD_TOKEN": "the-old-token", "NEW_TOKEN": "the-new-token"}
    box.write("golden.txt", "the-old-token")
    outcomes = evaluate(same=snapshot("echo $OLD_TOKEN"), other=snapshot("echo $NEW_TOKEN"))
    assert (outcomes["same"]["status"], outcomes["other"]["status"]) == ("pass", "fail")
    assert outcomes["other"]["evidence"] == "they differ only in a masked secret"


TEXT = st.lists(st.sampled_from(["a\n", "b\n", "@@ -1 +1 @@\n", "\n", "c\r\n", "\f", "d"])).map("".join)


@settings(max_examples=40)
@given(start=TEXT, old=TEXT, new=TEXT)
def test_git_applies_every_diff(tmp_path_factory, start, old, new):
    file = tmp_path_factory.mktemp("diff") / "f"
    file.write_bytes((start + old).encode())
    if diff := unified(start + old, start + new, "a/f", "b/f"):
        subprocess.run(
            ["git", "apply", "--whitespace=nowarn"], input=diff.encode(), cwd=file.parent, check=True
        )
    assert file.read_bytes() == (start + new).encode()
