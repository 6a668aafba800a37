import itertools
import json
import random
import shutil
import signal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import Sandbox, command, wait_for

from ratchet_tasks.verdict.partition import partition

ONCE = {"id": "once", "kind": "deterministic", "active": True, "check": {"run": "echo x >> $OUT/gate"}}


def named(groups):
    return [[(seconds, f"{g}/{n}") for n, seconds in enumerate(group)] for g, group in enumerate(groups)]


def slowest(groups, shards):
    placed, loads = partition(named(groups), shards), [0] * shards
    for seconds, name in itertools.chain(*named(groups)):
        loads[placed[name]] += seconds
    return max(loads)


def best_split(durations, shards):
    splits = {(0,) * shards}
    for seconds in durations:
        splits = {tuple(sorted((*s[:i], s[i] + seconds, *s[i + 1 :]))) for s in splits for i in range(shards)}
    return min(map(max, splits))


suites = st.lists(st.lists(st.integers(1, 40), min_size=1, max_size=4), min_size=1, max_size=3)


@given(suites, st.integers(1, 4))
def test_the_slowest_shard_is_within_15_percent_of_the_best_split(groups, shards):
    assert slowest(groups, shards) <= 1.15 * best_split(itertools.chain(*groups), shards)


@given(suites, st.integers(1, 9))
def test_the_order_of_cases_does_not_matter(groups, shards):
    backwards = [group[::-1] for group in named(groups)[::-1]]
    assert partition(backwards, shards) == partition(named(groups), shards)


def test_a_long_case_beside_large_groups_is_balanced():
    assert slowest([[1] * 10, [1] * 10, [9]], 2) == 15


def test_a_large_uneven_suite_is_balanced_and_splits_few_setups():
    rng = random.Random(1)
    groups = [[rng.choice([0.1, 0.1, 0.5, 2, 30]) for _ in range(rng.randint(1, 200))] for _ in range(40)]
    assert slowest(groups, 8) <= 1.04 * sum(map(sum, groups)) / 8
    setups_run = {(name.partition("/")[0], shard) for name, shard in partition(named(groups), 8).items()}
    assert len(setups_run) <= 40 + 8


def shard(box, part, *flags):
    box.run("--shard", part, *flags)
    return str(box.run_files()[-1])


def slugs(box, part):
    return sorted(box.run("--shard", part).verdicts)


def test_cases_of_one_setup_stay_together(box):
    box.cases(**{f"c{n}": command("true", setup=f"touch {n % 2}") for n in range(6)})
    assert sorted([slugs(box, "1/2"), slugs(box, "2/2")]) == [["c0", "c2", "c4"], ["c1", "c3", "c5"]]


def test_the_committed_durations_split_every_clone_alike(box, tmp_path):
    box.cases(**dict.fromkeys("abcd", command("true")))
    box.promote()
    file = box.root / ".ratchet/evals/baseline-cases.json"
    baseline = json.loads(file.read_text())
    for case in baseline["cases"]:
        case["seconds"] = 3 if case["id"].endswith("#b") else 1
    file.write_text(json.dumps(baseline))
    box.commit()
    clone = Sandbox(tmp_path / "elsewhere")
    shutil.rmtree(clone.root)
    box.git("clone", "--quiet", ".", str(clone.root))
    box.env["PYTHONHASHSEED"], clone.env["PYTHONHASHSEED"] = "1", "2"
    assert (slugs(box, "1/2"), slugs(clone, "2/2")) == (["b"], ["a", "c", "d"])
    assert box.eval("merge", str(box.run_files()[-1]), str(clone.run_files()[-1])).status == 0


def test_promoting_again_keeps_durations_that_barely_moved(box):
    box.cases(a=command("true"), b=command("true"))
    lines = []
    for milliseconds in ((1000, 40), (1300, 160)):
        box.run()
        run = box.stored_run()
        for outcome, took in zip(run["verdicts"].values(), milliseconds, strict=True):
            outcome["durationMs"] = took
        box.run_files()[-1].write_text(json.dumps(run))
        box.eval("baseline", "latest")
        text = (box.root / ".ratchet/evals/baseline-cases.json").read_text()
        lines.append([line for line in text.splitlines() if "features/till#" in line])
    assert lines[0] == lines[1]
    assert [json.loads(line.rstrip(","))["seconds"] for line in lines[0]] == [1, 0.05]


def test_a_shard_is_partial_runs_no_invariant_and_cannot_be_promoted(box):
    box.cases(a=command("true"), b=command("true"))
    box.manifest(ONCE)
    called = box.eval("run", "--shard", "1/2")
    assert (called.status, "partial" in called.stdout.lower(), box.lines("gate")) == (0, True, [])
    assert "is a shard" in box.eval("baseline", "latest", "--force").refusal


def test_empty_shards_pass_and_the_rule_on_empty_runs_applies_to_the_merge(box):
    box.cases(a=None)
    assert [box.run("--shard", part).status for part in ("1/2", "2/2")] == [0, 0]
    merged = box.eval("merge", *map(str, box.run_files()), "--json")
    assert (merged.status, merged.errors.startswith("run: No case was judged")) == (3, True)


