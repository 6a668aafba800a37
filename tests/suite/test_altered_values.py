"""A command or an expectation is what its author typed, or the binding is invalid."""

import json

import pytest
import yaml
from support import command, scenario

from ratchet_tasks.suite.specs import read_spec

OPENING = "features/till#a:\n  kind: deterministic\n  fixture: shop\n  check:\n    "


def entry_of(lines, line_end="\n"):
    text = OPENING + lines.replace("\n", "\n    ")
    (entry,) = read_spec(text.replace("\n", line_end).encode(), "s.yaml").entries
    return entry


@pytest.mark.parametrize(
    ("typed", "lost"),
    [
        ("run: echo bug #7 && false", "#7 && false"),
        ('run: grep "a # b" log', '# b" log'),
        ("run: grep 'é #fff' css", "#fff' css"),
        ("run: show #top | grep a", "#top | grep a"),
        ("run: a\npass: Order #12 sent", "#12 sent"),
        ("run: a\npass: contains:colour #fff", "#fff"),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_value_that_is_cut_short_is_invalid(typed, lost, line_end):
    assert f"short, and drops '{lost}'." in entry_of(typed, line_end).fault


@pytest.mark.parametrize(
    ("typed", "joined"),
    [
        ("run: lint\n  check-all", "check-all"),
        ("run:\n  cd app\n  make test", "make test"),
        ('run: "make\n  false"', "false"),
        ("run: 'echo ''a''\n  false'", "false"),
        ("run: >\n  npm ci\n  npm test\n", "npm test"),
        ("run: >-\n  # all of them\n  tox\n", "tox"),
        ("run: >\n  ruff check .\n  mypy src\n", "mypy src"),
        ("run: >\n  echo checking\n  glazer -q\n", "glazer -q"),
        ("run: >\n  export A=1\n  glazer\n", "glazer"),
        ("run: >\n  pip install -e .\n  pytest\n", "pytest"),
        ("run: >\n  docker run image make\n  npm test\n", "npm test"),
        ("run: tox \\\n  -q", "-q"),
        (f"run: lint {'src ' * 20}\n  ./check.sh", "./check.sh"),
    ],
)
def test_two_commands_that_are_folded_into_one_are_invalid(typed, joined):
    assert f"YAML joins '{joined}' to the line above it. Write `run: |`" in entry_of(typed).fault


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("run: make test  # fast", "make test"),
        ("run: make test # it's fast && good", "make test"),
        ("run: make test #fast", "make test"),
        ("run: make test  #1 in the list", "make test"),
        ('run: "echo #1" #2', "echo #1"),
        ("run: echo a#1", "echo a#1"),
        ("run: make &&\n  make test", "make && make test"),
        ("run: tox\n  -q\n  | tail", "tox -q | tail"),
        ('run: echo "a\n  test"', 'echo "a test"'),
        ("run: make\n\n  make test", "make\nmake test"),
        ("run: >-\n  pytest\n  tests/a.py\n  tests/b.py\n", "pytest tests/a.py tests/b.py"),
        ("run: >-\n  uv run --frozen\n  python -m\n  pytest\n", "uv run --frozen python -m pytest"),
        ("run: >-\n  CI=1 A=2\n  npm run\n  test\n", "CI=1 A=2 npm run test"),
        ("run: >-\n  cd app &&\n  timeout 60\n  make\n", "cd app && timeout 60 make"),
        ("run: >-\n  docker run --rm\n  image\n  python t.py\n", "docker run --rm image python t.py"),
        ("run: >-\n  pip install\n  pytest\n  ruff\n", "pip install pytest ruff"),
        ("run: |\n  make # 1\n  make test\n", "make # 1\nmake test\n"),
    ],
)
def test_comments_and_wrapped_commands_work(typed, meant):
    assert entry_of(typed).binding.check.run == meant


@pytest.mark.parametrize("style", [None, "'", '"'])
def test_a_long_command_as_a_yaml_writer_wraps_it(style):
    binding = command("pytest " + " ".join(f"tests/test_{n}.py" for n in range(30)))
    (entry,) = read_spec(yaml.safe_dump({"a#b": binding}, default_style=style).encode(), "s.yaml").entries
    assert entry.binding.check.run == binding["check"]["run"]


def test_a_cut_invariant_fails_the_run_and_the_check(box):
    box.feature(scenario("a"))
    box.spec(OPENING + "run: 'true'")
    body = "  kind: deterministic\n  active: true\n  check:\n    run: echo bug #7 && false\n"
    box.write(".ratchet/evals/invariants.yaml", f"invariants:\n- id: a\n{body}")
    for called in (box.run(), box.eval("check")):
        assert (called.status != 0, "invariants.yaml:6: YAML cuts `run` short" in called.output) == (
            True,
            True,
        )


@pytest.mark.parametrize("text", ["echo 🎉😀", "echo \\🎉", r"echo \ud83c\uDF89 🎉"])
def test_an_emoji_as_json_escapes_it(text):
    (entry,) = read_spec(json.dumps({"a#b": command(text)}, indent="\t").encode(), "s.yaml").entries
    assert entry.binding.check.run == text


def test_such_an_escape_is_text_outside_double_quotes():
    assert entry_of(r"run: 'echo \uD83C\udf89'").binding.check.run == r"echo \uD83C\udf89"
