"""The OpenAI and Anthropic transports, with their real SDKs, against a scripted server."""

import base64
import json
import signal
import time
from email.utils import formatdate

import pytest
from judges.api.evidence import assessments, rejoin
from judges.api.scripted import by_api, chat, content, count_tokens, fair, prompt_of, said
from judges.jurors import everything_stored
from support import by_model, command, wait_for

from ratchet_tasks.agents.transports import open_transport
from ratchet_tasks.agents.transports.protocol import NotReady
from ratchet_tasks.suite.jury import Agent
from ratchet_tasks.system.cancel import Cancel

KEY = "sk-invented-0451-0451"
SURE = said("yes", "42")
LOG = {"log": "BAD total\n" + "".join(f"line {n}\n" for n in range(1500)) + "GOOD\n", "price.txt": "42\n"}


@pytest.fixture(params=["openai", "anthropic"])
def api(request, box, server):
    box.env[f"{request.param.upper()}_API_KEY"] = f"{KEY}\n"
    box.settings(agentJobs=24)
    return request.param


def run_models(box, server, api, models, **keys):
    """A case for each scripted model."""
    server.models |= models
    box.cases(**{name: by_api(api, name, **keys) for name in models})
    return box.run()


def errors_of(run):
    return {error["subject"].partition("#")[2]: error["message"] for error in run.json["errors"]}


def test_one_panel_spans_the_three_apis(box, server, closed_port):
    box.env |= dict.fromkeys(("http_proxy", "HTTP_PROXY", "ALL_PROXY"), f"http://{closed_port}")
    box.env |= {"OPENAI_API_KEY": KEY, "OPENAI_ADMIN_KEY": "not-for-chats", "ANTHROPIC_AUTH_TOKEN": KEY[::-1]}
    box.env["OPENAI_BASE_URL"] = f"http://{closed_port}"
    families = [{"name": name, "model": name} for name in ("ollama", "openai", "anthropic")]
    families[1]["baseUrl"] = f"http://{server.address}/v1"
    server.models |= dict.fromkeys(("ollama", "openai", "anthropic"), fair)
    box.cases(a=by_model(capture="echo GOOD ada@host", jury={"panel": {"families": families}}))
    run = box.run()
    votes = run.cases["a"]["votes"]
    assert [(v["agent"], v["pass"]) for v in votes] == [(family["name"], True) for family in families]
    assert votes[0]["assessment"] == votes[1]["assessment"] == votes[2]["assessment"]
    (ollama,), (openai,), (anthropic,) = (server.asked(family["model"]) for family in families)
    assert prompt_of(ollama) == prompt_of(openai) == prompt_of(anthropic)
    assert run.json["usage"] == {"inputTokens": 100 + 2 * count_tokens(openai), "outputTokens": 30}
    assert openai["response_format"]["json_schema"]["schema"] == ollama["format"]
    schema = anthropic["output_config"]["format"]["schema"]
    assert schema["required"] == ["clause1"] and '"maxLength"' not in json.dumps(schema)
    keys = [(KEY in r["headers"], KEY[::-1] in r["headers"]) for r in (ollama, openai, anthropic)]
    assert keys == [(False, False), (True, False), (False, True)]


