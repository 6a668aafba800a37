import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ratchet_tasks.judges.reply import read_reply

RUBRIC = ["it adds", "it prints"]


def entry(clause, verdict="yes", evidence="till.py:3"):
    return {"clause": clause, "evidence": evidence, "verdict": verdict}


def reply(second="yes", evidence="till.py:3", **style):
    return json.dumps([entry("it adds"), entry("it prints", second, evidence)], **style)


def passes(text, rubric=RUBRIC):
    return [clause.passed for clause in read_reply(text, rubric).clauses]


YES, NO = reply(), reply("no")
MALFORMED = "The judge's reply ends in an answer that is not a JSON array of verdicts."
TWICE = "The judge's reply answers one clause twice."
noise = st.lists(
    st.sampled_from([*"[]{}\"':,\n \\\u201c\x00", "```json", '[{"', '[{"id": 1}]', "x[0]", "yes", "verdict"])
).map("".join)


@pytest.mark.parametrize(
    "text",
    [
        f"Reasoning first.\n```json\n{reply(indent=2)}\n```\n",
        f'A 3" roll, for i in [0, n).\n{YES}',
        f'{YES}\nThe API gave [{{"id": 1}}] and [], see [2].',
        f"{YES}\nOverall verdict: pass",
        f"{YES}\nVerdict: no problems found",
        f"{YES}\nSee [1]",
        f'Format is {{"clause": ..., "verdict": ...}}.\n{YES}\nThe app printed [{{"id":1}}] as expected.',
        f'Format is {{"clause": "c", "verdict": "yes"}}.\n{YES}',
        f'{YES}\nThe format was {{"clause": ..., "verdict": ...}}.',
        f'{YES}\nEach "verdict": yes is backed by my run.',
        f'{YES}\nAs asked, "evidence": is from my run, and no, it never printed "no" or []',
        f"{YES}\nNote: no `error` in the range: [0, 5)",
        f"{YES}\n| No. | clause | verdict |\n|---|---|---|\n| 1 | no crash | yes |",
        f"{NO}\nI misread it.\n{YES}",
        f"{NO[:-9]}\nOnce more:\n{YES}",
        f'{NO}\n{YES}\nThe API gave [{{"id": 1}}].',
        f'{{"results": {YES}}}',
        reply(" YES "),
        reply(evidence=["till.py:3", "exit 0"]),
        reply(evidence=f"it printed {NO} and verdict: no\n"),
        reply(evidence="one\ntwo").replace("\\n", "\n"),
        reply(indent=1).replace("\n", "\r\n"),
        json.dumps([entry("Adding works"), entry("Printing works")]),
        json.dumps([entry(1), entry(None)]),
    ],
)
def test_an_answer_is_found_in_what_surrounds_it(text):
    assert passes(text) == [True, True]


@pytest.mark.parametrize(
    "last",
    [
        NO[:-1] + ",]",
        NO[:-1],
        NO.replace('"', "'"),
        NO.replace('"', '\\"'),
        NO.replace('"', "\u201d").replace("{\u201d", "{\u201c"),
        NO.replace('"clause"', "clause").replace('"verdict"', "verdict").replace('"evidence"', "evidence"),
        NO.replace('"verdict": "no"', '"verdict": "no", "verdict": "yes"'),
        json.dumps(entry("it prints", "no")),
        json.dumps([entry("it adds"), "no"]),
        '[{"evidence": "see a[0] and',
    ],
)
def test_a_malformed_last_answer_never_falls_back_on_a_draft(last):
    assert [c.evidence for c in read_reply(f"{YES}\nCorrection:\n{last}", RUBRIC).clauses] == [MALFORMED] * 2


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        (YES, None),
        (f"I looked.\n```json\n{YES}\n```\n", None),
        (f'{{"verdicts": {YES}}}', None),
        (f"{YES}\nFiles modified: no.", "goes on after its answer"),
        (f"{YES}\nCorrection: I was wrong.", "goes on after its answer"),
        (f"```json\n{YES}\n```\n```json\n[", "goes on after its answer"),
        (f"{NO}\nCorrection: it does print.", None),
        (reply("can't-tell") + " Sorry.", None),
        (json.dumps([entry("it adds")]), None),
        (json.dumps([*map(entry, RUBRIC), entry("more", "no")]), None),
        (json.dumps([entry("it adds")] * 2), "answers one clause twice"),
        (YES.replace('"yes"', '"yes" // seen'), "ends in an answer that is not a JSON array of verdicts"),
        (NO.replace('"no"', '"no" // seen'), None),
        (f"{NO}\n{YES[:-1]},]", "ends in an answer that is not a JSON array of verdicts"),
        ("It all works.", "holds no verdicts"),
    ],
)
def test_only_a_malformed_answer_or_a_yes_with_more_text_is_in_doubt(text, doubt):
    assert read_reply(text, RUBRIC).doubt == doubt


