"""One binding for many cases, and the probe that keeps it honest."""

import pytest
from support import command, scenario

ONLY_KNOWN = (
    'echo "$RATCHET_SCENARIO" >> $OUT/asked; case "$RATCHET_SCENARIO" in pay|refund) echo ran 1;; esac'
)


@pytest.fixture(autouse=True)
def two_scenarios(box):
    box.feature(scenario("pay"), scenario("refund"))


def test_a_runner_that_passes_for_any_name_makes_the_binding_invalid(box):
    box.spec({"features/till#*": command(ONLY_KNOWN)})
    ran = box.run()
    assert (ran.status, ran.verdicts) == (3, {"pay": "unjudged", "refund": "unjudged"})
    assert "Add a pass condition" in ran.errors
    assert box.lines("asked")[2:] == ["zqxnosuchscenariozqx"]


def test_a_pass_condition_makes_it_valid_and_the_probe_runs_once(box):
    box.spec({"features/till#*": command(ONLY_KNOWN, "ran 1")})
    assert box.run().status == 0
    assert len(box.lines("asked")) == 3


def test_a_script_that_reads_the_name_is_probed_too(box):
    (box.fixture / "run.sh").write_text(ONLY_KNOWN)
    box.spec({"features/till#*": command("sh run.sh")})
    assert box.run().status == 3


def test_a_check_that_ignores_the_name_and_an_exact_id_are_not_probed(box):
    box.spec({"features/*": command("echo x >> $OUT/asked"), "features/till#pay": command(ONLY_KNOWN)})
    assert box.run().status == 0
    assert sorted(box.lines("asked")) == ["pay", "x"]


def test_the_feature_file_can_be_handed_to_a_runner(box):
    run = 'grep -F "Scenario: $RATCHET_SCENARIO" "$RATCHET_FEATURE_FILE" && rm "$RATCHET_FEATURE_FILE"'
    box.spec({"features/till#*": command(run)})
    assert box.run().verdicts == {"pay": "pass", "refund": "pass"}
    assert (box.root / ".ratchet/features/till.feature").exists()


def test_the_probe_does_not_rebuild_another_machines_tree(box):
    box.settings(ignoreEnv=["PYTHONPATH"])
    box.spec({"features/till#*": command(ONLY_KNOWN, "ran 1", setup="touch built")})
    box.run()
    box.change_machine()
    assert [(s["state"], s["reason"]) for s in box.run().json["setups"]] == [
        ("reused", "built on another machine")
    ]


def test_a_probe_that_failed_on_a_broken_tree_is_made_again(box):
    box.settings(ignoreEnv=["PYTHONPATH"])
    (box.out / "machine").write_text("first")
    check = f"cmp built $OUT/machine && {{ {ONLY_KNOWN}; }}"
    box.spec({"features/till#*": command(check, setup="cp $OUT/machine built")})
    box.run()
    box.change_machine()
    (box.out / "machine").write_text("second")
    assert box.run().verdicts == {"pay": "unjudged", "refund": "unjudged"}


def test_a_neighbour_cannot_make_the_probe_fail(box):
    box.feature(scenario("busy"), file="other")
    hold = "mkdir $OUT/port && sleep 0.5 && rmdir $OUT/port"
    box.spec(
        {
            "features/till#*": command(f"{ONLY_KNOWN}; test ! -d $OUT/port"),
            "features/other#busy": command(hold),
        }
    )
    assert box.run("-j3").verdicts == {"busy": "pass", "pay": "unjudged", "refund": "unjudged"}


def test_a_pattern_does_not_hide_a_misspelt_id(box):
    box.spec({"features/till#*": command("true"), "features/till#refnud": command("false")})
    ran = box.run()
    assert ran.status == 3
    assert ran.errors.endswith("It may be meant for: features/till#refund.")
    box.spec({"features/till#*": command("true"), "features/till#long-gone": command("false")})
    assert box.run().status == 0
