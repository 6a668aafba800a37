"""What `init` proposes for each shape of project. test_init.py runs such specs."""

import json

import pytest
import yaml

from ratchet_tasks.cli.init.files import Files
from ratchet_tasks.cli.init.proposal import spec_text
from ratchet_tasks.cli.init.survey import left_out, propose, to_do
from ratchet_tasks.suite.bindings import Runner
from ratchet_tasks.system.errors import Refusal

TEST = "def test_it(): ...\n"
UNITTEST = "class T(unittest.TestCase):\n    def test_it(self): ...\n"
LOCK = '[[package]]\nname = "shop"\nsource = { editable = "." }\n\n[[package]]\nname = "pytest"\n'
PROJECT = '[project]\nname = "shop"\nversion = "1"\n'


@pytest.fixture
def project(tmp_path):
    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return Files(tmp_path)

    return write


@pytest.fixture
def runners(project):
    def written(files):
        found = yaml.safe_load(spec_text(propose(project(files))))["runners"] or {}
        assert all(runner.keys() <= set(Runner.__struct_encode_fields__) for runner in found.values())
        return found

    return written


def package(test=None, **keys):
    scripts = ({"test": test} if test else {}) | keys.pop("scripts", {})
    return {"scripts": scripts, "devDependencies": {"vitest": "4"}} | keys


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": PROJECT, "shop/test_helpers.py": "HELP = 1\n"},
        {"package.json": package("vitest"), "src/a.js": ""},
        {"package.json": package("tape test/*.js", devDependencies={}), "test/a.js": ""},
        {"go.mod": "module m\n", "main.go": "", "testdata/a_test.go": ""},
        {"examples/a/pyproject.toml": PROJECT, "examples/a/test_a.py": TEST},
        {"env/lib/site-packages/a/test_a.py": TEST, ".gitignore": "build/", "build/test_a.py": TEST},
        {"features/a.feature": "", "features/steps/notes.py": ""},
    ],
)
def test_no_runner_without_test_files_of_its_own(runners, files):
    assert runners(files) == {}


@pytest.mark.parametrize(
    ("files", "run"),
    [
        ({"tests/test_a.py": TEST}, None),
        ({"tests/test_a.py": TEST, "tests/requirements.txt": "pytest"}, None),
        ({"tests/test_a.py": TEST, "examples/test_b.py": TEST}, "python -m pytest --ignore=examples"),
        ({"tests/examples/test_a.py": TEST}, None),
        ({"shop/__init__.py": "", "shop/samples/test_a.py": TEST, "shop/_core/test_b.py": TEST}, None),
        ({"pytest.ini": "", "test_a.py": TEST, "examples/test_b.py": TEST}, None),
        ({"tox.ini": "[pytest]\npython_files = check_*.py", "check_a.py": ""}, None),
        ({"shop/tests.py": UNITTEST}, "python -m pytest -o 'python_files=test*.py *_test.py'"),
        (
            {"setup.cfg": "[tool:pytest]\naddopts = --doctest-modules", "test_a.py": TEST},
            "python -m pytest --ignore=dodo.py",
        ),
        (
            {"manage.py": "setdefault('DJANGO_SETTINGS_MODULE', 'site.settings')", "a/test_a.py": UNITTEST},
            "python -m pytest --ds=site.settings",
        ),
    ],
)
def test_pytest_finds_what_the_projects_own_runner_would(runners, files, run):
    assert runners(files) == {"pytest": {"type": "pytest"} | ({"run": run} if run else {})}


def test_each_python_package_gets_a_runner_unless_the_roots_settings_cover_it(runners):
    files = {
        f"{folder}/{name}": TEST if "test" in name else ""
        for folder in ("api", "jobs")
        for name in ("setup.py", "test_a.py")
    }
    assert {name: runner["dir"] for name, runner in runners(files).items()} == {
        "pytest-api": "api",
        "pytest-jobs": "jobs",
    }
    assert runners({"test_all.py": TEST})["pytest"]["run"] == "python -m pytest --ignore=api --ignore=jobs"
    assert runners({"pytest.ini": ""}) == {"pytest": {"type": "pytest"}}


