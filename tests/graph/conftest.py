import tempfile
from pathlib import Path

import pytest
from support import command


@pytest.fixture
def shop(box):
    """Two cases on one setup. `refund` fails until $OUT/mended exists. Each command notes itself."""
    setup = "echo setup >> $OUT/ran; touch built"
    box.cases(
        pay=command("echo pay >> $OUT/ran; test -e built", setup=setup),
        refund=command("echo refund >> $OUT/ran; test -e $OUT/mended", setup=setup),
    )
    box.settings(jobs=1)
    box.write("dodo.py", "from ratchet_tasks import DOIT_CONFIG, task_eval\n")
    return box


@pytest.fixture(autouse=True)
def short_temp(box):
    """From Python 3.14 on, doit's processes need a socket in TMPDIR, and pytest's folders are too deep."""
    with tempfile.TemporaryDirectory(prefix="doit-", dir="/tmp") as folder:
        box.temp, box.env["TMPDIR"] = Path(folder), folder
        yield
