"""A file that is meant for ratchet is never passed over in silence."""

import pytest
from support import command, scenario

MANIFEST = "invariants:\n- {id: a, kind: deterministic, active: true, check: {run: 'true'}}\n"
CONFIG, FEATURE = "eval:\n  jobs: 1\n", f"Feature: Desk\n{scenario('b')}"
SPEC = {"features/till#a": command("false")}
RUNNER = "runners:\n  unit:\n    type: pytest\n"
TO_MANIFEST, TO_CONFIG = "Move it to .ratchet/evals/invariants.yaml.", "Move it to .ratchet/config.yaml."
MISPLACED = {
    "invariants.yaml": (MANIFEST, TO_MANIFEST),
    ".ratchet/invariants.yml": (MANIFEST, TO_MANIFEST),
    ".ratchet/eval/invariants.yaml": (MANIFEST, TO_MANIFEST),
    ".ratchet/evals/Invariant.YAML": (MANIFEST, TO_MANIFEST),
    ".ratchet/evals/invariants.yaml.txt": ("\ufeff" + MANIFEST, TO_MANIFEST),
    ".ratchet/evals/config.yaml": (CONFIG, TO_CONFIG),
    ".ratchet/Config.yaml": (CONFIG, TO_CONFIG),
    ".ratchet/config.json": ({"eval": {}}, TO_CONFIG),
    ".ratchet/config.yaml": (MANIFEST, TO_MANIFEST),
    ".ratchet/config.yml": ("Eval: {}", "Write it as `eval`."),
    ".ratchet/features/desk.feature.txt": ("", "Rename it to desk.feature."),
    ".ratchet/features/desk.TXT": (FEATURE, "Rename it to desk.feature."),
    ".ratchet/evals/specs/more.yml.txt": (SPEC, "Rename it to more.yml."),
    ".ratchet/evals/specs/more.txt": (SPEC, "Rename it to more.yaml."),
    ".ratchet/evals/specs/unit.txt": (RUNNER, "Rename it to unit.yaml."),
    ".ratchet/evals/unit.yaml": (RUNNER, "Move it to .ratchet/evals/specs/."),
    ".ratchet/specs/more.yml": (SPEC, "Move it to .ratchet/evals/specs/."),
    ".ratchet/evals/manifest.yaml": (MANIFEST, TO_MANIFEST),
    ".ratchet/evals/invariants/lint.yaml": (MANIFEST, TO_MANIFEST),
}


@pytest.mark.parametrize("path", MISPLACED)
def test_run_and_check_name_the_file_and_the_fix(box, path):
    content, advice = MISPLACED[path]
    box.cases(a=command("true"))
    box.write(path, content)
    run, (fault,) = box.run(), box.eval("check", "--json").json["faults"]
    assert (fault.partition(":")[0], fault[-len(advice) :]) == (path, advice)
    assert (run.status != 0, fault in run.output) == (True, True)


def test_other_files_with_such_names_are_left_alone(box):
    box.cases(a=command("true"))
    box.write("config.yaml", CONFIG)
    box.write("invariants.yaml", "loops: []")
    box.write(".ratchet/other/config.yaml", "colour: red")
    box.write(".ratchet/evals/fixtures/shop/config.yaml", CONFIG)
    box.write(".ratchet/features/notes.txt", "Ideas for later")
    box.write(".ratchet/evals/specs/README.txt", "Bindings live here")
    (box.root / ".ratchet/evals/invariants.yaml").symlink_to(box.write(".ratchet/invariants.yaml", MANIFEST))
    assert (box.run().status, box.eval("check").status) == (0, 0)
