"""Pass conditions, limits and evidence of the deterministic judge."""

import pytest
from support import command

BACKTRACKS = "regex:^(a|a?)+(a*)*\\1\\2b$"


def evidence(run, slug):
    return run.cases[slug]["clauses"][0]["evidence"]


@pytest.mark.parametrize(
    "table",
    [
        pytest.param(
            [
                ("true", None, "pass"),
                ("exit 3", None, "fail"),
                ("true", "EXIT CODE 0 — all green", "pass"),
                ("echo exit 0; false", "exit 0", "fail"),
                ("true", "exit-zero: suite green", "pass"),
            ],
            id="exit",
        ),
        pytest.param(
            [
                ("echo total 42; false", "contains:l 42", "pass"),
                ("echo total 42 >&2", "contains:42", "fail"),
                ("echo total", "contains:Total", "fail"),
                ("printf 'caf\\303\\251 \\377'", "contains:café", "pass"),
                ("head -c 1048574 /dev/zero; echo needle", "contains:needle", "pass"),
                ("echo total 42", "total 42", "pass"),
                ("echo total 42; false", "total 42", "fail"),
                ("echo total", "total 42", "fail"),
            ],
            id="text",
        ),
        pytest.param(
            [
                ("echo total 42; false", "regex:(?<sum>\\d+)", "pass"),
                ("echo total 42 >&2", "regex:\\d+", "fail"),
                ("seq 300000", "regex:\\n299999\\n", "pass"),
                ("seq 300000", "regex:\\n300001\\n", "fail"),
            ],
            id="regex",
        ),
        pytest.param(
            [
                ("echo ok; kill -SEGV $$", "contains:ok", "fail"),
                ("echo ok; sh -c 'kill -KILL $$'; exit $?", "regex:ok", "fail"),
                ("set -o pipefail; yes ok | head -1", "contains:ok", "pass"),
            ],
            id="signals",
        ),
    ],
)
def test_pass_conditions(box, table):
    box.cases(**{f"c{n}": command(run, condition) for n, (run, condition, _) in enumerate(table)})
    assert box.run("-j", "1").verdicts == {f"c{n}": row[2] for n, row in enumerate(table)}


def test_a_condition_that_holds_on_a_failing_exit_says_so(box):
    box.cases(a=command("echo 3 passed; exit 1", "contains:3 passed"))
    run = box.run()
    assert evidence(run, "a") == "check passed (contains:3 passed), although it exited 1"
    assert ["features/till#a" in warning for warning in run.json["warnings"]] == [True]


def test_the_limit_is_the_bindings_or_else_the_configs(box):
    box.settings(timeoutMs=200)
    box.cases(
        config=command("echo ok; sleep 600", "contains:ok"),
        shorter=command("sleep 600", timeoutMs=100),
        longer=command("sleep 0.4", timeoutMs=60_000),
        polite=command("trap 'exit 0' TERM; sleep 600 & wait"),
    )
    run = box.run("-j", "1")
    assert run.verdicts == {"config": "fail", "shorter": "fail", "longer": "pass", "polite": "fail"}
    assert evidence(run, "config").startswith("check failed (cut-short): timed out after 200 ms")
    assert evidence(run, "shorter") == "check failed (cut-short): timed out after 100 ms"


def test_a_regex_that_backtracks_without_end_fails_its_case(box):
    box.cases(a=command(f"echo {'a' * 60}cb", BACKTRACKS, timeoutMs=3000))
    assert evidence(box.run(), "a").startswith("check failed (regex-timeout): The regex gave no answer")


def test_stdout_too_large_for_a_regex_is_an_error(box):
    box.cases(a=command("head -c 68000000 /dev/zero", "regex:x"))
    run = box.run()
    assert (run.status, run.verdicts) == (3, {"a": "unjudged"})
    assert "limit of 64 MiB for regex:" in run.errors


def test_evidence_is_the_status_and_the_end_of_both_streams(box):
    box.cases(a=command("seq 1000; seq 2000 >&2; exit 7"))
    out, err = ("\n".join(map(str, range(last - 39, last + 1))) for last in (1000, 2000))
    assert evidence(box.run(), "a") == f"check failed (nonzero-exit): exit 7\nstdout:\n{out}\nstderr:\n{err}"


def test_evidence_has_no_colours_and_no_path_of_the_copy(box):
    box.cases(a=command("printf '\\033[31m%s/src/till.py:3\\033[0m' $PWD; false"))
    assert evidence(box.run(), "a") == "check failed (nonzero-exit): exit 1\nstdout:\nsrc/till.py:3"


def test_a_log_keeps_the_last_mebibyte(box):
    box.cases(a=command("head -c 3145728 /dev/zero; printf end; echo warned >&2"))
    logs = {name: (box.root / path).read_bytes() for name, path in box.run().cases["a"]["logs"].items()}
    kept = b"[the start of 3145731 bytes is left out]\n" + bytes(2**20 - 3) + b"end"
    assert logs == {"stdout": kept, "stderr": b"warned\n"}


def test_a_command_that_cannot_be_started_is_not_a_failure(box):
    box.cases(a=command("echo \0"), b=command("true"))
    run = box.run()
    assert (run.status, run.verdicts) == (3, {"a": "unjudged", "b": "pass"})
    assert "NUL" in run.errors
