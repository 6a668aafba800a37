import json

from judges.api.evidence import assessments
from judges.api.scripted import DIGEST, by_ollama, chat, content, said
from judges.jurors import YES, juror
from support import by_model

from ratchet_tasks.system.digests import digest

PRICE = f"price.txt:1-1@{digest(b'total=42 EUR')[:12]}"
GAP = "it prints a receipt: no input supports it."


def test_a_vote_is_the_aggregate_of_its_inputs(box, server):
    box.write(box.fixture / "price.txt", "total=42 EUR")
    server.models["sure"] = lambda _: chat(said("yes", "42  EUR"))
    box.cases(a=by_ollama("sure"))
    run = box.run()
    (vote,) = run.cases["a"]["votes"]
    finding = {
        "severity": "info",
        "claim": 'it prints a receipt: "42 EUR". So it reads.',
        "evidence": [PRICE],
    }
    assert vote["assessment"] == {
        "schema": "ratchet/assessment-aggregate@1",
        "decision": "pass",
        "findings": [finding],
        "uncertainties": [],
        "requiredInputs": 1,
        "completedInputs": 1,
        "omitted": {"findings": 0, "uncertainties": 0, "recommendations": 0},
    }
    assert assessments(box, vote) == {PRICE: {"decision": "pass", "findings": [finding], "uncertainties": []}}
    assert (run.status, vote["agent"], vote["model"], vote["modelDigest"]) == (0, "ollama", "sure", DIGEST)
    assert vote["clauses"][0]["evidence"] == f'"42 EUR". So it reads. [{PRICE}]'
    assert run.json["usage"] == {"inputTokens": 100, "outputTokens": 10}


def test_only_a_yes_with_a_true_quote_passes(box, server):
    box.write(box.fixture / "price.txt", "total=42 EUR")
    replies = {
        "word": (said("yes", "42"), "pass"),
        "no": (said("no", "total=42"), "fail"),
        "invented": (said("yes", "total=43"), "inconclusive"),
        "invented-no": (said("no", "total=43"), "inconclusive"),
        "from-the-question": (said("yes", "it prints a receipt"), "inconclusive"),
        "letter": (said("yes", "t"), "inconclusive"),
        "unquoted": (said("yes", " "), "inconclusive"),
        "unsure": (said("cant-tell", "total=42"), "inconclusive"),
        "elsewhere": (said("no-bearing", "total=42"), "inconclusive"),
    }
    server.models |= {name: lambda _, reply=reply: chat(reply) for name, (reply, _) in replies.items()}
    box.cases(**{name: by_ollama(name) for name in replies})
    run = box.run()
    folded = {slug: case["votes"][0]["assessment"] for slug, case in run.cases.items()}
    assert {slug: a["decision"] for slug, a in folded.items()} == {n: d for n, (_, d) in replies.items()}
    assert run.verdicts == dict.fromkeys(replies, "fail") | {"word": "pass"}
    assert folded["elsewhere"]["uncertainties"] == [GAP]
    doubt = f"it prints a receipt: the model said yes, but its quote is not in the input. [{PRICE}]"
    assert folded["invented"]["uncertainties"] == [GAP, doubt]


def test_an_answer_is_found_where_the_schema_was_ignored(box, server):
    sure = json.dumps({"clause1": said("yes", "42")})
    replies = {
        "fenced": f"Here it is:\n```json\n{sure}\n```\n",
        "thinks": f"<think>It wants {{clause1}}.</think>\n{sure}",
        "capital": sure.replace("yes", "Yes"),
    }
    server.models |= {name: lambda _, text=text: content(text) for name, text in replies.items()}
    box.cases(**{name: by_ollama(name) for name in replies})
    assert box.run().verdicts == dict.fromkeys(replies, "pass")


def test_every_clause_needs_support(box, server):
    server.models["half"] = lambda _: chat(said("yes", "42"), said("no-bearing"))
    box.cases(a=by_ollama("half", rubric=["it costs", "it beeps"]))
    case = box.run().cases["a"]
    assert (case["verdict"], [clause["pass"] for clause in case["clauses"]]) == ("fail", [True, False])
    assert case["votes"][0]["assessment"]["uncertainties"] == ["it beeps: no input supports it."]


def test_no_blocker_is_lost_among_many_findings(box, server):
    for fixture, good, bad in (("late", 40, 1), ("full", 2, 32), ("over", 0, 33)):
        for number, word in enumerate(["GOOD"] * good + ["BAD"] * bad):
            box.write(f".ratchet/evals/fixtures/{fixture}/{number:02}", f"{word} {number}\n{'.' * 500}\n")
    small = {"contextTokens": 600}
    box.cases(**{name: by_ollama(agent=small, fixture=name) for name in ("late", "full", "over")})
    run = box.run()
    assert run.verdicts == {"late": "fail", "full": "fail", "over": "unjudged"}
    for slug, blockers, omitted in (("late", 1, 9), ("full", 32, 2)):
        folded = run.cases[slug]["votes"][0]["assessment"]
        severities = [finding["severity"] for finding in folded["findings"]]
        assert severities == ["blocking"] * blockers + ["info"] * (32 - blockers)
        assert folded["omitted"]["findings"] == omitted
    assert run.cases["late"]["clauses"][0]["evidence"].startswith('"BAD 40". So it reads. [40:1-2@')
    assert "The aggregation is incomplete: 33 blocking findings" in run.errors


def test_a_panel_mixes_ollama_with_agents_and_its_votes_can_differ(box, server):
    families = [{"name": "ollama", "model": "fair"}, juror(YES)]
    box.cases(a=by_model(capture="echo GOOD", jury={"votes": 3, "panel": {"families": families}}))
    votes = box.run().cases["a"]["votes"]
    assert [(v["agent"], v["pass"]) for v in votes] == [("ollama", True), ("command", True), ("ollama", True)]
    assert sorted(request["options"]["temperature"] for request in server.chats) == [0, 0.6]