def test_each_fault_is_tried_as_often_as_can_help_and_is_no_vote(box, server, api):
    def error(status, message, **headers):
        return status, {"error": {"message": message}}, {k.replace("_", "-"): v for k, v in headers.items()}

    faults = {
        "key": (error(401, f"Bad key {KEY[:12]}..."), 1, f"refused the key in {api.upper()}_API_KEY (401)"),
        "region": (error(403, "." * 470 + KEY), 1, "answered 403"),
        "stars": (error(400, f"Bad key {KEY[:12]}****0451."), 1, "Bad key ***."),
        "dots": (error(403, f"Bad key {KEY[:12]}...0451."), 1, "Bad key ***."),
        "unknown": (error(404, "no such model"), 1, "has no model unknown"),
        "invalid": (error(400, "Invalid model name"), 1, "Invalid model name"),
        "broke": (error(429, "insufficient_quota"), 1, "answered 429"),
        "told": (error(500, "gone", x_should_retry="false"), 1, "answered 500"),
        "tomorrow": (error(429, "daily limit", retry_after="9000"), 1, "It asks for a wait of 9000 s."),
        "never-fits": (error(400, "prompt is too long: 9 tokens > 8"), 1, "is too long for never-fits"),
        "limited": (error(429, "slow down", retry_after="0"), 9, "slow down"),
        "overloaded": (error(529, "Overloaded"), 3, "answered 529"),
        "page": ((200, b"<html>\xff"), 3, "is malformed"),
        "error-as-200": (error(200, "upstream failed"), 3, "is malformed"),
        "prose": (content("Yes, it does."), 3, "reply is malformed"),
        "retracts": (
            content(json.dumps({"clause1": SURE}) + " On second thought, no."),
            3,
            "more text follows",
        ),
        "filtered": (chat(SURE, done_reason="content_filter"), 3, "was cut off (content_filter)"),
        "length": (chat(SURE, done_reason="length"), 1 if api == "openai" else 3, "was cut off"),
    }
    run = run_models(
        box, server, api, {name: lambda _, fault=fault: fault[0] for name, fault in faults.items()}
    )
    assert (run.status, run.verdicts) == (3, dict.fromkeys(faults, "unjudged"))
    for name, (_, tries, cause) in faults.items():
        assert (name, len(server.asked(name))) == (name, tries)
        assert cause in errors_of(run)[name]
    assert KEY[:6] not in run.output + everything_stored(box)


def test_a_reply_may_come_in_parts_on_the_openai_api_too(box, server):
    parts = [{"type": "thinking", "thinking": [{"text": "{"}]}, {"text": json.dumps({"clause1": SURE})}]
    assert run_models(box, server, "openai", {"thinks": lambda _: content(parts)}).status == 0


def test_a_rate_limit_is_waited_out_as_the_provider_says(box, server):
    def limited(headers):
        return lambda r: chat(SURE) if len(server.asked(r["model"])) > 1 else (429, {}, headers())

    waits = {
        "seconds": lambda: {"Retry-After": "1.4"},
        "milliseconds": lambda: {"retry-after-ms": "1400", "Retry-After": "600"},
        "date": lambda: {"Retry-After": formatdate(time.time() + 2.5, usegmt=True)},
    }
    assert (
        run_models(box, server, "openai", {name: limited(wait) for name, wait in waits.items()}).status == 0
    )
    for name in waits:
        first, second = server.asked(name)
        assert second["time"] - first["time"] >= 1.4


def test_what_a_server_refuses_is_not_sent_again_and_resume_casts_the_rest(box, server, api):
    def plain(request):
        if refused := {"response_format", "output_config", "temperature"} & request.keys():
            return 400, {"error": {"message": f"Unsupported parameter: {min(refused)}"}}
        return content(f"```json\n{json.dumps({'clause1': SURE})}\n```")

    box.settings(agentJobs=1)
    server.models |= {"plain": plain, "locked": lambda _: (401, {})}
    box.cases(**{name: by_api(api, name, jury={"votes": 3}) for name in ("plain", "locked")})
    assert box.run().verdicts == {"plain": "pass", "locked": "unjudged"}
    assert (len(server.asked("plain")), len(server.asked("locked"))) == (5 if api == "openai" else 4, 1)
    server.chats.clear()
    server.models["locked"] = lambda _: chat(SURE)
    assert box.run("--resume", "latest").status == 0
    assert [request["model"] for request in server.chats] == ["locked"] * 3


