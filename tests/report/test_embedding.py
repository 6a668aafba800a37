import os

import pytest

from ratchet_tasks.report import chart, html
from ratchet_tasks.system.files import MIB

OUTSIDE = "Left out: it is no plain file among a run&#39;s artifacts."


def page(box, stories, outcomes, baseline=None):
    return html.render(stories.report(stories.run(outcomes), baseline), box.root, [])


@pytest.mark.parametrize(
    "path",
    [
        "private.png",
        "{root}/private.png",
        "{files}/../../../../../private.png",
        "{files}/link.png",
        "{files}/folder/private.png",
        "{files}/pipe.png",
        ".ratchet/evals/runs-other/x/artifacts/private.png",
    ],
)
def test_only_plain_files_among_the_artifacts_are_read(box, stories, path):
    private = box.write("private.png", "not for the page")
    box.write(".ratchet/evals/runs-other/x/artifacts/private.png", "not for the page")
    files = box.root / stories.artifacts
    files.mkdir(parents=True)
    (files / "link.png").symlink_to(private)
    (files / "folder").symlink_to(box.root)
    os.mkfifo(files / "pipe.png")
    path = path.format(root=box.root, files=stories.artifacts)
    text = page(
        box, stories, {"a": stories.checked(False, logs={"stdout": path}, artifacts={"screenshot": path})}
    )
    assert (text.count(OUTSIDE), "not for the page" in text, "<img" in text) == (2, False, False)


def test_a_linked_runs_folder_opens_nothing_else(box, stories):
    box.write("home/keys/private", "not for the page")
    (box.root / ".ratchet/evals/runs").symlink_to(box.root / "home")
    outcome = stories.checked(False, logs={"stdout": ".ratchet/evals/runs/keys/private"})
    assert OUTSIDE in page(box, stories, {"a": outcome})


@pytest.mark.parametrize("name", ["pruned.log", "nul\0.log"])
def test_a_file_that_cannot_be_read_is_named(box, stories, name):
    outcome = stories.checked(False, logs={"stdout": f"{stories.artifacts}/{name}"})
    assert "Left out: it can&#39;t be read." in page(box, stories, {"a": outcome})


def test_a_long_log_keeps_its_end(box, stories):
    box.write(path := f"{stories.artifacts}/out.log", b"prologue" + b"." * 70_000 + b"\xffclosing")
    text = page(box, stories, {"a": stories.checked(False, logs={"stdout": path})})
    assert ("prologue" in text, "\ufffdclosing" in text) == (False, True)
    assert "The last 64 KiB of 70,016 bytes." in text


@pytest.mark.parametrize(
    ("name", "size", "why"),
    [("a.png", 2 * MIB + 1, "it is larger than 2 MiB"), ("a.svg", 1, "it is no PNG, JPEG or WebP")],
)
def test_an_unfit_screenshot_is_left_out(box, stories, name, size, why):
    box.write(path := f"{stories.artifacts}/{name}", bytes(size))
    assert f"Left out: {why}." in page(
        box, stories, {"a": stories.checked(False, artifacts={"screenshot": path})}
    )


def test_the_budget_goes_to_regressions_first(box, stories):
    box.write(path := f"{stories.artifacts}/shot.png", bytes(2 * MIB))
    outcomes = dict.fromkeys("abcdefghz", stories.checked(False, artifacts={"screenshot": path}))
    text = page(box, stories, outcomes, stories.run({"z": stories.checked(True)}))
    entries = text.split('<details class="item"')[1:]
    assert ["<img" in entry for entry in entries] == [True] * 8 + [False]
    assert "features/till#z" in entries[0]
    assert "16 MiB for such files are spent" in entries[-1]


def test_text_from_users_adds_no_element_or_attribute(box, stories):
    hostile = "\"'></pre></title><script>x()</script>{{ 7 * 7 }}\x00\ud800"
    pages = [html.render(stories.saying(text), box.root, []) for text in (hostile, "it's")]
    counts = [[text.encode().count(sign) for sign in (b"<", b">", b'"', b"'", b"\0")] for text in pages]
    assert counts[0] == counts[1]
    assert "&lt;script&gt;x()&lt;/script&gt;{{ 7 * 7 }}" in pages[0]


def test_one_failure_among_many_shows_in_the_chart(stories):
    passes = {f"c{n}": stories.checked(True) for n in range(999)}
    runs = [stories.run(passes | {"z": stories.checked(False)}), stories.run({})]
    bars = chart.bars(map(stories.report, runs))
    assert [(bar.status, bar.segments) for bar in bars] == [
        ("incomplete", []),
        ("fail", [("pass", 9.1, 54.9), ("fail", 6.1, 3)]),
    ]
