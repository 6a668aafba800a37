"""In a really installed tree, an edit is what that copy runs, and reaches nothing else."""

import shutil
import sys

import pytest
from support import TOOLS, command, require

# The least that pip asks of a build backend, so that nothing is downloaded.
BACKEND = """
import os, zipfile

def build_editable(folder, config_settings=None, metadata_directory=None):
    with zipfile.ZipFile(f"{folder}/till-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("till.pth", os.path.abspath("src"))
        for name, text in {
            "METADATA": "Metadata-Version: 2.1\\nName: till\\nVersion: 1\\n",
            "WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n",
            "entry_points.txt": "[console_scripts]\\ntill = till:main\\n",
            "RECORD": "",
        }.items():
            wheel.writestr(f"till-1.dist-info/{name}", text)
    return "till-1-py3-none-any.whl"
"""


def judge_edits(box, setup, program, source):
    """Two copies at once, each with an edit of its own, and then both again from the cache."""

    def case(me, other):
        # In place, so that the write would go through a hard link.
        edit = f'text=$(sed s/original/by-{me}/ {source}) && echo "$text" > {source}'
        meet = f"touch $OUT/{me}.up && until test -e $OUT/{other}.up; do sleep .02; done"
        run = f"{program} >> $OUT/{me} && {edit} && {meet} && {program} >> $OUT/{me}"
        return command(run, setup=setup, timeoutMs=60_000)

    box.cases(a=case("a", "b"), b=case("b", "a"))
    for state in ("built", "reused"):
        run = box.run("-j", "2", timeout=300)
        assert (run.status, run.json["setups"][0]["state"]) == (0, state), run.output
        assert (box.lines("a"), box.lines("b")) == (["original", "by-a"], ["original", "by-b"])
        for file in box.out.iterdir():
            file.unlink()


def test_an_editable_pip_install(box):
    build = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    box.write(box.fixture / "pyproject.toml", build)
    box.write(box.fixture / "backend.py", BACKEND)
    box.write(box.fixture / "src/till.py", "def main():\n    print('original')\n")
    setup = f"{sys.executable} -m venv .venv && .venv/bin/pip install --no-index -e ."
    judge_edits(box, setup, ".venv/bin/till", "src/till.py")


@pytest.fixture
def node_project(box):
    """A package with a program, as a folder and as a tarball. Call it with the one to depend on."""
    require(shutil.which("npm"), "npm")
    box.env["NPM_CONFIG_UPDATE_NOTIFIER"] = "false"
    package = box.root / "package"
    box.write(package / "package.json", {"name": "till", "version": "1.0.0", "bin": {"till": "cli.js"}})
    box.write(package / "cli.js", "#!/usr/bin/env node\nconsole.log('original')\n").chmod(0o755)
    shutil.make_archive(box.fixture / "till", "gztar", box.root, "package")
    shutil.copytree(package, box.fixture / "till")
    return lambda where: box.write(box.fixture / "package.json", {"dependencies": {"till": where}})


def test_an_npm_install(box, node_project):
    node_project("file:till")
    judge_edits(box, "npm install --offline --no-audit --no-fund", "node_modules/.bin/till", "till/cli.js")


def test_a_pnpm_install(box, node_project):
    programs = TOOLS / "node/node_modules/.bin"
    require((programs / "pnpm").exists(), "pnpm")
    node_project("file:till.tar.gz")
    box.env["PATH"] += f":{programs}"
    setup = "pnpm install --offline --store-dir ~/store --package-import-method hardlink"
    judge_edits(box, setup, "node_modules/.bin/till", "node_modules/till/cli.js")
    stored = [file.read_text() for file in (box.home / "store").rglob("*-exec")]
    assert stored == ["#!/usr/bin/env node\nconsole.log('original')\n"]