def test_feature_files_go_to_the_runner_of_their_steps(runners):
    files = {"tests/bdd/a.feature": "", "tests/bdd/steps/a.py": "@given('a')\ndef a(context): ..."}
    assert runners(files) == {"behave": {"type": "behave", "run": "python -m behave tests/bdd"}}
    files = {
        "tests/bdd/steps/a.py": "from pytest_bdd import given\n@given('a')",
        "tests/test_a.py": "scenarios('bdd')",
    }
    assert list(runners(files)) == ["pytest"]


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        (
            '[dependency-groups]\ndocs = ["sphinx"]\ntests = ["pytest"]\nall = ["pytest", "tox"]',
            " --group=tests",
        ),
        (
            '[dependency-groups]\nqa = ["pytest>=8"]\nall = ["pytest", "tox"]\nx = ["pytest-cov"]',
            " --group=qa",
        ),
        ('[project.optional-dependencies]\ndev = ["pytest"]\ngpu = ["torch"]', " --extra=dev"),
        ("[tool.uv.workspace]\nmembers = []", " --all-packages"),
    ],
)
def test_uv_installs_the_sets_that_the_tests_need(runners, settings, options):
    files = {"pyproject.toml": PROJECT + settings, "uv.lock": LOCK, "shop/__init__.py": "", "test_a.py": TEST}
    assert runners(files)["pytest"]["setup"].splitlines()[-1] == f"uv sync --frozen{options}"


@pytest.mark.parametrize(
    ("requirements", "setup"),
    [
        ({"requirements.txt": "six\nattrs==25.1\n"}, None),
        (
            {"requirements.txt": "# pinned\nsix==1.17 \\\n  --hash=sha256:0\n"},
            "pip install -r requirements.txt\npip install pytest\n",
        ),
        ({"requirements/test.txt": "-r more.txt\npytest==9\n", "requirements/more.txt": "six"}, None),
        (
            {"requirements-dev.txt": "pytest==9\n", "requirements-docs.txt": "sphinx\n"},
            "pip install -r requirements-dev.txt",
        ),
    ],
)
def test_requirements_are_a_lock_when_all_are_pinned(runners, requirements, setup):
    assert runners({"test_a.py": TEST} | requirements)["pytest"].get("setup") == setup


@pytest.mark.parametrize(
    ("scripts", "run"),
    [
        ({}, "vitest run"),
        ({"test": "TZ=UTC vitest --globals"}, "npm test"),
        ({"test": "eslint . && TZ=UTC vitest run -t 'a && b' && tsc"}, "TZ=UTC vitest run -t 'a && b'"),
        ({"test": "npm run lint && npm run unit", "lint": "x", "unit": "vitest"}, "npm run unit"),
        ({"test": "npm run unit -- --globals", "unit": "vitest"}, "vitest --globals"),
        ({"test": "run-s test:*", "test:types": "tsc", "test:spec": "vitest"}, "npm run test:spec"),
        ({"test": 'pnpm run "/^test:.*/"', "test:spec": "vitest"}, "npm run test:spec"),
        ({"test": "vitest --watch", "test:ci": "vitest run", "bench": "vitest bench"}, "npm run test:ci"),
        ({"test": "vitest run -u"}, "vitest run"),
        ({"test": "playwright test && vitest", "test:e2e": "jest"}, "vitest"),
        ({"test": "npm test"}, "vitest run"),
        ({"test": "vitest run | tap-spec"}, "vitest run"),
        ({"test": "vitest", "posttest": "eslint ."}, "vitest"),
        ({"test": "vitest", "pretest": "npm run gen", "gen": "tsup --format esm"}, "npm run gen\nvitest\n"),
        (
            {"test": "vitest", "prepare": "husky", "postinstall": "prisma generate"},
            "prisma generate\nnpm test\n",
        ),
    ],
)
def test_the_test_script_gives_the_command(runners, scripts, run):
    found = runners({"package.json": package(scripts=scripts), "a.test.js": ""})
    assert {name: runner["run"] for name, runner in found.items()} == {"vitest": run}


def test_each_start_in_the_test_script_is_a_runner(runners):
    scripts = {"test:node": "jest", "test:dom": "jest --env jsdom", "bdd": "cucumber-js"}
    files = {"package.json": package("npm run test:node; npm run test:dom", scripts=scripts)}
    found = runners(files | {"a.test.js": "", "features/a.feature": ""})
    assert {name: (runner["type"], runner["run"]) for name, runner in found.items()} == {
        "jest-node": ("jest", "npm run test:node"),
        "jest-dom": ("jest", "npm run test:dom"),
        "cucumber-js": ("cucumber-js", "npm run bdd"),
    }


