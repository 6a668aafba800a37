import shutil

import pytest
import yaml
from jsonschema import Draft202012Validator
from support import Sandbox, by_model, command


def files(box):
    return {path: path.read_bytes() for path in box.root.rglob("*") if path.is_file()}


def test_init_writes_a_suite_that_passes_and_can_fail(box):
    shutil.rmtree(box.root / ".ratchet")
    assert box.call("ratchet", "init").status == 0
    assert box.eval("check").status == 0
    assert box.run().verdicts == {"greets-by-name": "pass", "needs-a-name": "pass"}
    assert box.call("doit", "eval").status == 0
    box.write(".ratchet/evals/fixtures/greeter/greet.sh", "echo Bye\n")
    assert box.run().verdicts == {"greets-by-name": "fail", "needs-a-name": "fail"}


def test_init_overwrites_nothing(box):
    box.cases(a=command("true"))
    box.write("dodo.py", "def task_mine(): ...\n")
    before = files(box)
    called = box.call("ratchet", "init")
    assert (called.status, files(box)) == (0, before)
    assert "for `doit eval`, add: from ratchet_tasks import DOIT_CONFIG, task_eval" in called.stdout


def test_init_adds_no_part_of_its_suite_beside_a_file_of_the_same_name(box):
    box.spec("# mine\n", "greeting.yaml")
    before = files(box)
    assert box.call("ratchet", "init").status == 0
    assert files(box).items() - before.items() == {
        (box.root / "dodo.py", (box.root / "dodo.py").read_bytes())
    }


@pytest.fixture(scope="module")
def validators(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("schemas"))
    names = ("spec", "config", "manifest", "run", "assessment", "aggregate")
    schemas = {name: box.call("ratchet", "schema", name).json for name in names}
    for schema in schemas.values():
        Draft202012Validator.check_schema(schema)
    return {name: Draft202012Validator(schema) for name, schema in schemas.items()}


WRITTEN = {
    "spec": """
x-shared: &shared {fixture: 010, kind: deterministic}
bindings:
  features/till#a: {<<: *shared, check: {run: true, pass: 1.10}, include: , x-owner: me}
features/till#b: {kind: llm-judge, fixture: shop, success: ok, agent: {command: a}, jury: {votes: 3}}
features/*: {kind: web, fixture: shop, start: a, spec: a, readiness: {command: a, timeoutMs: 5}}
""",
    "config": "other: tool\neval: {gate: {regression: false}, skip: , agent: {name: ollama, model: 3}}",
    "manifest": "invariants: [{id: 1, kind: snapshot, active: true, golden: a, produce: {run: a}}]",
}


@pytest.mark.xdist_group("schemas")
@pytest.mark.parametrize("name", WRITTEN)
def test_a_schema_takes_what_ratchet_takes(validators, name):
    for text in (WRITTEN[name], ""):
        assert list(validators[name].iter_errors(yaml.safe_load(text))) == []


@pytest.mark.xdist_group("schemas")
@pytest.mark.parametrize(
    ("name", "document"),
    [
        ("spec", {"a#b": command("true", timeout=5)}),
        ("spec", {"a#b": by_model(kind="deterministic")}),
        ("spec", {"bindings": {"a#b": command("true", timeoutMs=0)}}),
        ("config", {"eval": {"gate": {"llm": True}}}),
        ("config", {"eval": {"jobz": 1}}),
        ("manifest", {"invariants": [{"id": "a", "kind": "monotonic", "measure": "pass-count"}]}),
        ("run", {"runId": "a"}),
        ("assessment", {"decision": "maybe", "findings": [], "uncertainties": []}),
    ],
)
def test_a_schema_marks_a_mistake(validators, name, document):
    assert not validators[name].is_valid(document)


@pytest.mark.xdist_group("schemas")
def test_what_ratchet_writes_fits_its_schemas(box, validators):
    box.cases(a=command("true", setup="touch built"), b=command("false"), c=None, d={"kind": "web"})
    box.manifest({"id": "a", "kind": "deterministic", "active": True, "check": {"run": "true"}})
    box.run()
    box.eval("record", "--run", "latest", "--case", "features/till#b", "--verdict", "pass")
    assessment = {"decision": "pass", "findings": [], "uncertainties": []}
    aggregate = box.call(
        "ratchet", "aggregate", "--expect", "1", box.write("a.json", assessment), "--json"
    ).json
    for name, document in {"run": box.stored_run(), "assessment": assessment, "aggregate": aggregate}.items():
        assert list(validators[name].iter_errors(document)) == []
