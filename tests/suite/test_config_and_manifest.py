import pytest
from support import command

from ratchet_tasks.suite.config import Config, load_config
from ratchet_tasks.suite.manifest import load_manifest
from ratchet_tasks.suite.project import Project
from ratchet_tasks.system.errors import Refusal

CONFIG, MANIFEST = ".ratchet/config.yaml", ".ratchet/evals/invariants.yaml"
COUNT = "- {id: count, kind: monotonic, active: true, measure: pass-count}\n"


def refusal(box, load, file, text):
    box.write(file, text)
    with pytest.raises(Refusal) as caught:
        load(Project(box.root))
    return str(caught.value).replace(f"{file}:", "")


@pytest.mark.parametrize("text", ["", "# later\n", "eval:\n", "other: !tool {any: [thing]}\neval: {}\n"])
def test_a_config_without_settings_gives_the_defaults(box, text):
    box.write(CONFIG, text)
    assert load_config(Project(box.root)) == Config(agent_jobs=8, timeout_ms=600_000)


def test_settings_are_read_from_either_ending(box):
    box.write(
        ".ratchet/config.yml", "eval:\n  gate: {llm-judge: no}\n  skip: [2027]\n  jobs: 010\n  x-a: b\n"
    )
    assert load_config(Project(box.root)) == Config(gate={"llm-judge": False}, skip=["2027"], jobs=10)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- eval\n", "1: must be a mapping, with ratchet's settings under `eval:`."),
        ("eval: {}\neval: {}\n", "2: `eval` is given twice. Join the two."),
        ("eval:\n  timeout_ms: 5\n", "2: unknown key 'timeout_ms' in `eval`. Did you mean 'timeoutMs'?"),
        (
            "eval:\n  gate: {llm: false}\n",
            "2: unknown key 'llm' in `gate`. The keys are: deterministic, invariants, llm-judge, regression.",
        ),
        ("eval:\n  gate: {regression: }\n", "2: `regression` must be true or false."),
        ("eval:\n  judge: none\n", "2: `judge` is one of auto, deterministic, llm-judge, not 'none'."),
        (
            "eval:\n  jobs: 0\n  skip: a\n",
            "2: `jobs` must be a whole number from 1 to 1024.\n3: `skip` must be a list, such as [a, b].",
        ),
    ],
)
def test_a_bad_config_names_the_line_and_the_fix(box, text, message):
    assert refusal(box, load_config, CONFIG, text) == message


def test_two_configs_are_refused(box):
    box.write(".ratchet/config.yml", "")
    assert refusal(box, load_config, CONFIG, "") == f"{CONFIG} and .ratchet/config.yml both exist. Keep one."


def test_a_bad_config_stops_a_run_before_anything_is_judged(box):
    box.cases(a=command("touch $OUT/ran"))
    box.write(CONFIG, "eval:\n  jobz: 1\n")
    assert box.run().refusal == f"{CONFIG}:2: unknown key 'jobz' in `eval`. Did you mean 'jobs'?"
    assert (box.run_files(), list(box.out.iterdir())) == ([], [])


@pytest.mark.parametrize("text", ["", "# later\n", "invariants:\n", "invariants: []\n"])
def test_an_empty_manifest_is_an_empty_list(box, text):
    box.write(MANIFEST, text)
    assert load_manifest(Project(box.root)).invariants == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (COUNT, "1: the manifest must be a mapping, with keys from: invariants."),
        (f"invariant:\n{COUNT}", "1: unknown key 'invariant' in the manifest. Did you mean 'invariants'?"),
        (f"invariants:\n{COUNT}{COUNT}", "3: the id 'count' is used twice. Rename one."),
        (
            "invariants:\n" + COUNT.replace("active: true, ", ""),
            "2: `active` is missing from `invariants`. Add it.",
        ),
        (
            "invariants:\n- {id: a, active: false, kind: golden}",
            "2: `kind` is one of deterministic, snapshot, monotonic, mutation, not 'golden'.",
        ),
        (
            "invariants:\n- {id: a, active: true, kind: mutation, test: a, budget: 0, threshold: 1}",
            "2: `budget` must be a whole number from 1 to 1000.",
        ),
        (
            "invariants:\n- {id: a, active: true, kind: mutation, "
            "build: '! a; b', test: a, budget: 1, threshold: 1}",
            "2: bash goes on when `! a` fails, since it is not the last command. Add `|| exit 1` to it.",
        ),
    ],
)
def test_a_bad_manifest_names_the_line_and_the_fix(box, text, message):
    assert refusal(box, load_manifest, MANIFEST, text) == message
