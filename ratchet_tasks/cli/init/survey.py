"""Finding every runner of a project."""

import re
import shlex
from collections import Counter
from posixpath import basename, relpath

from ratchet_tasks.cli.init import compiled, node, python
from ratchet_tasks.cli.init.files import Files
from ratchet_tasks.cli.init.proposal import Proposal
from ratchet_tasks.system.text import some

_ASKS_GIT = re.compile(r"\bgit\W{1,8}(?:rev-parse|ls-files|describe|log|grep)\b|search_parent_directories")
_MAKES_A_REPOSITORY = re.compile(r"\bgit\W{1,8}(?:init|clone)\b")
_NAMED_AS_A_TEST = (
    r"(^|/)test_[^/]*\.py$|_(test|spec)\.(py|go|rb|exs|dart)$"
    r"|\.(test|spec|cy)\.[cm]?[jt]sx?$|Test\.php$|\.bats$"
)
_COMMIT = "-c user.name=ratchet -c user.email= commit -q --no-verify --no-gpg-sign -m copy"


def propose(files: Files) -> list[Proposal]:
    runners = [*python.runners(files), *node.runners(files), *compiled.runners(files)]
    tools, taken = Counter(runner.tool for runner in runners), Counter[str]()
    for runner in runners:
        place = basename(runner.folder) if tools[runner.tool] > 1 else ""
        name = re.sub(r"[^A-Za-z0-9]+", "-", f"{runner.tool} {place}").strip("-")
        taken[name] += 1
        runner.name = name if taken[name] == 1 else f"{name}-{taken[name]}"
        runner.run = [*_repository_steps(files, runner), *runner.install.before_tests, *runner.run]
    return runners


def left_out(files: Files, runners: list[Proposal]) -> list[str]:
    """The files that are named as tests, and that none of the runners is expected to run."""
    covered = {path for runner in runners for path in runner.tests}
    return [path for path in files.below(".", _NAMED_AS_A_TEST) if path not in covered]


def to_do(files: Files, runners: list[Proposal]) -> list[str]:
    """What the user must do before the first run."""
    steps = [step for runner in runners for step in runner.to_do()]
    submodules = re.findall(r"(?m)^\s*path\s*=\s*(.*\S)", files.text(".gitmodules")) if runners else []
    if empty := [path for path in submodules if not files.present(".", path)]:
        steps.insert(0, f"git submodule update --init --recursive  # nothing is in {some(empty, 3)}")
    return list(dict.fromkeys(steps))


def _repository_steps(files: Files, runner: Proposal) -> list[str]:
    """A copy has no .git, so tests that ask git about the project get a repository of one commit."""
    texts = map(files.text, [*runner.tests, *files.below(runner.folder, r"(^|/)conftest\.py$")])
    if not any(_ASKS_GIT.search(text) and not _MAKES_A_REPOSITORY.search(text) for text in texts):
        return []
    git = "git" if runner.folder == "." else f"git -C {shlex.quote(relpath('.', runner.folder))}"
    return ["# The tests ask git about the project.", f"{git} init -q", f"{git} add -A", f"{git} {_COMMIT}"]
