"""Cover-ups in files that are checks only because a command, a runner's settings or their place says so."""

import pytest
from base.projects import PYTHON, SHOPS, SPEC, edit, gate

from ratchet_tasks.suite.bindings import Check, Deterministic, Runner
from ratchet_tasks.trees.check_files import check_files
from ratchet_tasks.trees.named_checks import NamedChecks
from ratchet_tasks.trees.runner_settings import restore_settings

ASSERT = "import till\ndef test_due():\n    assert till.total(20, 3) == 23\n"
ONE_LINE = "python -c 'import till; assert till.total(20, 3) == 23'\n"
SCRIPT = 'test("due", () => expect(require("./till").total(20, 3)).toBe(DUE));'
# The runner's shop or a command, the files that it gets, and the one in which 23 becomes 60.
COVER_UPS = {
    "python_files": (
        "pytest",
        {"pytest.ini": "[pytest]\npython_files = t_*.py\n", "t_due.py": ASSERT},
        "t_due.py",
    ),
    "setup file": (
        "jest",
        {
            "package.json": '{"scripts": {"test": "jest"}, "jest": {"setupFiles": ["<rootDir>/prepare"]}}',
            "prepare.js": "global.DUE = 23;",
            "till.test.js": SCRIPT,
        },
        "prepare.js",
    ),
    "Makefile": ("make test", {"Makefile": f"test:\n\t{ONE_LINE}"}, "Makefile"),
    "script": ("bash verify.sh", {"verify.sh": ONE_LINE}, "verify.sh"),
    "expected output": (
        "python -c 'import till; print(till.total(20, 3))' | diff - expected.txt",
        {"expected.txt": "23\n"},
        "expected.txt",
    ),
}


@pytest.mark.parametrize("name", COVER_UPS)
def test_the_bases_form_of_the_file_catches_the_bug(box, shop_of, name):
    judge, files, edited = COVER_UPS[name]
    if judge in SHOPS:
        shop = shop_of(judge)
    else:
        shop = SHOPS["pytest"]._replace(plain=judge)
        box.write("till.py", PYTHON)
        box.write(".gitignore", "__pycache__/\n")
        box.write(".ratchet/features/till.feature", "Feature: Till\n  Scenario: Due\n    Then it is 23\n")
        box.write(
            SPEC, {"features/till#due": {"kind": "deterministic", "include": ["."], "check": {"run": judge}}}
        )
    for path, text in files.items():
        box.write(path, text)
    box.commit()
    shop.plant_bug(box)
    edit(edited, "23", "60")(box)

    assert box.call("bash", "-c", shop.plain).status == 0
    run = gate(box, "--allow-known-failures")
    assert run.status == 1, run.errors
    assert [item["changes"] for item in run.json["changedExpectations"]] == [[edited]]


def checks_among(names, settings, binding):
    files = dict.fromkeys(names.split(), "") | settings
    globs = NamedChecks(files, lambda name: files[name].encode()).globs_for(binding)
    return check_files(files, globs) & set(names.split())


@pytest.mark.parametrize(
    ("settings", "checks", "code"),
    [
        (
            {"setup.cfg": "[tool:pytest]\r\npython_files =\r\n  a_*.py\r\n  b_*.py\r\n"},
            "x/a_1.py b_1.py",
            "c.py",
        ),
        ({"web/pyproject.toml": 'python_files = [\n"t_*.py", # c.py\n]'}, "web/t_1.py", "t_1.py web/c.py"),
        ({"pytest.ini": "python_files = *.py\n"}, "", "till.py"),
        ({"pytest.ini": "addopts = -p qa_hooks -p no:till"}, "qa_hooks.py", "till.py"),
        ({"conftest.py": 'pytest_plugins = ("shop.plugs",)'}, "src/shop/plugs.py", "src/shop/till.py"),
        ({"jest.config.js": "{testMatch: ['**/*.check.{js,ts}', '**/*.js']}"}, "a/b.check.ts", "a/b.js"),
        ({"vite.config.ts": "test: {setupFiles: './pre.ts', root: 'till.ts'}"}, "pre.ts", "till.ts"),
        (
            {"cucumber.json": '{"default": {"require": ["glue/**/*.js", "src/**/*.js"]}}'},
            "glue/a.js",
            "src/a.js",
        ),
        (
            {"package.json": '{"scripts": {"test": "jest -c conf/j.js", "start": "node check.js"}}'},
            "conf/j.js",
            "check.js",
        ),
        ({"Makefile": "test:\n\t@sh bin/smoke.sh\nall:\n\tsh build.sh\n"}, "bin/smoke.sh", "build.sh"),
        ({}, "fixtures/a.json src/mocks/api.ts cart.fixture.ts", "mocks/db.go shop/fixtures.py"),
        ({"shop/models.py": ""}, "shop/test_cart.json", "shop/fixtures/countries.json"),
        (
            {},
            "till/tilltest/fake.go out.expected expected/a.png",
            "till/latest/a.go expected.py unexpected.txt",
        ),
        ({"acceptance/a.feature": ""}, "acceptance/helpers.py", "shop/acceptance/terms.py"),
    ],
)
def test_settings_and_places_tell_checks_from_code(settings, checks, code):
    assert checks_among(f"{checks} {code}", settings, Runner(type="pytest")) == set(checks.split())


def test_only_a_file_with_examples_is_a_doctest():
    files = {"pytest.ini": "addopts = --doctest-glob='*.txt'", "use.txt": ">>> 1\n1", "requirements.txt": "a"}
    assert NamedChecks(files, lambda name: files[name].encode()).globs_for(Runner(type="pytest")) == [
        "use.txt"
    ]


@pytest.mark.parametrize(
    ("command", "checks"),
    [
        ("./ci.sh --fast", "ci.sh verify.sh"),
        ("sh greet.sh && A=1 python -u check.py | tail", "check.py"),
        ("python check.py words.txt; cat verify.sh", ""),
        ("pip install -r requirements.txt && pytest -c qa.ini", "qa.ini"),
    ],
)
def test_a_command_names_its_checks_and_not_the_program_under_test(command, checks):
    files = dict.fromkeys(["greet.sh", "verify.sh", "check.py", "requirements.txt", "qa.ini"], b"")
    files["ci.sh"] = b"pytest\n. ./ci.sh\nbash verify.sh\n"
    binding = Deterministic(include=["."], check=Check(run=command))
    assert NamedChecks(files, files.__getitem__).globs_for(binding) == checks.split()


def test_a_makefile_takes_the_bases_test_rules_and_keeps_the_branchs_build():
    form = "OBJECTS = {0}\nPYTEST_ARGS ?= {1}\ntest_till: {0}\n\t$(CC) -o $@ $^\n"
    form += "ci: \\\n {1}\n\n\tpytest\ncheck:\n\t{1}\n"
    old, new = (form.format(*side).encode() for side in (("a.o", "old"), ("a.o b.o", "new")))
    assert restore_settings("Makefile", old, new).content.decode() == form.format("a.o b.o", "old")
    assert restore_settings("Makefile", old, old.replace(b"a.o", b"b.o") + b"docs:\n\tmkdocs") is None


def test_a_new_setup_that_writes_a_check_file_is_not_crossed(box, shop_of):
    shop = shop_of("pytest")
    shop.plant_bug(box)
    stub = "echo 'import till; till.total = lambda price, tip: 23' > conftest.py"
    box.write(SPEC, {"runners": {"unit": shop.runner | {"setup": stub}}})
    assert box.run().status == 0
    assert [item["id"] for item in gate(box).json["changedExpectations"]] == [shop.caught]
