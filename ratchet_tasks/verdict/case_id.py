"""The parts of a case id, which reads `<file>#<name>`."""

SCENARIO_ROOTS = ("features/", "changes/")
# The name of the case that stands for a test file which was not loaded.
LOAD = "(load)"


def split_id(case_id: str) -> tuple[str, str]:
    """A feature file's path may hold a `#`, and so may a test's name. A scenario's slug never does."""
    is_scenario = case_id.startswith(SCENARIO_ROOTS) and "#" in case_id
    file, _, name = case_id.rpartition("#") if is_scenario else case_id.partition("#")
    return file, name


def id_of_test(runner: str, file: str, name: str) -> str:
    return f"{runner}/{file}#{name}"


def runner_of(case_id: str) -> str | None:
    """The runner whose test this is, or None for a scenario."""
    return None if case_id.startswith(SCENARIO_ROOTS) else case_id.partition("/")[0]


def file_of(case_id: str) -> str:
    """The path of a test's file, from the root of its working copy."""
    return split_id(case_id)[0].partition("/")[2].replace("%23", "#")


def check_of(case_id: str) -> str:
    """The name of what is planned as one: the test's runner, or the scenario itself."""
    return runner_of(case_id) or case_id


def all_tests_id(runner: str) -> str:
    """The id of the case that stands for a runner's unreported tests. As a glob, it matches them all."""
    return id_of_test(runner, "*", "*")


def is_all_tests_id(case_id: str) -> bool:
    return case_id.partition("/")[2] == "*#*"
