import json
import signal
import threading

import pytest
from judges.api.scripted import by_ollama, chat, content, said
from support import by_model, wait_for

from ratchet_tasks.agents.transports.ollama import server_address

SURE = said("yes", "42")


@pytest.mark.parametrize(
    ("typed", "address"),
    [
        ("", "http://127.0.0.1:11434"),
        (":8000", "http://127.0.0.1:8000"),
        (' "gpu.example" ', "http://gpu.example:11434"),
        ("gpu.example:81/llm/", "http://gpu.example:81/llm"),
        ("::1", "http://[::1]:11434"),
        ("[::1]:81", "http://[::1]:81"),
        ("https://gpu.example", "https://gpu.example"),
        ("ollama.com", "https://ollama.com"),
    ],
)
def test_the_address_is_read_as_ollama_reads_it(typed, address):
    assert server_address({"OLLAMA_HOST": typed}) == address


def test_a_request_forbids_cutting_and_stays_within_the_models_context(box, server, closed_port):
    box.env |= dict.fromkeys(("http_proxy", "HTTP_PROXY", "ALL_PROXY"), f"http://{closed_port}")
    server.models |= dict.fromkeys(("small", "chosen", "large"), lambda _: chat(SURE))
    server.details["large"] = {"model_info": {"gemma.context_length": 131072}}
    chosen = by_ollama("chosen", {"contextTokens": 2048})
    box.cases(small=by_ollama("small"), chosen=chosen, large=by_ollama("large"))
    assert box.run().status == 0
    contexts = {request["model"]: request["options"]["num_ctx"] for request in server.chats}
    assert contexts == {"small": 8192, "chosen": 2048, "large": 16384}
    request = server.chats[0]
    assert [request[key] for key in ("truncate", "shift", "stream", "think")] == [False] * 4
    assert list(request["format"]["properties"]["clause1"]["properties"]) == ["reasoning", "quote", "answer"]


def test_a_bad_reply_is_asked_for_again_and_is_then_no_vote(box, server):
    twice = f'{{"clause1": {json.dumps(said("no", "42"))}, "clause1": {json.dumps(SURE)}}}'
    failures = {
        "length": (chat(SURE, done_reason="length", eval_count=1168), 3, "was cut off (length)"),
        "repeats": (chat(SURE, done=False, done_reason=""), 3, "was cut off (not done)"),
        "prose": (content("Yes, it does."), 3, "reply is malformed"),
        "twice": (content(twice), 3, "a key is repeated"),
        "nested": (content("[" * 100_000), 3, "reply is malformed"),
        "choice": (chat(said("probably", "42")), 3, "reply is malformed"),
        "extra": (chat(SURE, SURE), 3, "doesn't answer each clause once"),
        "none": (chat(), 3, "doesn't answer each clause once"),
        "page": ((200, b"<html>\xff"), 3, "answer to /api/chat is malformed"),
        "crash": ((500, {"error": "runner stopped"}), 3, 'answered 500: {"error": "runner stopped"}'),
        "denied": ((401, {"error": "sign in"}), 1, "answered 401"),
        "never-fits": ((400, {"error": "exceeds the context"}), 1, "Raise the agent's `contextTokens`"),
    }
    server.models |= {name: lambda _, reply=reply: reply for name, (reply, _, _) in failures.items()}
    server.models["recovers"] = lambda _: chat(SURE) if len(server.asked("recovers")) == 3 else (503, b"busy")
    box.settings(agentJobs=16)
    box.cases(**{name: by_ollama(name) for name in (*failures, "recovers")})
    run = box.run()
    assert (run.status, run.verdicts) == (3, dict.fromkeys(failures, "unjudged") | {"recovers": "pass"})
    errors = {error["subject"].partition("#")[2]: error["message"] for error in run.json["errors"]}
    for name, (_, tries, cause) in failures.items():
        assert (name, len(server.asked(name))) == (name, tries)
        assert cause in errors[name]


def test_a_missing_model_gives_the_command_that_fetches_it(box, server):
    box.cases(named=by_ollama("absent"), default=by_model(agent="ollama"))
    run = box.run()
    assert run.status == 3
    assert "Ollama has no model absent. Run: ollama pull absent" in run.errors
    assert "Run: ollama pull gemma4:12b" in run.errors


def test_a_missing_server_gives_the_command_that_starts_it(box, closed_port):
    box.env["OLLAMA_HOST"] = f"http://me:open-sesame@{closed_port}"
    box.cases(a=by_ollama())
    run = box.run()
    assert run.status == 3
    assert f"answers at http://me:***@{closed_port} (Connection refused). Run: ollama serve" in run.errors


def test_a_server_that_would_cut_prompts_is_not_used(box, server):
    server.version = "0.12.5"
    box.cases(a=by_ollama())
    assert "Ollama 0.12.5 cuts a long prompt without saying so." in box.run().errors
    assert server.chats == []


def test_a_cloud_model_is_used_only_with_consent(box, server):
    server.models |= dict.fromkeys(("alias", "big:Cloud", "agreed"), lambda _: chat(SURE))
    server.details = {name: {"remote_host": "https://cloud.example"} for name in ("alias", "agreed")}
    box.cases(
        alias=by_ollama("alias"), named=by_ollama("big:Cloud"), agreed=by_ollama("agreed", {"cloud": True})
    )
    run = box.run()
    assert run.verdicts == {"alias": "unjudged", "named": "unjudged", "agreed": "pass"}
    assert run.errors.count("runs in Ollama's cloud. Give the agent `cloud: true`") == 2
    assert [request["model"] for request in server.chats] == ["agreed"]


@pytest.fixture
def stalls(server):
    released = threading.Event()
    server.models["stalls"] = lambda _: released.wait() and chat(SURE)
    yield
    released.set()


def test_a_server_that_never_answers_is_no_vote(box, stalls):
    box.cases(a=by_ollama("stalls", timeoutMs=200))
    run = box.run()
    assert run.verdicts == {"a": "unjudged"}
    assert "gave no answer within 0.2 s." in run.errors


def test_ctrl_c_does_not_wait_for_the_model(box, server, stalls):
    box.cases(a=by_ollama("stalls"))
    running = box.start("ratchet", "eval", "run", "--json")
    wait_for(lambda: server.chats)
    running.send_signal(signal.SIGINT)
    run = box.finish(running)
    assert (run.status, run.verdicts) == (130, {"a": "unjudged"})
