import json
import tomllib

import pytest

from ratchet_tasks.trees.runner_settings import restore_settings


def restored(path, old, new):
    found = restore_settings(path, old and old.encode(), new and new.encode())
    return found and found.content.decode()


def test_pyproject_keeps_the_branchs_dependencies_in_any_spelling():
    old = '[project]\ndependencies = []\n[tool.pytest.ini_options]\naddopts = "-q"\n'
    new = '\ufefftool.pytest.ini_options.addopts = "-k x"\r\n[project]\r\ndependencies = ["new"]\r\n'
    assert tomllib.loads(restored("pyproject.toml", old, new)) == {
        "tool": {"pytest": {"ini_options": {"addopts": "-q"}}},
        "project": {"dependencies": ["new"]},
    }


def test_package_json_takes_the_bases_test_scripts_and_runner_section():
    old = {"scripts": {"test": "jest", "check": "tsc && vitest run", "build": "a"}}
    new = {
        "scripts": {"pretest": "fix", "test": "true", "check": "tsc", "build": "b"},
        "jest": {},
        "type": "module",
    }
    assert json.loads(restored("web/package.json", json.dumps(old), json.dumps(new))) == {
        "scripts": {"test": "jest", "check": "tsc && vitest run", "build": "b"},
        "type": "module",
    }


def test_ini_files():
    old = "[testenv]\ndeps = a\ncommands =\n  pytest\n  behave\n"
    new = "[pytest]\naddopts = -k %x\n[testenv]\ndeps = b\ncommands = true\n"
    assert restored("tox.ini", old, new) == "[testenv]\ndeps = b\ncommands = \n    pytest\n    behave\n"
    assert (
        restored("setup.cfg", "[metadata]\nA = 1\n[tool:pytest]\nx = 1\n", None) == "[tool:pytest]\nx = 1\n"
    )


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("pyproject.toml", 'tool.pytest.x = 1\nproject.version = "1"', "# new\n[tool.pytest]\nx = 1"),
        ("package.json", None, '{"scripts": {"latest": "a"}}'),
        ("vite.config.ts", "export default {}", "export default {base: '/'}"),
    ],
)
def test_other_changes_are_the_branchs_alone(path, old, new):
    assert restored(path, old, new) is None


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("vite.config.ts", "export default {}", "export default {test: {exclude: ['a']}}"),
        ("package.json", "{}", "[broken"),
        ("setup.cfg", "[a]\n", "no section"),
    ],
)
def test_a_file_that_cannot_be_taken_apart_is_the_bases_whole(path, old, new):
    assert restored(path, old, new) == old
