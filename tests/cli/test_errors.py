"""Each way in which a run is not green although no case failed, through the real command."""

from support import by_model, command, scenario

A, B = "features/till#a", "features/till#b"
PASSES = command("true")


def subjects(box, *flags):
    """Of the errors of a new run, which `report` must see in the same way."""
    run, report = box.run(*flags), box.report()
    assert (run.status, run.json["overall"], run.json["status"]) == (3, "pass", "incomplete")
    assert (report.status, report.errors) == (3, run.errors)
    return [error["subject"] for error in run.json["errors"]]


def test_an_unreadable_spec_file(box):
    box.cases(a=PASSES)
    box.spec("a: [", file="other.yaml")
    assert subjects(box) == [".ratchet/evals/specs/other.yaml"]


def test_an_invalid_binding_counts_only_in_scope(box):
    box.cases(a=PASSES, b=command("true", timeout=5))
    assert subjects(box) == [B]
    narrowed = box.run("--case", A)
    assert (narrowed.status, len(narrowed.json["warnings"])) == (0, 1)


def test_a_judge_that_could_not_run(box):
    box.cases(a=PASSES, b=by_model(agent={"command": "no-such-judge"}))
    assert subjects(box) == [B]


def test_a_lost_binding(box):
    box.cases(a=PASSES, b=PASSES)
    box.promote()
    box.cases(a=PASSES, b=None)
    assert subjects(box) == [B]


def test_a_renamed_scenario(box):
    box.cases(a=PASSES, b=PASSES)
    box.promote()
    box.feature(scenario("a"))
    box.feature(scenario("other"), file="moved")
    assert subjects(box) == [B]


def test_a_mistyped_id(box):
    box.cases(a=PASSES, b=None)
    box.spec({"features/tlil#b": PASSES}, file="other.yaml")
    assert subjects(box) == ["features/tlil#b"]


def test_a_pass_on_output_that_starts_to_exit_non_zero(box):
    box.cases(a=command("echo 2 passed; grep -q 42 price.txt", "contains:passed"))
    box.promote()
    (box.fixture / "price.txt").write_text("41")
    assert subjects(box) == [A]


def test_a_flaky_case(box):
    meet = "touch $OUT/{}; until test -e $OUT/{}; do sleep 0.02; done"
    fails_once = command(meet.format("a", "b") + "; ! mkdir $OUT/once")
    box.cases(a=fails_once, b=command(meet.format("b", "a")))
    assert subjects(box, "-j", "2") == [A]


def test_a_setup_that_worked_in_the_baseline(box):
    box.cases(a=PASSES, b=command("true", setup="test ! -e $OUT/down"))
    box.promote()
    (box.out / "down").touch()
    assert subjects(box) == [B]


def test_no_verdict_at_all(box):
    box.cases(a=None)
    assert subjects(box) == ["run"]


def test_an_unbound_case_only_under_require_complete(box):
    box.cases(a=PASSES, b=None)
    assert box.run().status == 0
    assert subjects(box, "--require-complete") == [B]
