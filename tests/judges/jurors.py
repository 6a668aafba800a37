"""Stand-in jurors: shell commands that answer the scenario of `support.scenario`."""

import json
import shlex

from support import by_model

CLAUSE = "it prints a receipt"


def answer(verdict="yes", evidence="price.txt:1 says 42"):
    return json.dumps([{"clause": CLAUSE, "evidence": evidence, "verdict": verdict}])


def printing(text):
    return f"printf '%s\\n' {shlex.quote(text if isinstance(text, str) else json.dumps(text))}"


YES, NO = printing(answer()), printing(answer("no", "no receipt"))
COUNT = 'echo "$RATCHET_SCENARIO" >> $OUT/calls'


def juror(script):
    """An agent that notes each call in $OUT/calls."""
    return {"command": f"{COUNT}; {script}"}


def judged_by(script, **keys):
    return by_model(agent=juror(script), **keys)


def panel(*scripts, **keys):
    return by_model(jury={"panel": {"families": [juror(script) for script in scripts]}} | keys)


def calls(box):
    """The cases that were asked about since the last look, once for each call."""
    asked = sorted(box.lines("calls"))
    (box.out / "calls").unlink(missing_ok=True)
    return asked


def everything_stored(box):
    files = (box.root / ".ratchet/evals/runs").rglob("*")
    return "".join(file.read_text() for file in files if file.is_file())
