"""Do click's tests check one real commit? Asked of ratchet alone, and beside cosmic-ray and mutmut."""

import json
import re
import shutil
import subprocess
import sys
import tarfile
from collections import Counter

from rig import RUN, check, row, seconds

RELEASE, FILE = "8.5.0", "src/click/_termui_impl.py"
# The 50 lines that click's commit a6256bfb, on the pager's parameters, has in that release.
LINES = {491, *range(520, 548), *range(566, 581), 582, 583, 637, 643, 644, 660}
FUNCTIONS = ("_pager_contextmanager", "_less_uses_raw_mode", "_pipepager", "_tempfilepager")
TEST = "env PYTHONPATH=src python -m pytest -qx"
RIVALS = ("cosmic-ray==8.9.0", "mutmut==3.10.0")

COSMIC_RAY = f"""\
[cosmic-ray]
module-path = "{FILE}"
timeout = 30.0
test-command = "{TEST}"
distributor.name = "local"
filters.git-filter.branch = "HEAD"
"""
MUTMUT = f"""
[tool.mutmut]
source_paths = ["src/click"]
only_mutate = ["{FILE}"]
"""
# mutmut's command line is built on click, and tests in its process would get that click and not the mutants.
START_MUTMUT = """
import sys
from mutmut.__main__ import run
for name in [name for name in sys.modules if name.partition(".")[0] == "click"]:
    del sys.modules[name]
run.callback(sys.argv[1:], max_children=None)
"""


def _check_out(project, *packages):
    """The release, in a repository whose last commit lacks the lines. Its tests have run once."""
    base, root = project.root.parent, project.root

    def call(*argv):
        subprocess.run(argv, cwd=root, env=project.env, check=True, stdout=subprocess.DEVNULL)

    call(sys.executable, "-m", "venv", base / "venv")
    project.env["PATH"] = f"{base}/venv/bin:{project.env['PATH']}"
    pip = ("pip", "--quiet", "--disable-pip-version-check")
    call(*pip, "install", "pytest==9.2.0", f"click=={RELEASE}", *packages)
    call(*pip, "download", "--no-deps", "--no-binary=click", f"--dest={base}", f"click=={RELEASE}")
    with tarfile.open(base / f"click-{RELEASE}.tar.gz") as archive:
        archive.extractall(base, filter="data")
    shutil.copytree(base / f"click-{RELEASE}", root, dirs_exist_ok=True)

    text = (root / FILE).read_text()
    project.write(FILE, "".join(line for at, line in enumerate(text.splitlines(True), 1) if at not in LINES))
    project.write(".gitignore", "__pycache__/\n")
    call("git", "init", "--quiet")
    call("git", "add", "--all")
    call(
        "git",
        "-c",
        "user.name=Benchmark",
        "-c",
        "user.email=benchmark@example.invalid",
        "commit",
        "-m",
        "Base",
    )
    project.write(FILE, text)
    project.time(*TEST.split())


def _shown(timing):
    return f"{seconds(timing.seconds)} ({seconds(timing.cpu_seconds)} CPU)"


def _ratchet(project):
    invariant = {"id": "m", "kind": "mutation", "active": True, "seeder": "syntax", "changed": True}
    invariant |= {"test": TEST, "budget": 100, "threshold": 20, "survivors": 100}
    project.cases([check("true")]).write(".ratchet/evals/invariants.yaml", {"invariants": [invariant]})
    timing = project.time(*RUN)
    (stored,) = project.root.glob(".ratchet/evals/runs/*.json")
    (outcome,) = json.loads(stored.read_text())["invariantGate"]["outcomes"]
    outcomes = Counter(mutant["outcome"] for mutant in outcome["artifacts"])
    return timing, f"A commit of 50 lines: {outcomes.total()} mutants, {outcomes['survived']} survive"


def _output(project, command):
    return subprocess.check_output(command, shell=True, cwd=project.root, env=project.env, text=True)


def _cosmic_ray(project):
    project.write("ray.toml", COSMIC_RAY)
    steps = (
        "cosmic-ray init ray.toml ray.db",
        "cr-filter-git --config ray.toml ray.db",
        "cosmic-ray baseline ray.toml",
        "cosmic-ray exec ray.toml ray.db",
    )
    timing = project.time("bash", "-c", " && ".join(steps))
    results = (json.loads(line)[1] for line in _output(project, "cosmic-ray dump ray.db").splitlines())
    return timing, Counter(
        result["test_outcome"] for result in results if result["worker_outcome"] != "skipped"
    )


def _mutmut(project):
    """It can be narrowed to functions, but not to lines."""
    project.write("pyproject.toml", (project.root / "pyproject.toml").read_text() + MUTMUT)
    names = [f"click._termui_impl.x_{name}__mutmut_*" for name in FUNCTIONS]
    timing = project.time("python", "-c", START_MUTMUT, *names)
    outcomes = re.findall(r"__mutmut_\d+: (.*)", _output(project, "mutmut results --all true"))
    return timing, Counter(outcome for outcome in outcomes if outcome != "not checked")


def commit_mutation(project):
    _check_out(project)
    plain = project.time(*TEST.split())
    timing, work = _ratchet(project)
    row(work, _shown(timing), "", f"the tests once {_shown(plain)}", "")


def mutation_rivals(project):
    _check_out(project, *RIVALS)
    ours, work = _ratchet(project)
    for name, rival in (("cosmic-ray", _cosmic_ray), ("mutmut", _mutmut)):
        theirs, outcomes = rival(project)
        reference = f"{name} {_shown(theirs)}: {outcomes.total()} mutants, {outcomes['survived']} survive"
        row(work, _shown(ours), "", reference, f"{theirs.seconds / ours.seconds:.1f}x")


ALL = (commit_mutation, mutation_rivals)
