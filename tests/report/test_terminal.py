import os
import pty
import re
import select
from contextlib import contextmanager

import pytest
from support import command

COLOURED = re.compile(r"\x1b\[([\d;]+)m(.*?)\x1b\[0m")


@contextmanager
def terminal(box, *arguments):
    """Yields a function that reads the screen's bytes until they hold some text, or else to the end."""
    ours, theirs = pty.openpty()
    process = box.start("ratchet", "eval", *arguments, stdout=theirs, stderr=theirs)
    os.close(theirs)
    seen = bytearray()

    def read(until=None):
        while not (until and until.encode() in seen):
            assert select.select([ours], [], [], 60)[0], seen
            try:
                data = os.read(ours, 65536)
            except OSError:
                data = b""
            if not data:
                break
            seen.extend(data)
        return seen.decode().replace("\r\n", "\n")

    try:
        yield read
    finally:
        process.terminate()
        process.wait(60)
        os.close(ours)


def test_colour_adds_nothing_but_colour(eventful):
    with terminal(eventful, "report", "--run", "latest") as read:
        screen = read()
    assert COLOURED.sub(r"\2", screen) == eventful.printed.stdout
    styles = {line: style for style, line in COLOURED.findall(screen)}
    assert styles["FAIL features/till#broken"] == "1;31"
    assert styles["FAIL features/till#known [known failure]"] == "1"
    assert styles["ERROR specs/x.yaml"] == "1;33"
    assert styles["warning: A binding matches no case."] == "2"


@pytest.mark.parametrize(
    ("env", "last"),
    [
        ({"NO_COLOR": "1"}, "PASS  {}"),
        ({"TERM": "dumb"}, "PASS  {}"),
        ({"NO_COLOR": ""}, "\x1b[1;32mPASS  {}\x1b[0m"),
    ],
)
def test_the_environment_turns_colour_off(box, stories, env, last):
    run = stories.run({"a": stories.checked(True)})
    stories.store(box, run)
    box.env |= env
    with terminal(box, "report", "--run", "latest") as read:
        assert read().splitlines()[-1] == last.format(run["runId"])


def test_progress_is_one_line_that_never_wraps_and_is_wiped(box):
    box.cases(a=command("false"), waiting=command("until [ -e $OUT/go ]; do sleep 0.05; done"))
    with terminal(box, "run", "-j", "1") as read:
        read("[1/2, 1 failed] features/till#wait")
        (box.out / "go").touch()
        *frames, report = read().split("\r\x1b[K")
    unwrapped = re.compile(r"\x1b\[\?7l[^\x1b]*\x1b\[\?7h")
    assert all(map(unwrapped.fullmatch, frames[1:]))
    assert "\n" not in "".join(frames)
    assert report.startswith("\x1b[1;31mFAIL features/till#a\x1b[0m\n")
