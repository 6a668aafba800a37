"""Real projects from PyPI under their own runners and under ratchet, after an edit to one source file."""

import itertools
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from typing import NamedTuple

from rig import DOIT, RUN, row, seconds

TOOLS = ("pytest==9.2.0", "pytest-xdist==3.9.0")
OWN_MEMORY = """\
import resource, sys
from ratchet_tasks.cli.main import main
assert main() == 0
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 10 ** (6 if sys.platform == "darwin" else 3))
"""


class Suite(NamedTuple):
    """A source package, its runner, what its tests import, and a file to edit before each command."""

    name: str
    version: str
    runner: str
    needs: tuple[str, ...]
    source: str


CLICK = Suite("click", "8.5.1", "pytest", TOOLS, "src/click/core.py")
MORE_ITERTOOLS = Suite("more-itertools", "11.2.1", "pytest", TOOLS, "more_itertools/more.py")
PACKAGING = Suite(
    "packaging", "26.4", "pytest", (*TOOLS, "hypothesis", "pretend", "tomli_w"), "src/packaging/version.py"
)
PYTHON_DOCX = Suite("python-docx", "1.2.0", "behave", ("behave==1.3.3",), "src/docx/document.py")


def adopt(project, suite):
    """Unpack the suite as a repository, and install it as editable in an active environment."""
    base, root = project.root.parent, project.root
    subprocess.run([sys.executable, "-m", "venv", base / "venv"], check=True)
    project.env["PATH"] = os.pathsep.join([str(base / "venv/bin"), project.env["PATH"]])
    project.env["VIRTUAL_ENV"] = str(base / "venv")
    release = f"{suite.name}=={suite.version}"
    project.time(
        "pip", "download", "--no-deps", "--no-binary", suite.name, "--dest", base / "source", release
    )
    with tarfile.open(next((base / "source").iterdir())) as archive:
        archive.extractall(base / "unpacked", filter="data")
    shutil.copytree(next((base / "unpacked").iterdir()), root, dirs_exist_ok=True)
    project.time("pip", "install", "--editable", ".", *suite.needs)
    project.write(".ratchet/evals/specs/tests.yaml", {"runners": {"unit": {"type": suite.runner}}})
    project.write(".gitignore", "__pycache__/\n*.egg-info/\n.hypothesis/\n_scratch/\n")
    project.commit()


def editor(project, names):
    """A function that gives each of these files another last line whenever it is called."""
    originals, numbers = {name: Path(project.root, name).read_text() for name in names}, itertools.count()
    return lambda: [project.write(name, f"{text}# {next(numbers)}\n") for name, text in originals.items()]


def measure(project, suite, rounds):
    adopt(project, suite)
    edit = editor(project, [suite.source])
    plain = ("python", "-m", suite.runner)
    references = [plain, (*plain, "-n", "2")] if suite.runner == "pytest" else [plain]
    project.time(*plain)
    project.time(*RUN)
    project.time(sys.executable, "-c", OWN_MEMORY, *RUN[1:])
    peak = int((project.root.parent / "last.log").read_text().split()[-1])
    default, doit, alone, *own = project.compare(
        RUN, DOIT, (*RUN, "-j", "1"), *references, rounds=rounds, before=edit
    )
    label = f"{suite.name} {suite.version}"
    described = "; ".join(
        f"{seconds(time)} `{' '.join(argv[2:])}`" for time, argv in zip(own, references, strict=True)
    )
    row(label, seconds(default), seconds(doit), described, f"{min(own) / default:.2f}x as fast")
    row(f"{label}, `-j 1`", seconds(alone), "", seconds(own[0]), f"{alone - own[0]:+.2f} s")
    report = project.time("ratchet", "eval", "report", "--run", "latest")
    row(f"{label}, `report`", seconds(report.seconds), "", "", f"a run takes {peak} MB in ratchet's process")


def click(project):
    measure(project, CLICK, rounds=5)


def click_base(project):
    """With --baseline-ref and the base in the cache: when only the code changed, and when a test did too."""
    adopt(project, CLICK)
    plain, with_ref = ("python", "-m", "pytest"), (*RUN, "--baseline-ref", "HEAD")
    for argv in (plain, RUN, RUN):
        project.time(*argv)
    for label, names, reference in (
        ("no check changed", [CLICK.source], RUN),
        ("a test file changed", [CLICK.source, "tests/test_options.py"], plain),
    ):
        edit = editor(project, names)
        for flags in ((), ("--frozen",)):
            # --frozen doesn't split the suite, so the run that it is compared with must not either.
            other = (*RUN, "-j", "1") if flags and reference == RUN else reference
            edit()
            project.time(*with_ref, *flags)
            ours, theirs = project.compare((*with_ref, *flags), other, before=edit)
            described = f"{seconds(theirs)} `{' '.join(other[2:])}`"
            row(
                f"click, {' '.join([label, *flags])}",
                seconds(ours),
                "",
                described,
                f"{ours / theirs:.2f}x the time",
            )


def python_docx(project):
    measure(project, PYTHON_DOCX, rounds=5)


def more_itertools(project):
    measure(project, MORE_ITERTOOLS, rounds=3)


def packaging(project):
    measure(project, PACKAGING, rounds=3)


ALL = (click, click_base, python_docx, more_itertools, packaging)
