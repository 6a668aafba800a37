import yaml
from support import by_model, command, scenario

SPECS = ".ratchet/evals/specs"
WEB = {
    "kind": "web",
    "fixture": "shop",
    "start": "a",
    "spec": "a",
    "readiness": {"command": "a", "timeoutMs": 1},
}


def kinds(listed):
    return {slug: case["binding"] for slug, case in listed.cases.items()}


def test_set_lists_each_case_with_its_binding(box):
    box.feature(scenario("b", "@holdout"), scenario("a"))
    box.spec({"features/till#a": command("true")})
    listed = box.eval("set")
    assert (listed.status, listed.stderr) == (0, "")
    assert listed.stdout == (
        "[deterministic] features/till#a\n[unbound]       features/till#b [holdout]\n2 cases, 1 bound\n"
    )
    assert box.eval("set", "--holdout", "--json").json == {
        "scope": {"kind": "store", "holdout": True},
        "count": 1,
        "warnings": [],
        "cases": [
            {
                "id": "features/till#b",
                "feature": "Till",
                "scenario": "b",
                "source": "features/till.feature",
                "line": 3,
                "steps": [
                    {"keyword": "Given", "text": "a till"},
                    {"keyword": "When", "text": "I pay"},
                    {"keyword": "Then", "text": "it prints a receipt"},
                ],
                "tags": ["@holdout"],
                "binding": "unbound",
                "holdout": True,
            }
        ],
    }


def test_an_exact_id_wins_then_the_longest_pattern_even_when_invalid(box):
    box.feature(*map(scenario, ["pay", "pay twice", "pay late", "refund"]))
    patterns = {"features/till#pay*": by_model(), "features/till#pay-l*": {"kind": "web"}, "*": WEB}
    box.spec({"features/till#pay": command("true"), **patterns})
    assert kinds(box.eval("set", "--json")) == {
        "pay": "deterministic",
        "pay-twice": "llm-judge",
        "pay-late": "unbound",
        "refund": "web",
    }


def test_of_two_patterns_of_one_length_the_last_wins_and_neither_is_warned_of(box):
    box.feature(scenario("pay"))
    box.spec({"features/till#p*": WEB, "features/*ll#pay": by_model()})
    listed = box.eval("set", "--json")
    assert (kinds(listed), listed.json["warnings"]) == ({"pay": "llm-judge"}, [])


def test_the_last_binding_of_an_id_wins_with_a_warning(box):
    box.feature(scenario("a"))
    box.spec({"features/till#a": WEB}, "a.yaml")
    box.spec(
        yaml.dump({"features/till#a": by_model()}) + yaml.dump({"features/till#a": command("a")}), "b/c.yml"
    )
    listed = box.eval("set", "--json")
    assert kinds(listed) == {"a": "deterministic"}
    assert listed.json["warnings"] == [
        f"{SPECS}/b/c.yml:1: 'features/till#a' replaces its binding at {SPECS}/a.yaml:2.",
        f"{SPECS}/b/c.yml:5: 'features/till#a' replaces its binding at {SPECS}/b/c.yml:1.",
    ]


def test_set_warns_as_a_run_does(box):
    box.feature(scenario("a"), "  Scenario: b\n    Given a till\n", scenario("c"))
    bindings = {"a": command("true", include=["missing"]), "b": by_model(), "c": {}, "d": command("true")}
    box.spec({f"features/till#{slug}": binding for slug, binding in bindings.items()})
    box.spec("[", "broken.yaml")
    listed = box.eval("set", "--json")
    assert (listed.status, kinds(listed)) == (0, dict.fromkeys("abc", "unbound"))
    assert len(listed.json["warnings"]) == 5
    assert listed.json["warnings"] == box.run().json["warnings"]
    assert box.eval("set").stderr == "".join(f"warning: {warning}\n" for warning in listed.json["warnings"])


def test_a_binding_for_a_case_out_of_scope_gets_no_warning(box):
    box.feature(scenario("a"))
    box.write(".ratchet/changes/next/features/new.feature", "Feature: f\n" + scenario("a"))
    box.write(".ratchet/changes/next/features/broken.FEATURE", "Featur: f\n")
    box.spec({f"changes/next/features/{file}#a": command("true") for file in ("new", "broken")})
    assert box.eval("set", "--json").json["warnings"] == []