@pytest.mark.parametrize("part", ["0/2", "3/2", "two"])
def test_a_malformed_shard_is_refused(box, part):
    box.cases(a=command("true"))
    assert box.run("--shard", part).refusal == f"--shard: '{part}' is not I/N with I from 1 to N, as in 2/8."


def test_merge_makes_one_run_with_its_artifacts_gates_and_reports(box):
    setup = "echo built for $PART; touch built"
    box.cases(a=command("true", setup=setup), b=command("echo till; test ! -e $OUT/broken", setup=setup))
    box.manifest(ONCE)
    box.promote()
    (box.out / "broken").touch()
    downloads = box.out / "downloads"
    for part in "12":
        box.env["PART"] = part
        shutil.rmtree(box.root / ".ratchet/evals/runs")
        shard(box, f"{part}/2")
        shutil.copytree(box.root / ".ratchet/evals/runs", downloads / part)
    shutil.rmtree(box.root / ".ratchet/evals/runs")

    files = sorted(map(str, downloads.glob("*/*.json")), reverse=True)
    merged = box.eval("merge", *files, "--json", "--junit", "report.xml")
    shutil.rmtree(downloads)
    run = box.stored_run()
    assert (merged.status, merged.verdicts) == (1, {"a": "pass", "b": "fail"})
    assert (merged.json["regressions"], box.lines("gate")) == (["features/till#b"], ["x", "x"])
    logs = [run["verdicts"]["features/till#b"], *run["setups"]]
    texts = [(box.root / each["logs"]["stdout"]).read_text() for each in logs]
    assert texts == ["till\n", "built for 1\n", "built for 2\n"]
    assert "<failure" in (box.root / "report.xml").read_text()
    assert box.report().json["cases"] == merged.json["cases"]
    assert box.eval("baseline", "latest", "--force").status == 0


def test_merge_warns_of_logs_that_were_left_behind(box):
    box.cases(a=command("echo till; false"))
    copy = shutil.copy(shard(box, "1/1"), box.out / "one.json")
    folder = box.stored_run()["runId"]
    warnings = box.eval("merge", copy, "--json").json["warnings"]
    assert warnings == [f"The logs of one.json are missing. Keep {folder}/ beside it."]


def test_an_interrupted_shard_makes_the_merge_incomplete(box):
    box.cases(a=command("touch $OUT/started; sleep 600"))
    process = box.start("ratchet", "eval", "run", "--shard", "1/1")
    wait_for((box.out / "started").exists)
    process.send_signal(signal.SIGKILL)
    box.finish(process)
    file = str(box.run_files()[0])
    merged = box.eval("merge", file, "--json")
    assert (merged.status, f"{file}: Shard 1/1 was interrupted." in merged.errors) == (3, True)


def test_a_missing_a_repeated_and_a_whole_run_are_refused_by_name(box):
    box.cases(a=command("true"))
    first, again = shard(box, "1/3"), shard(box, "1/3")
    box.run()
    whole = str(box.run_files()[-1])
    assert box.eval("merge", first).refusal.startswith("Missing shard 2/3, 3/3.")
    assert box.eval("merge", first, again).refusal.startswith(f"Shard 1/3 is repeated: {first}, {again}.")
    assert box.eval("merge", first, whole).refusal.startswith(f"{whole} is a whole run")
    assert box.eval("merge", first, "gone.json").refusal.startswith("gone.json")
    assert len(box.run_files()) == 3


@pytest.mark.parametrize(
    ("change", "flags", "trait"),
    [
        (None, ["2/3"], "numbers of shards (2 and 3)"),
        (
            None,
            ["2/2", "--only", "deterministic"],
            "gates (deterministic,llm-judge,invariants,regression and",
        ),
        (None, ["2/2", "--no-holdout"], "scopes"),
        (None, ["2/2", "--require-complete"], "flags"),
        (Sandbox.commit, ["2/2"], "commits (no commit and "),
        (lambda box: box.cases(a=command("true"), b=command("exit 0")), ["2/2"], "suites"),
        (lambda box: box.settings(timeoutMs=90_000), ["2/2"], "`eval:` settings"),
        (lambda box: box.manifest(ONCE), ["2/2"], "invariants"),
    ],
)
def test_shards_that_do_not_belong_together_are_refused_by_name(box, change, flags, trait):
    box.cases(a=command("true"), b=command("true"))
    first = shard(box, "1/2")
    if change:
        change(box)
    second = shard(box, *flags)
    assert box.eval("merge", first, second).refusal.startswith(
        f"{first} and {second} are shards of different {trait}"
    )


def test_merge_is_refused_on_another_checkout(box):
    box.cases(a=command("true"))
    judged = box.commit()
    file = shard(box, "1/1")
    box.manifest(ONCE)
    assert "other invariants" in box.eval("merge", file).refusal
    here = box.commit()
    assert box.eval("merge", file).refusal.startswith(
        f"{file} is of commit {judged[:12]}, and {here[:12]} is"
    )


def test_shards_of_a_suite_that_has_changed_since_are_refused(box):
    box.cases(a=command("true"), b=command("true"))
    for shard in ("1/2", "2/2"):
        box.run("--shard", shard)
    box.cases(a=command("true"), b=command("false"), c=command("false"))
    assert box.eval("merge", *box.run_files()).refusal.endswith("in features/till#b, features/till#c.")
