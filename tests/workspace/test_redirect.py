"""With included files, commands use the copy's code and data, wherever else the project is installed."""

import os
import sys

import pytest
from support import command

from ratchet_tasks.trees.scan import scan
from ratchet_tasks.workspace.left_out import hint

WHERE = "python -P -c 'import {0}; print({0}.__file__)'"


def live(run, condition=None, include=(".",), **keys):
    return command(run, condition, fixture=None, include=include, **keys)


def from_the_copy(module, **keys):
    return live(f'{WHERE.format(module)} | grep "^$PWD/" | grep -v site-packages', **keys)


def install(box, packages, project, *files):
    for file in files:
        box.write(packages / file, "")
    box.write(packages / f"{project}-1.dist-info/RECORD", "".join(f"{file},,\n" for file in files))
    box.write(packages / f"{project}-1.dist-info/METADATA", f"Name: {project}\nVersion: 1\n")


@pytest.fixture
def packages(box):
    """The site-packages of an active venv, which sees the pytest that runs this."""
    box.call(sys.executable, "-m", "venv", "--without-pip", box.out / "venv")
    box.env["PATH"] = f"{box.out}/venv/bin:{box.env['PATH']}"
    (folder,) = box.out.glob("venv/lib/*/site-packages")
    box.write(folder / "tools.pth", os.path.dirname(pytest.__path__[0]))
    box.write("pyproject.toml", '[project]\nname = "Till-Kit"\n')
    return folder


@pytest.mark.parametrize("form", ["editable", "release", "checkout"])
def test_python_imports_the_copy(box, packages, form):
    modules = {"till": "src/till/__init__.py", "flat": "flat/__init__.py", "single": "single.py"}
    modules["acme.billing"] = "src/acme/billing/__init__.py"
    for file in modules.values():
        box.write(file, "")
        box.write(box.out / "checkout" / file, "")
    if form == "release":
        install(box, packages, "till_kit", *(file.removeprefix("src/") for file in modules.values()))
    else:
        root = box.root if form == "editable" else box.out / "checkout"
        box.write(packages / "till.pth", f"{root}\n{root}/src\n")
    box.cases(**{f"c{n}": from_the_copy(module) for n, module in enumerate(modules)})
    assert set(box.run().verdicts.values()) == {"pass"}
    assert not list(box.root.rglob("__pycache__"))


def test_an_editable_install_also_finds_what_only_the_copy_has(box, packages):
    box.write("src/till.py", "")
    box.write(packages / "till.pth", f"{box.root}/src\n")
    box.cases(a=live(f"rm {box.root}/src/till.py && python -c 'import till'"))
    assert box.run().verdicts == {"a": "pass"}


def test_a_command_that_drops_the_hook_still_imports_the_copy(box, packages):
    install(box, packages, "till_kit", "till/__init__.py")
    box.write("src/till/__init__.py", "OF_THE_COPY = 1\n")
    use = "from till import OF_THE_COPY"
    box.write(box.out / "venv/bin/tally", f"#!{box.out}/venv/bin/python\n{use}\n").chmod(0o755)
    box.write("Makefile", "test:\n\tPYTHONPATH=tests tally\n")
    box.write("helpers/own.py", "")
    commands = {
        "replaced": f"PYTHONPATH=helpers python -c 'import own; {use}'",
        "unset": "unset PYTHONPATH; tally",
        "isolated": f"python -I -c '{use}' && ! PYTHONPATH=helpers python3 -Ic 'import own'",
        "no-folder": "cd helpers && python -Ec 'import own' && ! python -Ic 'import own'",
    }
    bindings = {name: live(run, include=["src", "helpers"]) for name, run in commands.items()}
    box.cases(**bindings, make=live("make test"))
    run = box.run()
    assert set(run.verdicts.values()) == {"pass"}, run.output


def test_the_variables_of_an_included_dotenv_file_follow_too(box):
    database = box.write("data/dev.db", "rows")
    box.write(".env", f'# local\nDB="{database}"\nOTHER={box.root}/other\n')
    empty = f'. ./.env && test -s "$DB" && : > "$DB" && test "$OTHER" = {box.root}/other'
    box.cases(**{slug: live(empty, include=["data", ".env"]) for slug in "ab"})
    assert (box.run("-j", "1").verdicts, database.read_text()) == ({"a": "pass", "b": "pass"}, "rows")
    box.cases(a=live("test ! -s data/dev.db", include=[], setupInclude=["data", ".env"], setup=empty))
    assert [box.run().status, box.run().status, database.read_text()] == [0, 0, "rows"]


def test_what_only_shares_a_name_with_the_project_is_left_alone(box, packages):
    for file in ("build.py", "migrate/__init__.py", "json/__init__.py", "src/till/__init__.py"):
        box.write(file, "raise SystemExit('the project')\n")
    install(box, packages, "build", "build/__init__.py")
    install(box, packages, "PyMigrate", "migrate/__init__.py")
    own = "mkdir own && touch own/till.py"
    box.cases(
        others=live("python -P -c 'import build, json, migrate'"),
        inserted=live(f"{own} && python -c \"import sys; sys.path.insert(0, 'own'); import till\""),
        first=live(f"{own} && PYTHONPATH=$PWD/own:$PYTHONPATH python -c 'import till'"),
        absent=live("python -c 'import till' 2>&1 | grep 'No module named'"),
    )
    assert set(box.run().verdicts.values()) == {"pass"}