def test_check_passes_a_sound_suite_and_judges_nothing(box):
    box.cases(a=command("touch $OUT/ran", setup="touch $OUT/set-up"), b=None)
    checked = box.eval("check")
    assert (checked.status, checked.output) == (0, "No faults.\n")
    assert (box.run_files(), list(box.out.iterdir())) == ([], [])


def test_check_fails_a_project_without_scenarios(box):
    checked = box.eval("check")
    assert (checked.status, checked.stdout.split(". ")[0]) == (1, ".ratchet/features/: holds no scenario")


def test_check_reports_every_fault_at_once(box):
    box.feature(scenario("pays"), scenario("refunds"))
    box.write(".ratchet/changes/next/features/new.feature", "Feature: f\n Senario: a\n  Thne b\n")
    box.spec({"features/till#pay": command("true")}, "a.yaml")
    box.spec({"features/till#refunds": command("true", fixture="shpo")}, "b.yaml")
    box.write(".ratchet/config.yaml", "eval:\n  jobs: many\n")
    invariants = [
        {"id": "a", "kind": "monotonic", "measure": "pass-cuont"},
        {"id": "b", "kind": "mutation", "test": "true", "budget": 1, "threshold": 2},
        {"id": "c", "kind": "snapshot", "golden": "gone.txt", "produce": {"run": "true"}},
    ]
    box.write(".ratchet/evals/invariants.yml", {"invariants": [i | {"active": True} for i in invariants]})
    checked = box.eval("check", "--json")
    faults = checked.json["faults"]
    assert (checked.status, checked.json["ok"]) == (1, False)
    assert [fault.partition(": ")[0].removeprefix(".ratchet/") for fault in faults] == [
        "config.yaml:2",
        "changes/next/features/new.feature:2",
        "changes/next/features/new.feature:3",
        "evals/specs/b.yaml:2",
        "evals/specs/a.yaml:2",
        *["evals/invariants.yml"] * 3,
    ]
    assert faults[4].endswith("'features/till#pay' matches no case. Did you mean 'features/till#pays'?")


def test_starter_bindings_load_and_cannot_pass(box):
    box.cases(bound=command("true"))
    awkward = "  Scenario: {}\n    Then a: b\u2028c: d\x85e \x1b[31m\n"
    box.feature(awkward.format("x"), awkward.format("long " * 300), file='it\'s: a "b" #1 é')
    spec = box.spec(yaml.dump({"features/till#bound": command("true")}).rstrip())
    spec.write_bytes(spec.read_bytes() + box.eval("bind").stdout.encode())
    assert box.eval("check").stdout == "No faults.\n"
    assert box.run().verdicts == {"bound": "pass", "x": "fail", "-".join(["long"] * 300): "fail"}
    again = box.eval("bind")
    assert (again.status, again.stdout, again.stderr) == (0, "", "Every case in scope has a binding.\n")


def test_without_fixtures_a_starter_includes_the_project(box):
    box.feature(scenario("a"))
    box.fixture.rename(box.root / "shop")
    box.spec(box.eval("bind").stdout)
    assert box.run().verdicts == {"a": "fail"}


def test_bind_offers_nothing_while_a_spec_file_cannot_be_read(box):
    box.feature(scenario("a"))
    box.spec("features/till#a:\n\tkind: web\n")
    assert box.eval("bind").refusal.startswith(f"{SPECS}/till.yaml:2: not YAML")


def test_secrets_are_masked_in_what_is_listed(box):
    box.env["SHOP_TOKEN"] = secret = "swordfish-1234"
    box.feature(f"  Scenario: a\n    Given {secret}\n")
    box.spec({"features/till#b": {"kind": secret}})
    outputs = [box.eval(*words).stdout for words in (["set", "--json"], ["bind"], ["check"])]
    assert [(bool(output), secret in output) for output in outputs] == [(True, False)] * 3
