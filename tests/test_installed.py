"""The distribution as users get it, on this repository's own suite."""

import os
import shutil
import sys

import pytest
from support import TOOLS, require

BROKEN_LINE = ("share + (place < left_over)", "share")


@pytest.fixture
def clone(box):
    """The repository's files as they stand, committed in a new one, less the runner of these tests."""
    shutil.rmtree(box.root)
    checkout = TOOLS.parent
    require((checkout / ".ratchet").is_dir(), "the checkout, which `./dev test` points to")
    listed = box.call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=checkout)
    for name in filter(None, listed.stdout.split("\0")):
        if (checkout / name).is_file():
            box.write(name, (checkout / name).read_bytes())
    (box.root / ".ratchet/evals/specs/tests.yaml").unlink()
    box.commit()
    return box


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_runs_the_suite(clone, origin):
    venv, source = clone.out / "venv", f"git+{clone.root.as_uri()}"
    # pip may need this machine's own settings to reach its index.
    pip = ("env", f"HOME={os.path.expanduser('~')}", sys.executable, "-m", "pip", "--quiet")
    if origin == "wheel":
        assert clone.call(*pip, "wheel", "--no-deps", "--wheel-dir", clone.out, ".", timeout=600).status == 0
        (source,) = clone.out.glob("ratchet_eval-*.whl")
    assert clone.call(sys.executable, "-m", "venv", "--without-pip", venv).status == 0
    installed = clone.call(
        *pip, "--python", venv / "bin/python", "install", "--no-compile", source, timeout=600
    )
    assert installed.status == 0, installed.output
    shutil.rmtree(clone.root / "ratchet_tasks")

    ran = clone.call(
        venv / "bin/ratchet", "eval", "run", "--frozen", "--json", "--html", clone.out / "run.html"
    )
    assert (ran.status, ran.json["scorecard"]["pass"]) == (0, 12)
    assert clone.call(venv / "bin/doit", "eval").status == 0
    refusal = clone.call(venv / "bin/ratchet", "eval", "run", "--scheduler", "tcp://127.0.0.1:1").refusal
    assert "`dask` extra" in refusal


def test_a_broken_line_gives_one_regression(clone):
    assert clone.run("--frozen").status == 0
    assert clone.git("status", "--porcelain") == ""
    money = clone.root / ".ratchet/evals/fixtures/tally/src/tally/money.py"
    money.write_text(money.read_text().replace(*BROKEN_LINE))
    assert clone.run().json["regressions"] == ["features/tally/balances#no-cent-is-lost-in-an-uneven-split"]
