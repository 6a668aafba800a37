import os
import re

import pytest
from support import command
from verdict.builders import RUN_ID, case, run_of

from ratchet_tasks.store import documents

RUN_FILE = f".ratchet/evals/runs/{RUN_ID}.json"
POINTER, CASES = ".ratchet/evals/baseline.json", ".ratchet/evals/baseline-cases.json"
WHOLE = documents.encode(run_of(case("a"))).decode()
REMAKE = "Restore the file, or make a new run."
RESTORE = "Restore it from git, or promote a run with `ratchet eval baseline`."
RECORD = ("record", "--run", "latest", "--case", "features/till#a", "--verdict", "pass")


def nested(depth):
    return WHOLE.replace("{", '{"x-deep": ' + "[" * (depth - 1) + "]" * (depth - 1) + ",", 1)


BROKEN_RUNS = {
    "cut": (WHOLE[:200], f": Input data was truncated. {REMAKE}"),
    "conflict": (
        "{\n\n<<<<<<< HEAD\n",
        f":3: JSON is malformed: object keys must be strings (byte 3). {REMAKE}",
    ),
    "list": ("[]", f": Expected `object`, got `array`. {REMAKE}"),
    "verdict": (
        WHOLE.replace('"pass"', '"green"'),
        f": Invalid enum value 'green' - at `$.verdicts[...].verdict`. {REMAKE}",
    ),
    "no-id": (WHOLE.replace(RUN_ID, "../x"), f": '../x' is not a run id. {REMAKE}"),
    "other-id": (
        WHOLE.replace("00000b", "00000c"),
        ": holds run 20300102T030405006Z-00000c. Name the file after it.",
    ),
    "newer": ('{"formatVersion": 2}', ": has format version 2, newer than this ratchet. Upgrade ratchet."),
    "deep": (nested(1_000_000), f": nested deeper than the limit of 500 levels. {REMAKE}"),
}


@pytest.mark.parametrize("name", BROKEN_RUNS)
def test_a_broken_run_file_is_refused(box, name):
    content, message = BROKEN_RUNS[name]
    box.write(RUN_FILE, content)
    assert box.report().refusal == RUN_FILE + message


@pytest.mark.parametrize("words", [RECORD, ("baseline", "latest")], ids=["record", "baseline"])
def test_a_newer_run_is_neither_changed_nor_promoted(box, words):
    content = WHOLE.replace('"formatVersion": 1', '"formatVersion": 2')
    file = box.write(RUN_FILE, content)
    assert box.eval(*words).refusal == RUN_FILE + BROKEN_RUNS["newer"][1]
    assert (file.read_text(), (box.root / POINTER).exists()) == (content, False)


def test_a_run_file_that_is_not_utf_8_is_refused(box):
    box.write(RUN_FILE, WHOLE.encode().replace(b"because", b"caf\xe9"))
    assert re.fullmatch(rf"{RUN_FILE}: .*(utf|UTF)-8.* {REMAKE}", box.report().refusal)


def test_a_run_file_saved_on_windows_and_nested_to_the_limit_can_be_recorded(box):
    box.write(RUN_FILE, "\ufeff" + nested(500).replace("\n", "\r\n"))
    assert box.eval(*RECORD).status == 0
    assert box.report().cases["a"]["manual"]


def test_an_oversized_run_file_is_refused_unread(box):
    os.truncate(box.write(RUN_FILE, WHOLE), 2**30 + 1)
    capped = box.call("bash", "-c", "ulimit -v 500000; ratchet eval report latest")
    assert capped.refusal == f"{RUN_FILE}: larger than the limit of 1024 MiB."


def test_a_run_id_is_never_a_path(box):
    box.write(f".ratchet/evals/{RUN_ID}.json", WHOLE)
    box.write(RUN_FILE, WHOLE)
    assert box.eval("baseline", f"../{RUN_ID}").refusal == (
        f"Run '../{RUN_ID}' not found in .ratchet/evals/runs. `ratchet eval runs` lists them."
    )


def test_a_run_from_the_future_does_not_stay_the_latest(box):
    box.cases(a=command("false"))
    box.write(RUN_FILE.replace("2030", "2999"), WHOLE.replace("2030", "2999"))
    assert box.run().json["runId"].startswith("29990102T030405007Z-")
    assert box.report().status == 1


def test_a_run_file_named_after_no_real_time_is_refused(box):
    box.cases(a=command("true"))
    name = ".ratchet/evals/runs/29999999T000000000Z-00000b.json"
    box.write(name, WHOLE)
    assert box.run().refusal == f"{name}: its name holds no real time. Remove it."


POINTS = {"runId": RUN_ID}
BROKEN_BASELINES = {
    "conflict": (
        {POINTER: "<<<<<<< HEAD\n"},
        f"{POINTER}:1: JSON is malformed: invalid character (byte 0). {RESTORE}",
    ),
    "no-run": (
        {POINTER: POINTS},
        f"{POINTER} names run {RUN_ID}, which is neither in {CASES} nor stored. {RESTORE}",
    ),
    "no-pointer": ({CASES: {}}, f"{POINTER} is missing beside {CASES}. {RESTORE}"),
    "cut": ({POINTER: POINTS, CASES: '{"cases": ['}, f"{CASES}: Input data was truncated. {RESTORE}"),
    "deep": (
        {POINTER: POINTS, CASES: nested(1_000_000)},
        f"{CASES}: nested deeper than the limit of 500 levels. {RESTORE}",
    ),
    "newer": ({POINTER: POINTS, CASES: {"formatVersion": 2}}, CASES + BROKEN_RUNS["newer"][1]),
}


@pytest.mark.parametrize("name", BROKEN_BASELINES)
def test_a_broken_baseline_is_an_error(box, name):
    files, message = BROKEN_BASELINES[name]
    box.cases(a=command("true"))
    for path, content in files.items():
        box.write(path, content)
    run = box.run()
    assert (run.status, run.verdicts) == (3, {"a": "pass"})
    assert run.errors == f"baseline: The baseline can't be read: {message}"


def test_an_oversized_baseline_is_an_error(box):
    box.write(RUN_FILE, WHOLE)
    box.write(POINTER, POINTS)
    os.truncate(box.write(CASES, ""), 2**30 + 1)
    assert box.report().errors == (
        f"baseline: The baseline can't be read: {CASES}: larger than the limit of 1024 MiB."
    )
