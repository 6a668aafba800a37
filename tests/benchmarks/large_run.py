"""Stored runs of a large test suite, shaped like those of a heavily parametrised pytest project."""

import random

import msgspec

from ratchet_tasks.store import documents
from ratchet_tasks.verdict.outcome import Outcome
from ratchet_tasks.verdict.run import CaseRecord, Run
from ratchet_tasks.verdict.scope import Scope

TESTS, FILES = 64_000, 40
TRACEBACK = "".join(
    f'\n  File "src/shop/prices.py", line {n}, in step_{n}\n    return step(x)' for n in range(15)
)


def case(number):
    """Half of the tests are in the first file. Their parameters are random, and so compress badly."""
    file = f"tests/test_part{max(number * 2 * FILES // TESTS - FILES, 0):02}.py"
    rng = random.Random(number)
    parameters = "-".join(f"{rng.randrange(99)}.{rng.randrange(99)}rc{rng.randrange(9)}" for _ in range(4))
    name = f"TestVersions::test_comparison_{number // 500}[{number}-{parameters}]"
    hashes = {"scenario_hash": "5" * 16, "binding_hash": "b" * 16}
    return CaseRecord(
        f"unit/{file}#{name}", file, name, file, [], "runner", number % 900 + 1, [], 1, **hashes
    )


def store(root, day, failing=()):
    """The tests numbered in `failing` fail for one cause, and the last of them for another."""
    run_id = f"203001{day:02}T000000000Z-0000{day:02}"
    log = f".ratchet/evals/runs/{run_id}/artifacts/unit/stdout.log"
    (root / log).parent.mkdir(parents=True)
    (root / log).write_text("".join(f"test {number} ran\n" for number in range(40_000)))
    cases = [case(number) for number in range(TESTS)]
    verdicts = {record.id: Outcome("pass", "", "judged", duration_ms=1) for record in cases}
    for number in failing:
        cause = "KeyError: 'euro'" if number == failing[-1] else f"AssertionError: assert {number} == 0"
        verdicts[cases[number].id] = Outcome("fail", cause + TRACEBACK, "judged", logs={"stdout": log})
    run = Run(run_id, f"2030-01-{day:02}T00:00:00.000Z", Scope("store"), cases, verdicts, 1)
    run = msgspec.structs.replace(run, commit=f"{day:x}" * 40, duration_ms=30_000)
    (root / f".ratchet/evals/runs/{run_id}.json").write_bytes(documents.encode(run))
    return run_id