def test_a_venv_that_the_check_makes_has_only_what_it_installs(box, packages):
    box.write("src/till/__init__.py", "")
    fresh = "python -m venv --without-pip new && new/bin/python -c 'import till'"
    box.cases(late=from_the_copy("till", setup="touch built"), fresh=live(fresh, setup="touch built"))
    assert box.run().verdicts == {"late": "pass", "fresh": "fail"}


def test_pytest_rewrites_the_copys_plugin_and_metadata_is_found(box, packages):
    install(box, packages, "till_kit", "till/__init__.py")
    box.write(packages / "till_kit-1.dist-info/entry_points.txt", "[pytest11]\ntill = till\n")
    box.write("src/till/__init__.py", "def check(total):\n    assert total == 42\n")
    test = "import importlib.metadata as m, till\ndef test():\n    till.check(int(m.version('till-kit')))\n"
    box.write("tests/test_till.py", test)
    box.cases(a=live("python -m pytest -q -p no:hypothesispytest; true", "assert 1 == 42"))
    run = box.run()
    assert run.verdicts == {"a": "pass"}, run.output


def test_variables_follow_included_files_into_the_copy(box):
    for file in ("data/dev 1.db", "data/ignored.log", "other/file"):
        box.write(file, "live")
    box.write(".gitignore", "*.log\n")
    values = {
        "FILE": "{copy}/data/dev 1.db",
        "URL": "sqlite:///{copy}/data/dev 1.db?mode=rw",
        "LIST": "{copy}/data:{live}/other:/usr",
        "NEW": "{copy}/data/new.db",
        "IGNORED": "{live}/data/ignored.log",
        "ROOT": "{live}",
        "NEIGHBOUR": "{live}-old/data",
    }
    box.env |= {name: value.format(copy=box.root, live=box.root) for name, value in values.items()}
    show = f"printenv PWD {' '.join(values)} > $OUT/seen"
    box.cases(part=live(show, include=["data"]), whole=live('test "$ROOT" = "$PWD"'))
    assert box.run().status == 0
    copy, *seen = box.lines("seen")
    assert seen == [value.format(copy=copy, live=box.root) for value in values.values()]


def test_a_setup_reads_an_included_file_through_a_variable_and_is_cached(box):
    box.env["SCHEMA"] = str(box.write("schema.sql", "live"))
    setup = 'cp "$SCHEMA" built && echo changed > "$SCHEMA"'
    box.cases(a=live("cat built", "live", include=[], setupInclude=["schema.sql"], setup=setup))
    assert [(run.status, run.json["setups"][0]["state"]) for run in (box.run(), box.run())] == [
        (0, "built"),
        (0, "reused"),
    ]


def test_a_failure_names_what_was_left_out(box):
    box.write(".gitignore", "_version.py\n")
    box.write("till/__init__.py", "from ._version import NUMBER\n")
    box.write("till/_version.py", "NUMBER = 1\n")
    check = "python -c 'import till'"
    box.cases(
        forgot=live(check, include=["till"]),
        named=live(check, include=["till", "till/_version.py"]),
        setup=live("true", setupInclude=[".gitignore"], setup="cat till/__init__.py"),
    )
    run = box.run()
    assert run.verdicts == {"forgot": "fail", "named": "pass", "setup": "fail"}
    forgot, setup = (run.cases[slug]["clauses"][0]["evidence"] for slug in ("forgot", "setup"))
    assert "The project has till/_version.py, which the copy lacks. Add it to `include`" in forgot
    assert "The project has till/__init__.py, which the copy lacks. Add it to `setupInclude`" in setup


@pytest.mark.parametrize(
    ("output", "named"),
    [
        ("cat: Makefile: No such file or directory", "Makefile"),
        ("FileNotFoundError: [Errno 2] No such file or directory: '{copy}/data/rows.csv'", "data/rows.csv"),
        (
            "ImportError: cannot import name '_fast' from 'till' ({copy}/src/till/a.py)",
            "src/till/_fast.abi3.so",
        ),
        ("Error: Cannot find module './util'\nRequire stack:\n- {copy}/lib/main.js", "lib/util.js"),
        ("Error: Cannot find package 'left-pad' imported from {copy}/lib/main.js", "node_modules/left-pad"),
        ("the data in lib/main.js is wrong, and data/absent.csv is missing", None),
    ],
)
def test_which_outputs_name_a_missing_file(box, output, named):
    included = [box.write(box.out / file, "") for file in ("src/till/a.py", "lib/main.js")]
    others = ("Makefile", "data/rows.csv", "src/till/_fast.abi3.so", "lib/util.js", "node_modules/left-pad/x")
    for file in (*others, *(file.relative_to(box.out) for file in included)):
        box.write(file, "")
    found = hint(output.format(copy=box.out), str(box.out), scan(bytes(box.out)), str(box.root), "include")
    assert (found and found.removeprefix("The project has ").partition(", which")[0]) == named
