"""`case:`, `setup:` and `invariant:` tasks, and the commands that look at the graph."""

import pytest
from support import command, scenario

from ratchet_tasks.cli.init import IMPORT_LINE

PAY = "case:features/till#pay"


def holds(name, run, active=True):
    check = {"run": f"echo {name} >> $OUT/ran; {run}"}
    return {"id": name, "kind": "deterministic", "active": active, "check": check}


def files(box):
    return {path for path in (*box.root.rglob("*"), *box.temp.iterdir()) if "__pycache__" not in path.parts}


@pytest.mark.parametrize(
    ("targets", "status", "ran"),
    [
        ([PAY], 0, ["setup", "pay"]),
        (["case:features/till#refund"], 1, ["setup", "refund"]),
        (["case:*#p*", PAY], 0, ["setup", "pay"]),
        (["case"], 1, ["setup", "pay", "refund"]),
        (["setup:shop"], 0, ["setup"]),
        (["invariant:tidy"], 0, ["tidy"]),
        (["invariant"], 1, ["tidy", "lean"]),
    ],
)
def test_a_target_runs_only_its_part_and_stores_no_run(shop, targets, status, ran):
    shop.manifest(holds("tidy", "true"), holds("lean", "false"), holds("inert", "true", active=False))
    assert (shop.call("doit", *targets).status, shop.lines("ran"), shop.run_files()) == (status, ran, [])


@pytest.mark.parametrize(
    "target", ["case:features/till#pya", "case:nothing/*", "setup:shed", "invariant:inert"]
)
def test_a_target_that_matches_nothing_is_refused(shop, target):
    shop.manifest(holds("inert", "true", active=False))
    assert shop.call("doit", PAY, target).refusal.startswith(f"No task matches '{target}'.")
    assert shop.lines("ran") == []


@pytest.mark.parametrize("slug", ["unbound", "skipped"])
def test_a_case_that_is_not_judged_does_not_pass(shop, slug):
    shop.feature(scenario("unbound"), scenario("skipped", "@skip"))
    shop.spec({"features/till#skipped": command("true")})
    assert shop.call("doit", f"case:features/till#{slug}").status == 3


def test_a_case_of_a_change_is_a_target(shop):
    shop.write(".ratchet/changes/tips/features/tip.feature", "Feature: Tips\n" + scenario("round"))
    shop.spec({"changes/tips/features/tip#round": command("true")}, file="tips.yaml")
    assert shop.call("doit", "case:changes/tips/*", "--json").verdicts == {"round": "pass"}


def test_an_invariant_that_counts_passes_has_the_cases_judged(shop):
    shop.manifest({"id": "passes", "kind": "monotonic", "active": True, "measure": "pass-count"})
    (shop.out / "mended").touch()
    shop.promote()
    assert shop.call("doit", "invariant:passes").status == 0
    (shop.out / "mended").unlink()
    assert shop.call("doit", "invariant:passes").status == 1


@pytest.mark.parametrize("measure", ["scenario-count", "bound-count", "clause-count"])
def test_an_invariant_counts_the_whole_suite_without_judging_it(box, measure):
    box.write("dodo.py", IMPORT_LINE)
    box.manifest({"id": "count", "kind": "monotonic", "active": True, "measure": measure})
    box.cases(a=command("echo a >> $OUT/ran"), b=command("true"))
    box.promote()
    assert (box.call("doit", "invariant:count").status, box.lines("ran")) == (0, ["a"])
    box.cases(a=command("true"))
    assert box.call("doit", "invariant:count").status == 1


def test_an_invariant_counts_a_runners_tests(box):
    box.write("dodo.py", IMPORT_LINE)
    box.manifest({"id": "count", "kind": "monotonic", "active": True, "measure": "scenario-count"})
    box.spec({"runners": {"unit": {"type": "pytest"}}})
    box.write("test_a.py", "def test_a(): pass\ndef test_b(): pass\n")
    box.promote()
    called = box.call("doit", "invariant:count")
    assert called.status == 0, called.output
    box.write("test_a.py", "def test_a(): pass\n")
    assert box.call("doit", "invariant:count").status == 1


def test_an_unreadable_manifest_refuses_its_invariants(shop):
    shop.write(".ratchet/evals/invariants.yaml", "invariants: [")
    assert "invariants.yaml" in shop.call("doit", "invariant:tidy").refusal


def test_setup_warms_the_cache_and_clean_empties_it(shop):
    assert shop.call("doit", "setup").status == 0
    shop.call("doit", "clean", "--dry-run", "setup")
    shop.call("doit", PAY)
    assert shop.call("doit", "clean", "setup").status == 0
    shop.call("doit", PAY)
    assert shop.lines("ran") == ["setup", "pay", "setup", "pay"]


def test_one_setup_cannot_be_cleaned(shop):
    assert (
        shop.call("doit", "clean", "setup:*").refusal
        == "The cache is emptied as a whole: `doit clean setup`."
    )


def test_a_failed_setup_fails_its_target(shop):
    shop.cases(pay=command("true", setup="echo no registry >&2; false"))
    called = shop.call("doit", "setup")
    assert (called.status, "no registry" in called.stdout) == (3, True)


def test_looking_at_the_graph_runs_and_writes_nothing(shop):
    shop.manifest(holds("tidy", "true"))
    before = files(shop)
    names = [line.partition("@")[0] for line in shop.call("doit", "list", "--all", "-q").stdout.split()]
    info = shop.call("doit", "info", PAY).stdout
    assert names == [
        *("case", PAY, "case:features/till#refund", "eval"),
        *("invariant", "invariant:tidy", "setup", "setup:shop"),
    ]
    assert " - setup:shop@" in info
    assert (files(shop), shop.lines("ran")) == (before, [])


def test_info_on_a_misspelt_case_suggests_the_right_one(shop):
    assert shop.call("doit", "info", f"{PAY}y").refusal == f"No task is named '{PAY}y'. Did you mean '{PAY}'?"


def test_ids_with_characters_that_doit_reads(shop):
    odd = ["a=b", "a%3Db", "a*b", "a b", "[id]"]
    for file in odd:
        shop.feature(scenario("x"), file=f"odd/{file}")
    shop.spec({"features/odd/*": command('echo "$RATCHET_CASE_ID" | grep "#x" >> $OUT/ran')}, file="odd.yaml")
    typed = ["a%3Db", "a%253Db", "a%2Ab", "a b", "[id]"]
    listed = shop.call("doit", "list", "--all", "-q").stdout
    for name in (f"case:features/odd/{file}#x" for file in typed):
        assert name in listed
        assert shop.call("doit", name).status == 0
    assert shop.lines("ran") == [f"features/odd/{file}#x" for file in odd]


def test_an_id_that_doit_took_for_a_variable_is_refused(shop):
    refusal = shop.call("doit", "case:features/a=b#x").refusal
    assert refusal == "doit reads 'case:features/a=b#x' as a variable. Write it as 'case:features/a%3Db#x'."
