from hypothesis import given
from hypothesis import strategies as st
from runners.starting import Project

from ratchet_tasks.runners.results import LOAD
from ratchet_tasks.runners.selection import Selection, Selector
from ratchet_tasks.runners.shares import Division, Share, join_shares

FILES = st.sampled_from(["a.py", "b.py", "c.py"])
GROUPS = st.sampled_from(["", "x", "y", "x::z", "T::x"])
SPENT = st.tuples(st.floats(0, 50), st.integers(1, 500))
ROWS = "import pytest\n@pytest.mark.parametrize('n', {})\ndef test_rows(n): pass\n"


@given(st.dictionaries(FILES, st.dictionaries(GROUPS, SPENT)), st.integers(2, 5), FILES, GROUPS, st.text())
def test_any_test_has_one_owner_that_collects_it(durations, total, file, group, parameter):
    divisions = [Division(Share(index, total), durations) for index in range(1, total + 1)]
    (owner,) = (d for d in divisions if d.has_file(file) and d.has_test(file, f"{group}[{parameter}]"))
    assert not group or group not in owner.groups_of_others().get(file, ())


@given(st.text(), st.integers(1, 9))
def test_any_file_has_one_shard(file, total):
    assert sum(Selector("u", Selection(shard=(i, total))).wants_file(file) for i in range(1, total + 1)) == 1


def split(box, durations):
    box.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    return [Project(box).start("pytest", Selection(durations=durations, share=Share(i, 2))) for i in (1, 2)]


def test_one_heavy_function_is_divided_in_order_and_new_tests_run(project):
    project.write("test_a.py", ROWS.format("range(400)") + "def test_new(): pass\ndef test_old(): pass\n")
    project.write("test_new.py", "def test_in_a_new_file(): pass\n")
    project.write("test_broken.py", "import absent_module\n")
    known = {"test_a.py": {"test_rows": (10, 400), "test_old": (1, 1)}, "test_broken.py": {"a": (9, 99)}}
    shares = split(project.box, known)
    for share in shares:
        rows = [int(name[10:-1]) for name in share.tests if name.startswith("test_rows")]
        assert rows == sorted(rows)
    joined = join_shares([share.results for share in shares])
    expected = [*(f"test_rows[{n}]" for n in range(400)), "test_new", "test_old", "test_in_a_new_file", LOAD]
    assert (sorted(test.name for test in joined.tests), joined.error) == (sorted(expected), None)
    assert joined.durations["test_a.py"]["test_rows"][1] == 400


def test_a_share_imports_the_files_of_the_others(project):
    project.write("test_a.py", "import sys\nsys.ready = True\ndef test_a(): pass\n")
    project.write("test_b.py", "import sys\ndef test_b(): assert sys.ready\n")
    shares = split(project.box, {"test_a.py": {"test_a": (1, 1)}, "test_b.py": {"test_b": (1, 1)}})
    assert [share.verdicts for share in shares] == [{"test_a": "pass"}, {"test_b": "pass"}]


def test_shares_that_collect_different_tests_are_an_error(project):
    project.write("test_a.py", ROWS.format("[f'{__import__(\"os\").getpid()}-{n}' for n in range(40)]"))
    shares = split(project.box, {"test_a.py": {"test_rows": (10, 40)}})
    assert all(share.ids for share in shares)
    assert "collected different tests" in join_shares([share.results for share in shares]).error


def test_a_coverage_threshold_holds_for_the_whole_suite_only(project):
    project.write("pyproject.toml", "[tool.coverage.report]\nfail_under = 100\n")
    project.write("test_a.py", "def test_a(): pass\ndef unused():\n    pass\n")
    whole = project.start("pytest", run="pytest --cov=.")
    assert whole.results.parallel and "although no test did" in whole.error
    assert project.start("pytest", Selection(shard=(1, 1)), run="pytest --cov=.").error is None
