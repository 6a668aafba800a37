"""The shell rule, as each kind of command meets it."""

import pytest
from support import command


def invariant(run, name="guard"):
    return {"id": name, "kind": "deterministic", "active": True, "check": {"run": run}}


def outcomes(box):
    return {outcome["id"]: outcome for outcome in box.stored_run()["invariantGate"]["outcomes"]}


def test_one_rule_serves_checks_setups_and_invariants(box):
    box.cases(
        lines=command("grep 43 price.txt\ntrue"),
        piped=command("grep 43 price.txt | tee log"),
        built=command("true", setup="mkdir a\ncp absent a\nmkdir b"),
    )
    box.manifest(invariant("false\ntrue"))
    assert set(box.run().verdicts.values()) == {"fail"}
    assert outcomes(box)["guard"]["status"] == "fail"


def test_a_pass_that_rests_on_a_missing_program_is_no_pass(box):
    box.cases(
        negated=command("! glazer --find todo 2> /dev/null"),
        optional=command("command -v glazer || test -e price.txt"),
        expected=command("glazer 2>&1", "contains:command not found"),
    )
    box.write("empty.txt", "")
    snapshot = {"id": "list", "kind": "snapshot", "active": True, "golden": "empty.txt"}
    box.manifest(invariant("! glazer"), snapshot | {"produce": {"run": "glazer | sort"}})
    called = box.run()
    assert called.verdicts == {"negated": "unjudged", "optional": "pass", "expected": "pass"}
    assert "`glazer` was not found" in called.errors
    for outcome in outcomes(box).values():
        assert outcome["status"] == "unevaluable"
        assert "`glazer` was not found" in outcome["evidence"]


@pytest.mark.parametrize("place", ["check", "setup", "invariant"])
def test_a_negation_that_is_not_last_is_pointed_out(box, place):
    text = "! grep 42 price.txt\ntrue"
    box.cases(pay=command(text if place == "check" else "true", setup=text if place == "setup" else "true"))
    box.manifest(invariant(text if place == "invariant" else "true"))
    for called in (box.run(), box.eval("check")):
        assert called.status != 0
        assert "bash goes on when `! grep 42 price.txt` fails" in called.output