@pytest.mark.parametrize("after", ["", ' and [{"id": 1}]', ' and [{"id": "'])
def test_an_array_quoted_at_the_end_of_a_broken_answer_is_no_answer(after):
    text = f'[{{"clause": "it adds", "verdict": "no", "evidence": "it printed {YES}{after}"}}]'
    assert [clause.evidence for clause in read_reply(text, RUBRIC).clauses] == [MALFORMED] * 2


def test_a_last_answer_with_capital_keys_never_falls_back_on_a_draft():
    assert passes(f"{YES}\n{NO.title()}") == [False, False]


@pytest.mark.parametrize(
    "quoted", [f"it printed {YES}", f"{YES} in [1]", f'{YES} and {{"a":', f'"}}]{YES}', f'[{{"id": 1}}]{YES}']
)
def test_an_array_quoted_inside_a_broken_answer_is_no_answer(quoted):
    text = json.dumps([entry("it adds", evidence="@"), entry("it prints", "no", "@")]).replace("@", quoted)
    assert [clause.evidence for clause in read_reply(text, RUBRIC).clauses] == [MALFORMED] * 2


@pytest.mark.parametrize(
    ("entries", "evidence"),
    [
        ([entry("it adds"), entry("it adds")], TWICE),
        ([entry("It adds."), entry("it  adds")], TWICE),
        ([entry("it prints"), entry("something else")], TWICE),
        ([*map(entry, RUBRIC), entry("more")], "The judge's reply has 3 verdicts for 2 clauses."),
        ([], "The judge's reply holds no verdicts."),
    ],
)
def test_entries_that_do_not_fit_the_rubric_fail_every_clause(entries, evidence):
    assert [(c.passed, c.evidence) for c in read_reply(json.dumps(entries), RUBRIC).clauses] == [
        (False, evidence)
    ] * 2


@pytest.mark.parametrize(
    ("text", "evidence"),
    [
        (NO, "till.py:3"),
        (reply("no", ""), "The judge said no."),
        (reply("can't-tell"), "The judge can't tell. till.py:3"),
        (reply("yes, mostly"), "The judge can't tell. till.py:3"),
        (reply(True), "The judge can't tell. till.py:3"),
        *(
            (reply(evidence=empty), "The judge said yes, but cited no evidence.")
            for empty in (" ", "N/A", "...", "\x1b[0m", None, True, [], {}, "<what you observed>")
        ),
        (json.dumps([entry("it adds")]), "The judge did not address this clause."),
    ],
)
def test_only_a_yes_with_evidence_passes_a_clause(text, evidence):
    assert [(c.passed, c.evidence) for c in read_reply(text, RUBRIC).clauses] == [
        (True, "till.py:3"),
        (False, evidence),
    ]


def test_a_rubric_may_repeat_a_clause():
    assert passes(json.dumps([entry("it adds"), entry("it adds", "no")]), ["it adds"] * 2) == [True, False]


@given(st.data(), st.lists(noise, min_size=1, max_size=5, unique=True))
def test_echoed_clauses_are_matched_in_any_order(data, rubric):
    said = [data.draw(st.booleans()) for _ in rubric]
    entries = [entry(clause, "yes" if yes else "no") for clause, yes in zip(rubric, said, strict=True)]
    assert passes(json.dumps(data.draw(st.permutations(entries))), rubric) == said


@given(noise, noise, noise)
def test_noise_around_and_inside_an_answer_does_no_harm(before, inside, after):
    assert passes(f"{before}{reply(evidence=f'x{inside}')}{after} That is all.") == [True, True]


@given(noise, noise, noise)
def test_the_last_answer_wins(before, between, after):
    assert not passes(f"{before}{YES}{between}{NO}{after}")[1]


@given(noise, st.sampled_from([None, 2]), st.booleans(), st.data())
def test_a_last_answer_that_is_cut_off_anywhere_fails_or_is_asked_for_again(
    evidence, indent, sort_keys, data
):
    last = reply("no", evidence, indent=indent, sort_keys=sort_keys)
    cut = data.draw(st.integers(last.index("{") + 1, len(last) - 1))
    reading = read_reply(f"{YES}\n{last[:cut]}", RUBRIC)
    assert reading.doubt or not any(clause.passed for clause in reading.clauses)


@given(noise)
def test_text_without_an_answer_fails_every_clause(text):
    assert passes(text) == [False, False]


@pytest.mark.parametrize(
    "unit", ["[", '[{"', '"', " ", "\n", "\n[ ", "{ ", '"verdict":', '[{"clause":', "verdict ", '\n["yes",']
)
def test_ten_megabytes_of_one_thing_are_read_to_the_end(unit):
    """A reader that is quadratic in any of these would not finish."""
    half = unit * (5_000_000 // len(unit))
    assert not passes(f"{half}{NO}{half}")[1]


@pytest.mark.parametrize("unit", [": ", ",", "|", "\n", " ", "`", ":[]", "[{}]"])
def test_a_megabyte_of_one_thing_after_an_answer_does_no_harm(unit):
    assert passes(f"{YES}:[{unit * (1_000_000 // len(unit))}] done") == [True, True]


def test_an_answer_is_found_after_ten_megabytes_of_brackets():
    assert passes('[{"' * 3_400_000 + YES) == [True, True]