@pytest.mark.parametrize(
    ("files", "declared", "setup"),
    [
        ({}, "", "npm install --no-audit --no-fund"),
        ({"package-lock.json": ""}, "", "npm ci --no-audit --no-fund"),
        ({"package-lock.json": "", "pnpm-lock.yaml": ""}, "", "pnpm install --frozen-lockfile"),
        ({"package-lock.json": "", "yarn.lock": ""}, "npm@10.0.0", "npm ci --no-audit --no-fund"),
        ({"yarn.lock": ""}, "", "yarn install --frozen-lockfile"),
        ({"yarn.lock": "__metadata:\n"}, "", "yarn install --immutable"),
    ],
)
def test_the_lock_file_gives_the_installer(runners, files, declared, setup):
    files |= {"package.json": package("vitest", packageManager=declared), "a.test.js": ""}
    assert runners(files)["vitest"]["setup"] == setup


def test_a_script_at_the_root_of_a_workspace_covers_its_members(runners):
    files = {
        "pnpm-workspace.yaml": "packages: [libs/*]",
        "libs/a/package.json": package("vitest"),
        "libs/a/a.test.js": "",
    }
    assert runners(files | {"package.json": package("pnpm -r test")})["vitest"]["dir"] == "libs/a"
    assert [runner.get("dir") for runner in runners({"package.json": package("vitest")}).values()] == [None]


@pytest.mark.parametrize(
    ("files", "name", "start"),
    [
        ({"pom.xml": "", "a/pom.xml": "", "a/src/test/java/T.java": ""}, "maven", "mvn "),
        ({"build.gradle.kts": "", "gradlew": "", "src/test/kotlin/T.kt": ""}, "gradle", "./gradlew test"),
        ({"Cargo.toml": "", "a/Cargo.toml": "", "a/src/lib.rs": "#[test]"}, "nextest", "cargo nextest run"),
    ],
)
def test_a_build_tool_is_one_junit_runner_for_all_its_modules(runners, files, name, start):
    ((found, runner),) = runners(files).items()
    assert (found, runner["type"], runner.get("dir")) == (name, "junit", None)
    assert runner["run"].splitlines()[-1].startswith(start)


def test_what_is_missing_comes_with_its_command(project, monkeypatch):
    files = project(
        {
            "pyproject.toml": PROJECT
            + "dependencies = ['pytest', 'absent-here>=1', 'win; os_name == \"nt\"']",
            ".gitmodules": "[submodule 'data']\n\tpath = tests/data\n",
            "tests/test_a.py": TEST,
        }
    )
    assert to_do(files, propose(files)) == [
        "git submodule update --init --recursive  # nothing is in tests/data",
        "pip install -e .  # the active environment lacks absent-here",
    ]


def test_a_broken_manifest_is_named(project):
    with pytest.raises(Refusal, match=r"web/package\.json can't be read"):
        propose(project({"web/package.json": "{,"}))


def test_what_a_build_left_in_a_package_is_named(runners):
    built = [
        f"shop/{name}" for name in ("_version.py", "fast.so", *(f"locale/{n}/shop.mo" for n in range(5)))
    ]
    files = dict.fromkeys([*built, "shop/debug.log", "shop/__init__.py", "build/lib/shop/_version.py"], "")
    files |= {".gitignore": "_version.py\n*.so\n*.mo\n*.log\nbuild\n", "test_a.py": TEST}
    assert runners(files)["pytest"]["include"] == [".", *built]


@pytest.mark.parametrize(
    ("member", "more", "folders"),
    [
        ("jest", {}, ["libs/a"]),
        ("vitest", {"b.test.js": ""}, [None, "libs/a"]),
        ("vitest", {"b.test.js": "", "vitest.config.js": "projects: ['libs/*']"}, [None]),
    ],
)
def test_a_member_keeps_its_own_script_unless_the_roots_plainly_covers_it(runners, member, more, folders):
    files = {"package.json": package("vitest", workspaces=["libs/*"]), "libs/a/package.json": package(member)}
    assert [
        runner.get("dir") for runner in runners(files | {"libs/a/a.test.js": ""} | more).values()
    ] == folders


def test_tests_that_no_runner_runs_are_named(project):
    files = project({"tests/test_a.py": TEST, "examples/test_b.py": TEST, "web/login.spec.ts": ""})
    assert left_out(files, propose(files)) == ["examples/test_b.py", "web/login.spec.ts"]
