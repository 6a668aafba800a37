"""Stored runs with fixed ids and times, so that what is rendered from them can be compared exactly."""

import json
import struct
import zlib

import msgspec
import pytest
from report import shop as shop_project
from support import Sandbox, by_model

from ratchet_tasks.verdict.baseline import condense
from ratchet_tasks.verdict.report import build_report
from ratchet_tasks.verdict.run import Run

BEFORE, NOW = "20300101T000000000Z-aaaaaa", "20300102T000000000Z-bbbbbb"


class Stories:
    artifacts = f".ratchet/evals/runs/{NOW}/artifacts"

    @staticmethod
    def checked(passed, evidence="fine", clause="exit-zero", **keys):
        word = "pass" if passed else "fail"
        clauses = [{"clause": clause, "pass": passed, "evidence": evidence}]
        reason = f"[{word}] {clause}: {evidence}"
        return {"verdict": word, "reason": reason, "source": "judged", "clauses": clauses} | keys

    @staticmethod
    def stated(verdict, reason, source="judged", **keys):
        return {"verdict": verdict, "reason": reason, "source": source} | keys

    @staticmethod
    def run(outcomes, run_id=NOW, **keys):
        """`outcomes` is by slug. The key `case` of an outcome amends the case's record."""
        cases = [
            {
                "id": f"features/till#{slug}",
                "feature": "Till",
                "scenario": slug.capitalize(),
                "source": "features/till.feature",
                "line": line,
                "steps": [{"keyword": "Then", "text": "it prints a receipt"}],
                "bindingKind": "deterministic",
                "scenarioHash": "s",
                "bindingHash": "b",
            }
            | outcome.get("case", {})
            for line, (slug, outcome) in enumerate(outcomes.items(), 1)
        ]
        return {
            "formatVersion": 1,
            "runId": run_id,
            "createdAt": "2030-01-02T00:00:00.000Z",
            "scope": {"kind": "store"},
            "cases": cases,
            "verdicts": {case["id"]: outcome for case, outcome in zip(cases, outcomes.values(), strict=True)},
        } | keys

    @staticmethod
    def report(run, baseline=None):
        reference = baseline and condense(msgspec.convert(baseline, Run))
        return build_report(msgspec.convert(run, Run), reference)

    @staticmethod
    def store(box, run, baseline=None):
        for stored in filter(None, [run, baseline]):
            box.write(f".ratchet/evals/runs/{stored['runId']}.json", json.dumps(stored))
        if baseline:
            box.write(".ratchet/evals/baseline.json", {"runId": baseline["runId"]})

    def saying(self, text):
        """A report that has `text` wherever a user or a program can put some."""
        case = {"id": f"features/{text}#a", "feature": text, "scenario": text, "source": text}
        case["steps"] = [{"keyword": text, "text": text}]
        outcomes = {
            "a": self.checked(False, text, text, case=case, logs={text: text}, artifacts={text: text}),
            "b": self.stated("unjudged", text),
            "c": self.stated("skipped", text),
        }
        invariant = {"id": text, "kind": "snapshot", "status": "fail", "measure": text, "evidence": text}
        gate = {"outcomes": [invariant], "failing": [text]}
        errors = [{"subject": text, "message": f"{text}."}]
        return self.report(
            self.run(outcomes, text, commit=text, invariantGate=gate, errors=errors, warnings=[text])
        )

    def eventful(self):
        """A run with one of everything, and its baseline."""
        good, bad, files = self.checked(True), self.checked(False, "exit 1"), self.artifacts
        votes = [
            {
                "pass": passed,
                "clauses": self.checked(passed, "line 3 says so", "it is polite")["clauses"],
                "agent": "claude",
                "model": "small",
                "usage": {"inputTokens": 1000, "outputTokens": 20, "costUsd": 0.01},
            }
            for passed in (False, True, False)
        ]
        votes[0]["transcript"] = f"{files}/vote-1.txt"
        model, no_quorum = {"bindingKind": "llm-judge"}, "The jury reached no verdict."
        captured = {"trace": f"{files}/trace.zip", "screenshot": f"{files}/screenshot.png"}
        outcomes = {
            "added": self.checked(
                False, "no button", "spec", artifacts=captured, case={"bindingKind": "web"}
            ),
            "broken": self.checked(False, "exit 1\nstdout:\ngot 41", logs={"stdout": f"{files}/stdout.log"}),
            "eased": good | {"case": {"bindingHash": "weaker"}, "durationMs": 1500},
            "known": bad,
            "mended": good,
            "moody": good | {"flaky": True, "error": "Flaky: it passed alone."},
            "parked": self.stated("skipped", "Tagged @skip."),
            "reused": good | {"reusedFrom": BEFORE},
            "rude": self.checked(False, "line 3 says so", "it is polite", votes=votes, case=model),
            "split": self.stated("unjudged", no_quorum, error=no_quorum, votes=votes[1:], case=model),
            "unbound": self.stated("unjudged", "No binding", case={"bindingKind": None}),
            "vouched": self.stated("pass", "I looked", "manual"),
        }
        mutant = {"index": 0, "outcome": "survived"}
        mutant |= {"diffPath": f"{files}/mutant-0.diff", "testOutputPath": f"{files}/mutant-0.log"}
        fields = ("id", "kind", "status", "measure", "evidence", "artifacts")
        invariants = [
            ("sharp", "mutation", "fail", "0 of 1 killed", "Mutant 0 survived", [mutant]),
            ("help", "snapshot", "unevaluable", "snapshot", "No golden file", []),
            ("grows", "monotonic", "pass", "12 of 12", "It held", []),
        ]
        run = self.run(
            outcomes,
            durationMs=2500,
            policy={"allowKnownFailures": True},
            invariantGate={
                "outcomes": [dict(zip(fields, values, strict=True)) for values in invariants],
                "failing": ["sharp", "help"],
            },
            setups=[{"name": "shop", "state": "built", "reason": "first use", "durationMs": 800}],
            errors=[{"subject": "specs/x.yaml", "message": "It can't be read."}],
            warnings=["It can't be read.", "A binding matches no case."],
        )
        before = dict.fromkeys([*list(outcomes)[1:], "gone"], good) | {"known": bad, "mended": bad}
        return run, self.run(before | {"unbound": outcomes["unbound"]}, BEFORE)


