import pytest
import yaml
from base.till import cover_up, open_till
from support import TOOLS, require

WORKFLOW = ".github/workflows/ratchet.yml"
LAYOUTS = {
    "plain": {},
    "pip": {"pyproject.toml": "[project]\noptional-dependencies.test = []\n", "requirements.txt": ""},
    "many tools": {"uv.lock": "", "pnpm-lock.yaml": "", "go.mod": "module shop\n"},
}


def steps_of(box):
    return yaml.safe_load((box.root / WORKFLOW).read_text())["jobs"]["eval"]["steps"]


@pytest.mark.parametrize(("layout", "folder"), [("plain", "."), ("pip", "."), ("many tools", "apps/my shop")])
def test_actionlint_finds_no_fault(box, layout, folder):
    programs = TOOLS / "actionlint/bin"
    require(programs.exists(), "actionlint")
    for name, text in LAYOUTS[layout].items():
        box.write(f"{folder}/{name}", text)
    box.commit()
    if folder != ".":
        box.write(".gitmodules", "")

    assert box.call("ratchet", "init", "--ci", "github", cwd=box.root / folder).status == 0

    linted = box.call(programs / "actionlint", "-shellcheck", programs / "shellcheck", WORKFLOW)
    assert (linted.status, linted.output) == (0, "")
    commands = [step.get("run") for step in steps_of(box)]
    assert ("pip install -r requirements.txt -e '.[test]'" in commands) == (layout == "pip")
    assert ("pip install uv" in commands) == (layout == "many tools")


def test_a_workflow_that_exists_is_kept(box):
    box.write(WORKFLOW, "mine")
    assert f"kept     {WORKFLOW}" in box.call("ratchet", "init", "--ci", "github").stdout
    assert (box.root / WORKFLOW).read_text() == "mine"


@pytest.mark.parametrize(
    ("event", "approved", "status"),
    [
        ("pull_request", "false", 1),
        ("pull_request", "true", 0),
        ("merge_group", "false", 0),
        ("push", "false", 0),
    ],
)
def test_its_judging_step_on_a_merge_commit(box, event, approved, status):
    open_till(box)
    assert box.call("ratchet", "init", "--ci", "github").status == 0
    box.commit()
    box.git("switch", "--create", "work")
    cover_up(box)
    box.commit()
    box.git("switch", "main")
    box.write("README", "main has moved on")
    base = box.commit()
    box.git("merge", "--no-ff", "--message=merge", "work")
    box.git("clone", "--depth=2", box.root.as_uri(), str(box.out / "job"))
    (script,) = (step["run"] for step in steps_of(box) if step.get("name") == "Judge")
    box.env |= {
        "GITHUB_EVENT_NAME": event,
        "APPROVED": approved,
        "QUEUE_BASE": base,
        "RUNNER_TEMP": str(box.out),
        "GITHUB_STEP_SUMMARY": str(box.out / "summary"),
        "RATCHET_CACHE_DIR": str(box.home / "cache"),
    }

    assert box.call("bash", "-e", "-c", script, cwd=box.out / "job").status == status

    assert ("Changed expectations" in (box.out / "summary").read_text()) == (event != "push")
    assert (box.out / "reports/junit.xml").exists() and list(box.home.glob("cache/*/base/[!.]*"))
