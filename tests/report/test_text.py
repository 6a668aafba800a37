import shlex
from pathlib import Path

import pytest
from support import command, scenario

from ratchet_tasks.report import text


def rendered(stories, outcomes, **keys):
    return text.render(stories.report(stories.run(outcomes, "id", **keys)), colour=False)


def test_an_eventful_run(eventful):
    expected = Path(__file__).with_name("eventful.txt").read_text(encoding="utf-8")
    assert (eventful.printed.status, eventful.printed.stdout) == (1, expected)


def test_a_green_run_is_only_its_scorecard(stories):
    assert rendered(stories, {"a": stories.checked(True)}) == (
        "1 case: 1 pass, 0 fail, 0 unjudged, 0 skipped\n"
        "  deterministic: pass\n"
        "  llm-judge: no cases\n"
        "  regression: no baseline (--baseline-ref HEAD compares with the last commit)\n"
        "Invariants: not evaluated\n"
        "PASS  id\n"
    )


@pytest.mark.parametrize(
    ("scope", "narrowed"),
    [
        ({"kind": "changes"}, False),
        ({"kind": "path", "target": "till"}, True),
        ({"kind": "store", "holdout": False}, True),
        ({"kind": "store", "cases": ["*a"]}, True),
    ],
)
def test_a_narrowed_run_says_so(stories, scope, narrowed):
    assert ("Scope: narrowed" in rendered(stories, {"a": stories.checked(True)}, scope=scope)) is narrowed


def test_clauses_stand_beneath_a_reason_that_says_something_else(stories):
    output = rendered(stories, {"a": stories.checked(False, "no total", reason="Two of three failed.")})
    assert output.splitlines()[3:5] == ["  Two of three failed.", "  [fail] exit-zero: no total"]


def test_a_recorded_failure_is_marked(stories):
    output = rendered(stories, {"a": stories.stated("fail", "It smoked.", "manual")})
    assert output.splitlines()[:4] == [
        "FAIL features/till#a [manual]",
        "  .ratchet/features/till.feature:1  A",
        "    Then it prints a receipt",
        "  It smoked.",
    ]


def test_a_manifest_that_cannot_be_loaded_comes_first(stories):
    gate = {"outcomes": [], "failing": [], "loadError": "line 2: no id"}
    output = rendered(stories, {"a": stories.checked(False)}, invariantGate=gate)
    assert output.splitlines()[:2] == [
        "INVARIANT invariants.yaml is unevaluable (not loaded)",
        "  line 2: no id",
    ]


def test_one_outage_is_told_once(stories):
    output = rendered(stories, dict.fromkeys("abcde", stories.stated("unjudged", "Down.", error="Down.")))
    assert output.startswith(
        "ERROR features/till#a, features/till#b, features/till#c and 2 more\n  Down.\n\n"
    )


def test_a_long_list_says_what_it_leaves_out(stories):
    output = rendered(stories, {f"c{n}": stories.stated("unjudged", "No binding") for n in range(23)})
    assert "#c19: No binding\n  and 3 more; --json has them all\n" in output


def test_stored_text_cannot_steer_the_terminal(stories):
    output = text.render(stories.saying("\x1b]0;title\x07\x1b[2Jx\x08\x9b"), colour=False)
    assert {character for character in output if not character.isprintable()} == {"\n"}


def test_the_printed_command_runs_that_case_alone(box):
    box.cases(a=command("true"))
    box.write(".ratchet/changes/it's new/features/x.feature", "Feature: X\n" + scenario("b"))
    box.spec({"changes/it's new/features/x#b": command("false")}, "x.yaml")
    box.manifest({"id": "i", "kind": "deterministic", "active": True, "check": {"run": "echo >> $OUT/ran"}})
    again = box.eval("run", "--changes").stdout.partition("Again: ")[2].partition("\n")[0]
    assert box.call(*shlex.split(again), "--json").verdicts == {"b": "fail"}
    assert len(box.lines("ran")) == 1


@pytest.mark.parametrize("target", ["setup", "invariant:i"])
def test_a_target_without_cases_shows_no_count_scope_or_run_id(box, target):
    box.cases(a=command("true", setup="true"))
    box.manifest({"id": "i", "kind": "deterministic", "active": True, "check": {"run": "true"}})
    box.write("dodo.py", "from ratchet_tasks import DOIT_CONFIG, task_eval\n")
    output = box.call("doit", target).stdout
    assert ("0 cases" in output, "Scope:" in output, output.splitlines()[-1]) == (False, False, "PASS")
