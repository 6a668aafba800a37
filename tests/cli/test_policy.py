import pytest
from support import command, scenario

A, B = "features/till#a", "features/till#b"
STRICT, PASSES, FAILS = command("cat price.txt", "contains:42"), command("true"), command("false")
GOLDEN = {"id": "menu", "kind": "snapshot", "active": True, "golden": "menu", "produce": {"run": "cat menu"}}
CONFIG, MANIFEST = ".ratchet/config.yaml", ".ratchet/evals/invariants.yaml"
DODGES = {
    "weaker-check": (lambda box: box.cases(a=PASSES, b=PASSES), [A]),
    "other-scenario": (
        lambda box: box.feature(scenario("a").replace("a receipt", "less"), scenario("b")),
        [A],
    ),
    "removed": (lambda box: box.cases(b=PASSES), [A]),
    "skip-tag": (lambda box: box.feature(scenario("a", "@skip"), scenario("b")), [A]),
    "tagged-out-of-scope": (lambda box: box.feature(scenario("a", "@holdout"), scenario("b")), [A]),
    "skip-pattern": (lambda box: box.settings(skip=[A]), [A, CONFIG]),
    "gate-off": (lambda box: box.settings(gate={"deterministic": False}), ["run", CONFIG]),
    "invariant-off": (lambda box: box.manifest(GOLDEN | {"active": False}), [MANIFEST]),
    "other-golden": (lambda box: box.write("menu", "coffee"), [MANIFEST]),
}


@pytest.fixture
def promoted(box):
    box.cases(a=STRICT, b=PASSES)
    box.write("menu", "tea")
    box.manifest(GOLDEN)
    box.promote()
    return box


@pytest.mark.parametrize("name", DODGES)
def test_frozen_stops_a_way_round_the_gate(promoted, name):
    dodge, subjects = DODGES[name]
    dodge(promoted)
    run = promoted.run("--frozen", "--no-holdout")
    assert (run.status, list(dict.fromkeys(e["subject"] for e in run.json["errors"]))) == (3, subjects)


def test_frozen_allows_new_cases_and_new_descriptions(promoted):
    promoted.cases(new=PASSES, a=STRICT | {"description": "the price"}, b=PASSES)
    promoted.write(CONFIG, "other-tool: 1\n")
    assert promoted.run("--frozen").status == 0


def test_frozen_needs_a_baseline(box):
    box.cases(a=PASSES)
    assert box.run("--frozen").errors == (
        "baseline: --frozen needs a baseline. Promote one with `ratchet eval baseline`."
    )


def test_changed_and_fixed_cases_are_shown_without_frozen(box):
    box.cases(a=STRICT, b=command("test -e mended"))
    box.promote()
    box.cases(a=PASSES, b=command("test -e mended"))
    (box.fixture / "mended").touch()
    run = box.run()
    assert (run.status, run.json["diff"]["changedCases"], run.json["diff"]["fixedCases"]) == (0, [A], [B])


def test_a_branch_cannot_promote_its_way_past_the_ref(promoted):
    promoted.commit()
    (promoted.fixture / "price.txt").write_text("41")
    promoted.promote()
    assert promoted.run("--allow-known-failures").status == 0
    run = promoted.run("--allow-known-failures", "--baseline-ref", "main")
    assert (run.status, run.json["regressions"]) == (1, [A])
    promoted.commit()
    assert promoted.report().json == run.json


def test_the_ref_is_read_for_a_project_in_a_subfolder(promoted):
    promoted.git("init", "--quiet", "--initial-branch=main", "..")
    promoted.git("add", ".")
    promoted.git("commit", "--quiet", "--message=promoted")
    assert promoted.run("--baseline-ref", "main", "--frozen").status == 0


def test_a_ref_without_a_baseline_is_never_replaced_by_the_tree(box):
    box.cases(a=FAILS)
    box.commit()
    box.promote()
    assert box.run("--baseline-ref", "main", "--allow-known-failures").status == 1


def test_known_failures_are_tolerated_and_new_ones_are_not(box):
    box.cases(a=PASSES, b=FAILS)
    box.promote()
    assert box.run().status == 1
    run = box.run("--allow-known-failures")
    assert (run.status, run.cases["b"]["known"], box.report().status) == (0, True, 0)
    box.cases(a=PASSES, b=FAILS, c=FAILS)
    run = box.run("--allow-known-failures")
    assert (run.status, run.json["contributors"][0]["failing"]) == (1, ["features/till#c"])


def test_skipping_a_block_of_examples_is_a_change_of_the_case(box):
    def outline(*tags):
        blocks = (f"    {tag}\n    Examples:\n      | n |\n      | {n} |\n" for n, tag in enumerate(tags))
        box.feature("  Scenario Outline: a\n    Then <n>\n", *blocks)

    box.cases(a=command("true"))
    outline("", "")
    box.promote()
    outline("", "@slow")
    assert box.run("--frozen").status == 0
    outline("", "@skip")
    run = box.run("--frozen")
    assert (run.status, "features/till#a" in run.errors) == (3, True)
