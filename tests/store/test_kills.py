import pytest
from verdict.builders import BASELINE_ID, RUN_ID, case, run_of

from ratchet_tasks.store.baselines import load_baseline, promote
from ratchet_tasks.store.runs import Runs
from ratchet_tasks.suite.project import Project

CASES = [case(f"c{number}") for number in range(3000)]
RECORD = "record --run latest --case features/till#c0 --verdict pass"


@pytest.mark.parametrize("words", [RECORD, "baseline latest"], ids=["record", "baseline"])
def test_a_kill_in_mid_write_leaves_the_store_whole_and_unlocked(box, words):
    project = Project(box.root)
    runs = Runs(project)
    for run_id in (BASELINE_ID, RUN_ID):
        with runs.holding(run_id):
            runs.save(run_of(*CASES, run_id=run_id))
    promote(project, BASELINE_ID, force=False)
    writer = box.start("ratchet", "eval", *words.split())
    while writer.poll() is None and not any(project.evals.rglob(".*.tmp")):
        pass
    writer.kill()
    box.finish(writer)
    assert len(runs.load(RUN_ID).verdicts) == len(load_baseline(project).cases) == len(CASES)
    assert box.eval(*words.split()).status == 0
