import pytest
from runners.starting import only

from ratchet_tasks.runners.results import LOAD

pytestmark = pytest.mark.usefixtures("go")


def package(project, folder, text, imports=""):
    project.write("api/go.mod", "module example.com/shop/v2\ngo 1.20\n")
    project.write(f"api/{folder}/a_test.go", f'package a\nimport ("testing"; {imports})\n{text}')


def test_tests_subtests_and_a_package_that_does_not_build(project):
    package(project, "broken", "func TestA(t *testing.T) { absent() }")
    project.write("api/plain/plain.go", "package plain")
    package(
        project,
        ".",
        """
        func TestRows(t *testing.T) {
            t.Run("a row", func(t *testing.T) { t.Parallel(); t.Error("off by one") })
            t.Run("a row", func(t *testing.T) { t.Parallel() })
        }
        func TestLater(t *testing.T) { t.Skip("not today") }
        """,
    )
    started = project.start("go", dir="api", run="go test -failfast ./...", timeout_ms=300_000)
    assert started.error is None
    assert dict(zip(started.ids, started.verdicts.values(), strict=True)) == {
        "api/broken#(load)": "fail",
        "api#TestRows": "fail",
        "api#TestRows/a_row": "fail",
        "api#TestRows/a_row#01": "pass",
        "api#TestLater": "skipped",
    }
    assert started.tests["TestRows/a_row"].message == "a_test.go:5: off by one"
    assert "undefined: absent" in started.tests[LOAD].message


def test_a_build_failure_as_older_versions_of_go_report_it(project):
    project.write("go.mod", "module example.com/shop")
    project.box.program(
        "go", r"echo 'a.go:1: oops' >&2; printf 'FAIL\texample.com/shop/a [build failed]\n'; exit 1"
    )
    started = project.start("go")
    assert (started.ids, started.tests[LOAD].message, started.error) == (["a#(load)"], "a.go:1: oops", None)


def test_only_the_selected_test_runs_and_never_from_the_cache(project):
    flags = "os.O_APPEND|os.O_CREATE|os.O_WRONLY"
    note = f'f, _ := os.OpenFile(os.Getenv("OUT")+"/ran", {flags}, 0600); f.WriteString'
    for folder in ("one", "two"):
        tests = (f'func Test{name}(t *testing.T) {{ {note}("{folder}{name}\\n") }}\n' for name in "AB")
        package(project, folder, "".join(tests), '"os"')
    for _ in range(2):
        started = project.start("go", only(cases=["unit/api/one#TestB"]), dir="api", timeout_ms=300_000)
        assert (started.ids, started.error) == (["api/one#TestB"], None)
    assert project.box.lines("ran") == ["oneB", "oneB"]


@pytest.mark.parametrize(
    "body, said", [('panic("boom")', "boom"), ("os.Exit(3)", ""), ("time.Sleep(time.Hour)", "timed out")]
)
def test_a_crash_fails_its_test_and_is_an_error(project, body, said):
    tests = (
        f"func Test{name}(t *testing.T) {{ {text} }}\n" for name, text in [("A", ""), ("B", body), ("C", "")]
    )
    package(project, ".", "var _, _ = os.Exit, time.Sleep\n" + "".join(tests), '"os"; "time"')
    started = project.start("go", dir="api", run="go test -timeout 2s .", timeout_ms=300_000)
    assert started.verdicts == {"TestA": "pass", "TestB": "fail"} and said in started.tests["TestB"].message
    assert "later tests did not run" in started.error
