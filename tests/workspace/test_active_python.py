"""A setup that installs Python packages leaves the user's own environment as it was."""

import sys
import zipfile

import pytest
from support import TOOLS, command, require

# The least that an installer asks of a build backend, so that nothing is downloaded.
BACKEND = """
import os, zipfile

def build_editable(folder, config_settings=None, metadata_directory=None):
    with zipfile.ZipFile(f"{folder}/till-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("till.pth", os.path.abspath("src"))
        wheel.writestr("till-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: till\\nVersion: 1\\n")
        wheel.writestr("till-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr("till-1.dist-info/RECORD", "")
    return "till-1-py3-none-any.whl"
"""
PYPROJECT = """
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
[project]
name = "till"
version = "1"
requires-python = ">=3.11"
dependencies = ["coins @ file://{wheel}"]
"""
WHEEL = "coins-1-py3-none-any.whl"
USES_BOTH = "import coins, till; print('total', coins.CENTS + till.CENTS)"


@pytest.fixture
def active(box):
    """An active venv, whose own program `tally` imports what a setup installs."""
    folder = box.out / "active"
    box.call(sys.executable, "-m", "venv", "--without-pip", folder)
    box.write(folder / "bin/tally", f"#!{folder}/bin/python\n{USES_BOTH}\n").chmod(0o755)
    box.env |= {"VIRTUAL_ENV": str(folder), "PATH": f"{folder}/bin:{box.env['PATH']}", "PIP_NO_INDEX": "1"}
    return folder


@pytest.fixture
def project(box):
    with zipfile.ZipFile(box.out / WHEEL, "w") as wheel:
        wheel.writestr("coins.py", "CENTS = 40\n")
        wheel.writestr("coins-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: coins\nVersion: 1\n")
        wheel.writestr("coins-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("coins-1.dist-info/RECORD", "coins.py,,\n")
    box.write("pyproject.toml", PYPROJECT.format(wheel=box.out / WHEEL))
    box.write("backend.py", BACKEND)
    box.write("requirements.txt", f"{box.out / WHEEL}\n")
    box.write("src/till/__init__.py", "from till.price import CENTS\n")
    box.write("src/till/price.py", "CENTS = 2\n")


def bind(box, setup, run):
    first = ["pyproject.toml", "backend.py", "requirements.txt", "src/till/__init__.py"]
    box.cases(a=command(run, "total 42", fixture=None, include=["."], setupInclude=first, setup=setup))


def files(folder):
    return {path: path.lstat().st_mtime_ns for path in folder.rglob("*")}


def with_pip(active):
    """As if it had been installed there, which would take seconds."""
    import pip

    (next(active.glob("lib/*/site-packages")) / "pip").symlink_to(pip.__path__[0])
    script = f"#!{active}/bin/python\nimport runpy; runpy.run_module('pip', run_name='__main__')\n"
    (active / "bin/pip").write_text(script)
    (active / "bin/pip").chmod(0o755)


@pytest.mark.parametrize(
    ("setup", "run"),
    [
        ("pip install -e . -r requirements.txt", "tally"),
        ("pip3 install -r requirements.txt", "tally"),
        ("uv pip install --offline -r requirements.txt", f'python -c "{USES_BOTH}"'),
        ("uv pip install --system --offline -r requirements.txt", "tally"),
        ("uv sync --offline", f'uv run --offline python -c "{USES_BOTH}"'),
        ("poetry install", f'poetry run python -c "{USES_BOTH}"'),
    ],
    ids=["pip", "another-pythons-pip", "uv-pip", "uv-system", "uv-sync", "poetry"],
)
def test_an_installer_works_and_changes_nothing_outside(box, active, project, setup, run):
    require((TOOLS / "python/bin/poetry").exists(), "uv and Poetry")
    for name in ("uv", "poetry"):
        (box.bin / name).symlink_to(TOOLS / "python/bin" / name)
    box.env["PYTHON_KEYRING_BACKEND"] = "keyring.backends.null.Keyring"
    with_pip(active)
    bind(box, setup, run)
    before = files(active)
    first = box.run(timeout=300)
    assert first.verdicts == {"a": "pass"}, first.output
    box.write("src/till/price.py", "CENTS = 3\n")
    second = box.run()
    assert (second.verdicts, second.json["setups"][0]["state"]) == ({"a": "fail"}, "reused")
    assert "total 43" in second.stdout
    assert (files(active), list(box.home.rglob("pyvenv.cfg")), list(box.temp.glob("ratchet-eval-*"))) == (
        before,
        [],
        [],
    )


INSTALL = "python -c \"import site; open(site.getsitepackages()[0] + '/own.py', 'w')\""


def test_a_setup_is_rebuilt_when_the_packages_that_it_saw_change(box, active):
    (packages,) = active.glob("lib/*/site-packages")
    box.write(packages / "shared.py", "")
    box.cases(a=command("python -c 'import own, shared'", setup=INSTALL))
    assert box.run().status == 0
    (packages / "shared-2.dist-info").mkdir()
    assert box.run().json["setups"][0]["reason"] == f"the packages in {packages} changed"
    assert not (packages / "own.py").exists()


def test_the_environment_stays_only_if_the_setup_used_it(box, active):
    box.cases(
        idle=command(f"test ! -e .ratchet-venv && test $VIRTUAL_ENV = {active}", setup="python -V > built"),
        named=command("$(cat built) -V", setup="command -v python > built"),
        own=command(
            "test ! -e .ratchet-venv && test $(command -v python) = $PWD/.venv/bin/python",
            setup="python -m venv --without-pip .venv",
        ),
    )
    assert [set(box.run().verdicts.values()) for _ in range(2)] == [{"pass"}] * 2


def test_uv_is_kept_from_the_system_python_in_a_script_too(box, active, project):
    require((TOOLS / "python/bin/uv").exists(), "uv")
    (box.bin / "uv").symlink_to(TOOLS / "python/bin/uv")
    box.write("get.sh", "uv pip install --system --offline --dry-run -r requirements.txt > said 2>&1\n")
    inputs = ["requirements.txt", "get.sh"]
    box.cases(a=command("cat said", ".ratchet-venv", setupInclude=inputs, setup="sh get.sh"))
    run = box.run()
    assert run.verdicts == {"a": "pass"}, run.output


def test_a_setup_that_names_the_active_pip_by_its_path_is_not_run(box, active):
    box.write(active / "bin/pip", '#!/bin/sh\necho "$*" >> "$OUT/pip"\n').chmod(0o755)
    box.cases(
        pip=command("true", setup=f"{active}/bin/pip install -e ."),
        module=command("true", setup='"$OUT/active/bin/python" -m pip install coins'),
        target=command("true", setup=f"{active}/bin/pip install --target lib coins"),
    )
    run = box.run()
    assert run.verdicts == {"pip": "unjudged", "module": "unjudged", "target": "pass"}
    assert "Write `pip` without its folder" in run.errors
    assert box.lines("pip") == ["install --target lib coins"]


def test_a_setup_that_clones_into_its_empty_folder_has_its_own_environment_too(box, active):
    box.write("cloned.txt", "")
    box.commit()
    box.git("clone", "--bare", ".", str(box.out / "origin"))
    setup = f"git clone -q $OUT/origin . && {INSTALL}"
    box.cases(a=command("test -e .git && python -c 'import own'", fixture=None, include=["app"], setup=setup))
    box.write("app", "")
    before = files(active)
    assert (box.run().verdicts, files(active)) == ({"a": "pass"}, before)
