import json
import os

import pytest


def finding(severity, claim="the total is off", evidence="receipt:1"):
    return {"severity": severity, "claim": claim, "evidence": [evidence]}


def says(decision, *findings, **keys):
    return {"decision": decision, "findings": list(findings), "uncertainties": []} | keys


def fold(box, *inputs, flags=("--json",), expect=None):
    names = [box.write(f"{number}.json", content).name for number, content in enumerate(inputs)]
    return box.call("ratchet", "aggregate", "--expect", str(expect or len(inputs)), *names, *flags)


@pytest.mark.parametrize(
    ("other", "status"),
    [(says("pass"), 0), (says("fail", finding("blocking")), 1), (says("inconclusive"), 3)],
)
def test_the_decision_is_the_exit_status(box, other, status):
    folded = fold(box, says("pass", recommendation="ship"), other)
    assert folded.status == status
    assert folded.json == other | {
        "schema": "ratchet/assessment-aggregate@1",
        "requiredInputs": 2,
        "completedInputs": 2,
        "omitted": {"findings": 0, "uncertainties": 0, "recommendations": 0},
        "recommendation": "ship",
    }


def test_text_puts_a_late_blocker_first_and_counts_what_is_left_out(box):
    notes = says("pass", *(finding("info", f"note {n:02}") for n in range(40)), uncertainties=["blurred"])
    lines = fold(box, notes, says("fail", finding("blocking")), flags=()).stdout.splitlines()
    assert lines[0] == "blocking: the total is off [receipt:1]"
    assert lines[31:] == [
        "info: note 30 [receipt:1]",
        "uncertain: blurred",
        "left out: 9 findings",
        "FAIL  2 of 2 inputs",
    ]


def test_too_many_blockers_give_no_decision(box):
    folded = fold(box, says("fail", *(finding("blocking", evidence=f"line:{n}") for n in range(33))))
    reason = "33 blocking findings don't fit the bound of 32"
    assert (folded.status, folded.json) == (3, {"incomplete": True, "reason": reason})


MALFORMED = {
    "'fail' needs a blocking finding": says("fail"),
    "'pass' can't have a blocking finding": says("pass", finding("blocking")),
    "Invalid enum value 'unsure'": says("unsure"),
    "Expected `array` of length >= 1": says("fail", finding("blocking") | {"evidence": []}),
    "Expected `str` matching regex": says("fail", finding("blocking", evidence=" ")),
    "Object contains unknown field `finding`": says("pass", finding=[]),
    "Input data was truncated": "",
    "nested deeper than the limit of 500 levels": '{"findings": ' + "[" * 1_000_000,
}


@pytest.mark.parametrize("fault", MALFORMED)
def test_a_malformed_input_is_refused(box, fault):
    assert fold(box, says("pass"), MALFORMED[fault]).refusal.startswith(f"1.json: {fault}")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("2 a.json", "No decision: expected 2 assessments, got 1."),
        ("2 a.json ./a.json", "./a.json is given twice. Give each assessment once."),
        ("2 a.json b.json", "b.json: can't be read: No such file or directory."),
        ("2 a.json big.json", "big.json: larger than the limit of 16 MiB."),
        ("0", "--expect must be at least 1."),
    ],
)
def test_a_missing_input_is_refused(box, words, message):
    box.write("a.json", says("pass"))
    os.truncate(box.write("big.json", ""), 16 * 2**20 + 1)
    assert box.call("ratchet", "aggregate", "--expect", *words.split()).refusal == message


def test_secrets_are_masked(box):
    box.env["TILL_TOKEN"] = secret = "not-a-real-one"
    leaky = says("pass", finding("info", secret, secret), uncertainties=[secret], recommendation=secret)
    shown = fold(box, leaky).stdout
    assert (secret in shown, shown.count("***")) == (False, 4)


def test_a_repeated_key_cannot_hide_a_blocker(box):
    twice = json.dumps(says("fail", finding("blocking")))[:-1] + ', "decision": "pass", "findings": []}'
    assert fold(box, twice).refusal.startswith("0.json: a key is repeated.")
