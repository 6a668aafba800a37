import pytest
import yaml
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