def test_a_prompt_that_the_server_cuts_is_split_until_every_line_was_read(box, server):
    def keeps_end(limit, kept=None):
        """Without `kept`, it drops blocks of half the limit until the rest fits."""

        def cut(request):
            prompt = prompt_of(request)
            end = prompt[-(kept or limit // 2 + len(prompt) % (limit // 2)) :]
            return {"messages": [{"content": prompt if len(prompt) <= limit else end}]}

        def answer(request):
            found = next((word for word in ("BAD", "GOOD") if word in prompt_of(cut(request))), None)
            return chat(said({"BAD": "no", "GOOD": "yes", None: "no-bearing"}[found], found or ""))

        return answer, lambda request: count_tokens(cut(request))

    models = {
        "cuts": keeps_end(8000, 8000),
        "cuts-to-half": keeps_end(8000, 4000),
        "drops-blocks": keeps_end(12000),
        "tiny": keeps_end(2200, 2200),
        "uncounted": (keeps_end(8000, 8000)[0], lambda _: None),
        "refuses": (lambda r: (413, {}) if len(prompt_of(r)) > 8000 else fair(r), count_tokens),
    }
    box.write(box.fixture / "log", LOG["log"])
    server.counters = {name: counter for name, (_, counter) in models.items()}
    run = run_models(box, server, "openai", {name: answer for name, (answer, _) in models.items()})
    assert run.verdicts == dict.fromkeys(models, "fail"), run.errors
    for case in run.cases.values():
        assert case["clauses"][0]["evidence"].startswith('"BAD')
        assert rejoin(assessments(box, case["votes"][0]), LOG) == LOG


def test_a_short_prompt_is_checked_too_where_the_context_is_small(box, server):
    server.counters["small"] = lambda _: 256
    run = run_models(box, server, "openai", {"small": lambda _: chat(SURE)}, agent={"contextTokens": 256})
    assert run.verdicts == {"small": "unjudged"}
    assert "the server reads no more than 256 tokens" in run.errors


def test_a_long_prompt_is_checked_once_for_all_its_votes(box, server):
    box.write(box.fixture / "log", LOG["log"].replace("BAD", ""))
    box.cases(a=by_api("openai", jury={"votes": 3}))
    run = box.run()
    assert (run.status, len(server.chats)) == (0, 4)
    assert run.json["usage"]["inputTokens"] == sum(map(count_tokens, server.chats))


def cases_with_long_captures(box, model):
    box.cases(**{f"c{n}": by_api("openai", model, capture=f"seq {n} 1500; echo GOOD") for n in range(6)})


def padded(server):
    return [request for request in server.chats if prompt_of(request).endswith(" the")]


def test_one_padded_request_serves_all_prompts_of_about_that_size(box, server):
    cases_with_long_captures(box, "fair")
    assert (box.run().status, len(server.chats), len(padded(server))) == (0, 7, 1)


@pytest.mark.parametrize("refusal", ["exceeds the context size", "no words that are known"])
def test_a_prompt_may_fill_the_context_of_a_server_that_refuses_more(box, server, refusal):
    server.models["small"] = lambda r: (400, {"error": refusal}) if len(prompt_of(r)) > 9000 else fair(r)
    cases_with_long_captures(box, "small")
    assert (box.run().status, len(server.chats), len(padded(server))) == (0, 13, 7)


def test_a_rate_limit_on_the_padded_request_discards_no_answer(box, server):
    server.models["busy"] = lambda r: (429, {}, {"Retry-After": "0"}) if len(server.chats) == 2 else fair(r)
    box.cases(a=by_api("openai", "busy", capture="seq 1500; echo GOOD"))
    assert (box.run().status, len(server.chats), len(padded(server))) == (0, 3, 2)


def test_an_image_counts_only_where_the_server_reads_it(box, server, api):
    photo = b"\xff\xd8\xff\xe0 misnamed"
    box.write(box.fixture / "shot.png", photo)
    server.counters = {"drops": lambda request: len(prompt_of(request)) // 4, "uncounted": lambda _: None}
    models = dict.fromkeys(("sees", "drops", "uncounted"), lambda _: chat(said("yes", "a slip")))
    run = run_models(box, server, api, models, inputs=["*.png"])
    assert run.verdicts == {"sees": "pass", "drops": "unjudged", "uncounted": "unjudged"}
    assert "drops has no vision, so it can't judge shot.png." in run.errors
    assert "nothing shows that it reads images" in errors_of(run)["uncounted"]
    last = server.asked("sees")[-1]
    assert last["messages"][0]["images"] == [base64.b64encode(photo).decode()]
    assert "image/jpeg" in str(last["parts"])


def test_ctrl_c_ends_the_wait_for_a_rate_limit(box, server):
    server.models["limited"] = lambda _: (429, {}, {"Retry-After": "110"})
    box.cases(a=by_api("openai", "limited"))
    running = box.start("ratchet", "eval", "run", "--json")
    wait_for(lambda: server.chats)
    running.send_signal(signal.SIGINT)
    assert box.finish(running, timeout=60).status == 130


def test_only_a_model_that_is_asked_needs_its_sdk(box, server):
    for name in ("openai", "anthropic"):
        box.write(f"site/{name}.py", f"open('{box.out}/imported', 'a').write('{name}\\n'); raise ImportError")
    box.env["PYTHONPATH"] = str(box.root / "site")
    box.cases(a=by_api("anthropic"), b=command("true"))
    box.eval("set"), box.eval("check"), box.run("--judge", "deterministic"), box.report()
    assert box.lines("imported") == []
    run = box.run()
    assert (run.status, box.lines("imported")) == (3, ["anthropic"])
    assert "ratchet's `anthropic` extra is not installed." in run.errors


@pytest.mark.parametrize(
    ("env", "problem"),
    [
        ({}, "OPENAI_API_KEY is not set."),
        ({"OPENAI_API_KEY": " "}, "OPENAI_API_KEY is not set."),
        ({"OPENAI_API_KEY": "\u201csk-1\u201d"}, "OPENAI_API_KEY holds a character that no key has."),
        ({"OPENAI_BASE_URL": "localhost:8080"}, "OPENAI_BASE_URL is no http or https address."),
    ],
)
def test_bad_settings_are_refused_before_any_connection(env, problem):
    with pytest.raises(NotReady) as raised:
        open_transport(Agent(name="openai", model="m"), env, Cancel())
    assert raised.value.problem == problem


@pytest.mark.parametrize("proxy", ["socks://127.0.0.1:1", "http://127.0.0.1:port"])
def test_a_bad_proxy_is_named_before_any_connection(monkeypatch, proxy):
    monkeypatch.setattr("os.environ", {"https_proxy": proxy})
    with pytest.raises(NotReady, match="A proxy or certificate variable can't be used"):
        open_transport(Agent(name="openai", model="m", base_url="https://models.invalid"), {}, Cancel())


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"agent": "openai"}, "Write {name: openai, model: NAME}."),
        ({"agent": {"name": "anthropic"}}, "anthropic has no default model."),
        ({"jury": {"panel": {"families": ["claude", "openai"]}}}, "openai has no default model."),
        ({"agent": {"name": "openai", "model": "m", "baseUrl": "localhost:80"}}, "`baseUrl` must look like"),
        ({"agent": {"name": "claude", "baseUrl": "http://localhost"}}, "`baseUrl` is for"),
    ],
)
def test_an_agent_needs_a_model_and_a_whole_address(box, keys, message):
    box.cases(a=by_model())
    box.settings(**keys)
    assert message in box.run().refusal


def test_doctor_checks_the_server_the_key_and_the_model(box, server, api, closed_port):
    server.models |= {"alias": lambda _: content("OK", done_reason="length"), "locked": lambda _: (401, {})}
    down = by_api(api, agent={"baseUrl": f"http://{closed_port}"})
    box.cases(**{name: by_api(api, name) for name in ("fair", "alias", "locked", "absent")}, down=down)
    called = box.call("ratchet", "doctor", "--json")
    found = [(check["status"], check["detail"]) for check in called.json["checks"] if check["id"] == api]
    starts = ["fair at http", "alias at http", "refused the key", "has no model absent", "No server answers"]
    statuses = [status for start in starts for status, detail in found if start in detail]
    assert (called.status, statuses) == (1, ["pass", "pass", "fail", "fail", "fail"])
    assert [(prompt_of(request), request["max_tokens"]) for request in server.asked()] == [("Say OK.", 16)]
