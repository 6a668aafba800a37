"""`ratchet init && ratchet eval run` on projects that have tests, with the real runners and installers."""

import os
import shutil

import pytest
from support import TOOLS, require

CODE = "def total(a, b):\n    return a + b\n"
TEST = "from shop import total\n\ndef test_total():\n    assert total(2, 3) == 5\n"
INSTALLED = """
def test_installed():
    import importlib.metadata, subprocess
    assert importlib.metadata.version("shop")
    assert subprocess.run(["till"]).returncode == 0
"""
PROJECT = (
    '[project]\nname = "shop"\nreadme = "README.md"\nrequires-python = ">=3.11"\nscripts.till = "shop:main"\n'
)
FLIT = '[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n'
FROM_GIT = """dynamic = ["version"]
[build-system]
requires = ["hatchling", "hatch-vcs"]
build-backend = "hatchling.build"
[tool.hatch]
version.source = "vcs"
build.hooks.vcs.version-file = "src/shop/_version.py"
"""
JS_CODE = "export const total = (a, b) => a + b\n"


@pytest.fixture
def box(box):
    shutil.rmtree(box.root / ".ratchet")
    box.write(".gitignore", ".venv\nnode_modules\ndist\n_version.py\n")
    return box


@pytest.fixture
def installers(box):
    require((TOOLS / "python/bin/poetry").exists(), "uv and Poetry")
    box.env["PYTHON_KEYRING_BACKEND"] = "keyring.backends.null.Keyring"
    for program in (
        TOOLS / "python/bin/uv",
        TOOLS / "python/bin/poetry",
        TOOLS / "node/node_modules/.bin/pnpm",
    ):
        (box.bin / program.name).symlink_to(program)


def adopt(box, source, passing, failing):
    """The suite passes as written. A fault in `source` fails the right cases, and repeats no setup."""
    box.commit()
    called = box.call("ratchet", "init")
    assert called.status == 0 and "First:" not in called.stdout
    assert verdicts(box.run()) == dict.fromkeys([*passing, *failing], "pass")
    box.write(source, (box.root / source).read_text().replace("a + b", "a * b"))
    broken = box.run()
    assert verdicts(broken) == dict.fromkeys(passing, "pass") | dict.fromkeys(failing, "fail")
    assert all(setup["state"] == "reused" for setup in broken.json["setups"])
    changed = box.call("git", "status", "--porcelain", "--untracked-files=all").stdout.splitlines()
    assert {line[3:].strip('"') for line in changed if ".gitignore" not in line} == {
        source,
        ".ratchet/evals/specs/tests.yaml",
        "dodo.py",
    }


def verdicts(run):
    assert not run.errors
    return {case["id"]: case["verdict"] for case in run.json["cases"]}


def test_pytest_and_behave_in_the_active_environment(box):
    box.write("src/shop/__init__.py", f"from ._version import VERSION\n{CODE}")
    box.write("src/shop/_version.py", "VERSION = 1\n")
    in_git = (
        "import subprocess\ndef test_git():\n    subprocess.run(['git', 'rev-parse', 'HEAD'], check=True)\n"
    )
    box.write("tests/test_shop.py", TEST + in_git)
    box.write("examples/test_stale.py", "import gone\ndef test_it(): ...\n")
    box.write("features/sum.feature", "Feature: Sum\n  Scenario: Adds\n    Then it adds\n")
    box.write(
        "features/steps/sum.py",
        "import shop\n@then('it adds')\ndef _(c):\n    assert shop.total(2, 3) == 5\n",
    )
    adopt(
        box,
        "src/shop/__init__.py",
        ["pytest/tests/test_shop.py#test_git"],
        ["pytest/tests/test_shop.py#test_total", "behave/features/sum.feature#Adds"],
    )


@pytest.mark.usefixtures("installers")
@pytest.mark.parametrize(
    ("tool", "folder", "settings", "code"),
    [
        ("uv", "", f'{FROM_GIT}[dependency-groups]\ntests = ["pytest"]\n', "from . import _version\n"),
        ("uv", "my api/", f'dynamic = ["version"]\n{FLIT}', "__version__ = '1'\n"),
        ("poetry", "", 'version = "1"\noptional-dependencies.test = ["pytest"]\n', ""),
    ],
    ids=["version-from-git", "version-from-source-in-a-subfolder", "poetry"],
)
def test_a_locked_python_project_is_installed_with_its_metadata(box, tool, folder, settings, code):
    box.write(f"{folder}pyproject.toml", f'{PROJECT}description = "A shop"\n{settings}')
    box.write(f"{folder}README.md", "A shop\n")
    box.write(f"{folder}src/shop/__init__.py", f"{code}{CODE}def main(): ...\n")
    box.write(f"{folder}tests/test_shop.py", TEST + INSTALLED)
    box.commit()
    assert box.call(tool, "lock", cwd=box.root / folder).status == 0
    (box.root / "src/shop/_version.py").unlink(missing_ok=True)
    file = f"pytest/{folder}tests/test_shop.py"
    adopt(box, f"{folder}src/shop/__init__.py", [f"{file}#test_installed"], [f"{file}#test_total"])


