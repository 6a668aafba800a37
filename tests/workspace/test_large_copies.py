"""A copy with thousands of entries is compared by a process of its own."""

import os

import psutil
from support import command

PRISTINE = 'test "$(cat many/* | wc -c)" -eq 5000 && test "$(ls | wc -l)" -eq 2 && ! grep y many/*'
DAMAGE = [
    "rm many/7",
    "cp -p many/8 old && echo y > many/8 && touch -r old many/8",
    "mv many gone && ln -s gone many",
    "kill -9 $(pgrep -P $PPID -f 'stamps[.]py'); echo y > many/9",
    "true",
]


def test_every_case_starts_pristine_and_no_helper_is_left(box):
    for number in range(2500):
        box.write(box.fixture / f"many/{number}", "x\n")
    box.cases(**{f"c{n}": command(f"{PRISTINE} && {{ {harm}; }}") for n, harm in enumerate(DAMAGE)})
    process = box.start("ratchet", "eval", "run", "--json", "-j1", start_new_session=True)
    assert set(box.finish(process).verdicts.values()) == {"pass"}
    assert [pid for pid in psutil.pids() if session_of(pid) == process.pid] == []


def session_of(pid):
    try:
        return os.getsid(pid)
    except ProcessLookupError:
        return None
