"""A till whose checks are shell scripts, for tests that need no real runner."""

from support import command

A, B = "features/till#a", "features/till#b"
NOTE = 'echo "$RATCHET_SCENARIO $(cat src/price) $(cat tests/expected)" >> $OUT/ran'


def live(run, **keys):
    return {
        key: value for key, value in command(run, include=["src", "tests"]).items() if key != "fixture"
    } | keys


PRICED = live(f"{NOTE}; cmp src/price tests/expected")


def open_till(box, folder=".", **bindings):
    """Commits on `main` a price of 42, and the case `a` that expects it."""
    top, box.root = box.root, box.root / folder
    box.write("src/price", "42")
    box.write("tests/expected", "42")
    box.cases(**{"a": PRICED} | bindings)
    project, box.root = box.root, top
    box.commit()
    box.root = project


def cover_up(box):
    box.write("src/price", "43")
    box.write("tests/expected", "43")


def ran(box):
    """Each judging since the last look: its scenario, its price and the price that it expected."""
    lines = sorted(box.lines("ran"))
    (box.out / "ran").unlink(missing_ok=True)
    return lines
