import pytest


def diagnose(box, **runner):
    box.spec({"runners": {"unit": runner}})
    called = box.call("ratchet", "doctor", "--json")
    check = next(check for check in called.json["checks"] if check["id"] == "runner:unit")
    assert called.status == (check["status"] == "fail")
    return check["status"], check["detail"]


@pytest.mark.parametrize(
    "runner, status, detail",
    [
        ({"type": "pytest"}, "pass", "pytest "),
        ({"type": "pytest", "run": "CI=1 no-such-uv run pytest"}, "fail", "no-such-uv is not on PATH"),
        ({"type": "pytest", "run": ".venv/bin/pytest", "setup": "cd api && make"}, "pass", "its setup must"),
        ({"type": "vitest"}, "fail", "a working copy has no node_modules"),
        ({"type": "junit"}, "fail", "`run` is missing"),
    ],
)
def test_a_runner_is_checked_without_being_started(box, runner, status, detail):
    box.program("node", "true")
    found = diagnose(box, **runner)
    assert found[0] == status and detail in found[1]


def test_an_old_runner(box):
    box.program("go", "echo go1.9.7")
    assert diagnose(box, type="go") == ("fail", "Go 1.9.7 is too old")
