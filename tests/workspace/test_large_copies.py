"""A copy with thousands of entries is repaired by a process of its own, beside the first."""

import os

import psutil
import pytest
from support import command

PRISTINE = 'test "$(cat many/* | wc -c)" -eq 5000 && test "$(ls | wc -l)" -eq 2 && ! grep y many/*'
DAMAGE = [
    "rm many/7",
    "cp -p many/8 old && echo y > many/8 && touch -r old many/8",
    "mv many gone && ln -s gone many",
    "echo y > many/9",
    "true",
]


@pytest.fixture(autouse=True)
def large_fixture(box):
    for number in range(2500):
        box.write(box.fixture / f"many/{number}", "x\n")


def test_a_copy_whose_process_was_killed_is_replaced(box):
    meet = "echo >> $OUT/here; until test $(wc -l < $OUT/here) -ge 2; do sleep 0.02; done"
    kill = "pgrep -P $PPID -f 'subprocess_[c]opy' | tee -a $OUT/killed | xargs kill -9; echo y > many/9"
    box.cases(
        a=command(f"{meet}; {kill}"), b=command(f"{meet}; {kill}"), c=command(PRISTINE), d=command(PRISTINE)
    )
    ran = box.run("-j2")
    assert (ran.status, list(box.temp.glob("ratchet-eval-*"))) == (0, [])
    assert box.lines("killed")


def test_every_case_starts_pristine_and_no_helper_is_left(box):
    box.cases(**{f"c{n}": command(f"{PRISTINE} && {{ {harm}; }}") for n, harm in enumerate(DAMAGE * 3)})
    process = box.start("ratchet", "eval", "run", "--json", "-j3", start_new_session=True)
    assert set(box.finish(process).verdicts.values()) == {"pass"}
    assert [pid for pid in psutil.pids() if session_of(pid) == process.pid] == []


def session_of(pid):
    try:
        return os.getsid(pid)
    except ProcessLookupError:
        return None