@pytest.fixture(scope="session")
def stories():
    return Stories()


@pytest.fixture(scope="session")
def eventful(stories, tmp_path_factory):
    """A project that holds the eventful run, its artifacts, and its three report files."""
    box = Sandbox(tmp_path_factory.mktemp("eventful"))
    stories.store(box, *stories.eventful())
    box.write(
        f"{stories.artifacts}/stdout.log", "\x1b[31m</pre><script>document.title = 'run'</script> zebra"
    )
    box.write(f"{stories.artifacts}/vote-1.txt", "What the judge said")
    box.write(
        f"{stories.artifacts}/mutant-0.diff", "--- a/till.py\n+++ b/till.py\n@@ -1 +1 @@\n-a < b\n+a <= b\n"
    )
    box.write(f"{stories.artifacts}/screenshot.png", _png(width=3))
    files = ("--junit", "r.xml", "--markdown", "r.md", "--html", "r.html")
    box.printed = box.eval("report", "--run", "latest", *files)
    return box


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    return shop_project.build(Sandbox(tmp_path_factory.mktemp("shop")))


@pytest.fixture(scope="session")
def outage(tmp_path_factory):
    """A real run of six model cases whose judge is down, and its three report files."""
    box = Sandbox(tmp_path_factory.mktemp("outage"))
    box.cases(**dict.fromkeys("abcdef", by_model(agent={"name": "ollama"})))
    box.printed = box.eval("run", "--junit", "r.xml", "--markdown", "r.md", "--html", "r.html")
    return box


def _png(width):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = struct.pack(">IIBBBBB", width, 1, 8, 0, 0, 0, 0)
    bodies = [b"IHDR" + header, b"IDAT" + zlib.compress(bytes(width + 1)), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, bodies))
