"""Which files are checks, and not the code that is checked: by convention, and by `checks:`."""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import compress

from ratchet_tasks.trees.includes import select
from ratchet_tasks.trees.runner_settings import with_runner_settings

_SCRIPT = r"[cm]?[jt]sx?"
_DATA = r"(?:json|jsonl|ya?ml|txt|csv|tsv|xml|html|out)"
_TEST_FOLDER = re.compile(
    r"(?:^|/)(?:(?:unit|integration|functional|acceptance|e2e)[-_]?)?[Tt]ests?/"
    r"|(?:^|/)(?:e2e|cypress|__(?:tests?|snapshots|image_snapshots|mocks|fixtures)__"
    r"|test[-_]?(?:data|utils?|helpers?|support)|step[-_]definitions|[^/]+\.[Tt]ests|[^/]+\.spec\.\w+-snapshots)/"
    r"|(?:^|/)(?:goldens?|expected|(?P<package>[^/]+)/(?P=package)test)/"
)
_TEST_FILE = re.compile(
    r"test_.*\.(?:py|sh|rb|c|cc|cpp)|.*_test\.(?:py|go|sh|rb|rs|c|cc|cpp|exs|dart|[jt]s)|.*_spec\.rb"
    rf"|(?:.*\.)?test\.{_SCRIPT}|.*\.(?:spec|test-d|cy|e2e|e2e-spec)\.{_SCRIPT}"
    r"|.*\.(?:feature|bats)|tests\.py"
)
_SUPPORT_FILE = (
    rf".*\.(?:snap|ambr|golden)|.*\.approved\.\w+|.*\.steps\.{_SCRIPT}"
    r"|(?:conftest|sitecustomize|usercustomize)\.py|test[-_]?(?:[Uu]tils?|[Hh]elpers?)\.\w+"
    r"|(?:run[-_]?)?tests?\.(?:sh|bash)|run[-_]?tests\.py"
    rf"|.*\.(?:fixtures?|mocks?)\.(?:{_SCRIPT}|json)|(?:test_.*|.*\.test|(?:.*[._-])?expected(?:[._-].*)?)\.{_DATA}"
    r"|.*\.expected"
)
_RUNNER_SETTINGS = (
    r"\.?pytest\.(?:ini|toml)|behave\.ini|\.behaverc|\.rspec|\.mocharc\.\w+|noxfile\.py|\.env\.test|phpunit\.xml(?:\.dist)?"
    r"|cucumber\.(?:[cm]?[jt]s|json|ya?ml)"
    rf"|(?:jest|vitest|playwright|cypress)[.-](?:.*\.)?(?:config|setup|workspace|projects)\.(?:.*\.)?(?:{_SCRIPT}|json)"
    rf"|(?:setup-?[Tt]ests?|tests?[.-]?[Ss]etup)\.{_SCRIPT}"
)
_CHECK_FILE = re.compile("|".join((_TEST_FILE.pattern, _SUPPORT_FILE, _RUNNER_SETTINGS)))
_MAY_HOLD_TESTS = re.compile(r"(?:.*/)?specs?/|(?:testing|acceptance|qa|bdd)/")
_JASMINE_SPEC = re.compile(rf".*[Ss]pec\.{_SCRIPT}")
_SOURCE_FOLDERS = frozenset({"src", "lib", "app"})


def check_files(paths: Iterable[str], globs: Sequence[str] = ()) -> set[str]:
    """Those of a tree's files that are checks. Of `globs`, the last that matches a file decides.

    Give every file of the tree: what a folder is depends on what else it holds.
    """
    listed = sorted(paths)
    places = set(filter(_TEST_FOLDER.search, {path[: path.rfind("/") + 1] for path in listed}))
    places |= _places_of_gherkin(listed) | _folders_with_tests(listed) | _places_of_doubles(listed)
    found = set(named_like(listed, _CHECK_FILE))
    for place in places:
        # "0" is the character after "/".
        near = listed[bisect_left(listed, place[:-1]) : bisect_left(listed, f"{place[:-1]}0")]
        found.update(path for path in near if f"{path}/".startswith(place))
    for glob in globs:
        if glob.startswith("!"):
            found.difference_update(select(listed, glob[1:]))
        else:
            found.update(select(listed, glob))
    return found


def files_with_settings(code: Iterable[str], globs: Sequence[str]) -> set[str]:
    """Of the files that are no checks, those whose section for a runner is one, unless a `!glob` says no."""
    shared = with_runner_settings(code)
    return set(shared).difference(
        *(select(sorted(shared), glob[1:]) for glob in globs if glob.startswith("!"))
    )


def holds_only_tests(path: str) -> bool:
    """Whether it is named as a file of tests, and not as one that other tests draw on."""
    return bool(_TEST_FILE.fullmatch(posixpath.basename(path)))


def named_like(paths: Iterable[str], pattern: re.Pattern[str]) -> list[str]:
    """Those whose last part matches. In a large tree many files share a name, and each is tried once."""
    paths = list(paths)
    names = [path.rpartition("/")[2] for path in paths]
    matching = set(filter(pattern.fullmatch, set(names)))
    return list(compress(paths, map(matching.__contains__, names)))


def _places_of_gherkin(paths: list[str]) -> set[str]:
    """Where step definitions live. Applications have folders called `features` and `steps` too."""
    places = set()
    for folder in {posixpath.dirname(path) for path in paths if path.endswith(".feature")}:
        names = folder.split("/")
        homes = [folder]
        if "features" in names:
            above = names[: names.index("features")]
            homes.append(posixpath.join(*above, "features"))
            if _SOURCE_FOLDERS.isdisjoint(above):
                places.add(f"{homes[-1]}/")
                # behave looks upwards for its steps.
                if not select(paths, f"{homes[-1]}/steps"):
                    places |= {posixpath.join(*above, name) for name in ("steps/", "environment.py/")}
        places |= {
            posixpath.join(home, name) for home in homes for name in ("steps/", "support/", "environment.py/")
        }
    return places


def _places_of_doubles(paths: list[str]) -> set[str]:
    """Test data and mocks. A Django app's fixtures are the product's, and Go's mocks must follow the code."""
    places = set()
    for path in paths:
        if "fixtures/" in path and (found := re.match(r"(.*/)?fixtures/", path)):
            places.add(found[0])
        elif "mocks/" in path and re.fullmatch(rf"(?:.*/)?mocks/.*\.{_SCRIPT}", path):
            places.add(f"{path}/")
    if places:
        places -= {
            f"{path.removesuffix('models.py')}fixtures/" for path in paths if path.endswith("models.py")
        }
    return places


def _folders_with_tests(paths: list[str]) -> set[str]:
    """A folder called `spec` may as well describe an API, and a package called `testing` is often code."""
    return {
        found[0]
        for found in filter(None, map(_MAY_HOLD_TESTS.match, paths))
        if holds_only_tests(found.string) or _JASMINE_SPEC.fullmatch(found.string)
    }