def test_pinned_requirements_are_installed_beside_the_active_environment(box):
    box.write("requirements.txt", "inflection==0.5.1\n")
    box.write("src/shop/__init__.py", f"import inflection\n{CODE}")
    box.write("tests/test_shop.py", TEST)
    adopt(box, "src/shop/__init__.py", [], ["pytest/tests/test_shop.py#test_total"])
    assert box.call("python", "-m", "pip", "show", "inflection").status == 1


@pytest.mark.usefixtures("installers", "node_packages")
@pytest.mark.parametrize(("manager", "link"), [("npm", "*"), ("pnpm", "workspace:*")])
def test_a_workspace_builds_what_a_package_needs_and_keeps_its_scripts_options(box, manager, link):
    box.write("package.json", {"workspaces": ["libs/*"], "scripts": {"prepare": "node .husky/install.js"}})
    if manager == "pnpm":
        box.write("pnpm-workspace.yaml", "packages: [libs/*]\n")
    build = {"build": "mkdir -p dist && cp sum.js dist"}
    box.write(
        "libs/sum/package.json",
        {"name": "sum", "version": "1.0.0", "type": "module", "main": "dist/sum.js", "scripts": build},
    )
    box.write("libs/sum/sum.js", JS_CODE)
    box.write(
        "libs/till/package.json",
        {"name": "till", "dependencies": {"sum": link}, "scripts": {"test": "SHOP=open vitest --globals"}},
    )
    box.write(
        "libs/till/a.test.js",
        "import {total} from 'sum'\ntest('adds', () => expect(total(2, 3)).toBe(5))\n"
        "test('opens', () => expect(process.env.SHOP).toBe('open'))\n",
    )
    assert box.call(manager, "install", "--ignore-scripts", "--offline").status == 0
    adopt(box, "libs/sum/sum.js", ["vitest/libs/till/a.test.js#opens"], ["vitest/libs/till/a.test.js#adds"])


@pytest.mark.usefixtures("go")
def test_go_and_nodes_own_runner_in_one_repository(box):
    box.write("api/go.mod", "module shop\n\ngo 1.20\n")
    box.write("api/a_test.go", 'package shop\n\nimport "testing"\n\nfunc TestIt(t *testing.T) {}\n')
    box.write(
        "web/package.json",
        {"type": "module", "scripts": {"test": "node --test --test-reporter=dot a.test.js"}},
    )
    box.write("web/sum.js", JS_CODE)
    box.write(
        "web/a.test.js",
        "import test from 'node:test'\nimport {total} from './sum.js'\n"
        "test('adds', t => t.assert.equal(total(2, 3), 5))\n",
    )
    adopt(box, "web/sum.js", ["go/api#TestIt"], ["node-test/test#adds"])


@pytest.mark.parametrize(
    ("name", "needs", "has_uv", "said"),
    [
        ("msgspec", [], False, "run in the active Python environment, since uv is not on PATH"),
        ("msgspec", [], True, "installed by uv from uv.lock"),
        ("msgspec", ["absent-here"], False, "First: pip install uv"),
        ("shop", [], False, "First: pip install uv"),
    ],
)
def test_without_uv_an_environment_that_has_the_project_serves(box, name, needs, has_uv, said):
    """A project called msgspec is installed wherever these tests run."""
    for program in ("git", "ratchet", "python"):
        box.program(program, f'exec {shutil.which(program, path=box.env["PATH"])} "$@"')
    if has_uv:
        box.program("uv", "true")
    box.env["PATH"] = str(box.bin)
    box.write("pyproject.toml", f'[project]\nname = "{name}"\ndependencies = {needs}\n')
    box.write("uv.lock", "")
    box.write("test_shop.py", TEST)
    assert said in box.call("ratchet", "init").stdout


def test_a_second_init_keeps_an_edited_spec(box):
    box.write("test_shop.py", TEST)
    assert box.call("ratchet", "init").stdout.startswith("found    pytest: 1 test file, run in the active")
    specs = box.root / ".ratchet/evals/specs"
    (specs / "tests.yaml").rename(specs / "mine.yml")
    assert box.call("ratchet", "init").stdout.startswith("kept     .ratchet/")
    assert os.listdir(specs) == ["mine.yml"]


def test_it_says_when_git_ignores_the_dodo_file(box):
    box.write(".gitignore", "/*.py\n")
    box.commit()
    assert "created  dodo.py, which git ignores" in box.call("ratchet", "init").stdout


def test_the_workflow_installs_what_the_runners_need(box):
    box.write("api/uv.lock", "")
    for folder in ("api", "jobs"):
        box.write(f"{folder}/pyproject.toml", f'[project]\nname = "{folder}"\n')
        box.write(f"{folder}/test_shop.py", TEST)
    assert box.call("ratchet", "init", "--ci", "github").status == 0
    workflow = (box.root / ".github/workflows/ratchet.yml").read_text()
    assert '"pip install uv"' in workflow and '"pip install -e ./jobs pytest"' in workflow
