"""A real Ollama, through its own API and its two compatible ones.

Its model is too small to be right, so these assert what must hold for any model.
"""

import re
import socket
import subprocess

import msgspec
import psutil
import pytest
from judges.api.evidence import assessments, rejoin
from judges.api.scripted import addresses, by_api, by_ollama, shown
from support import TOOLS, require, wait_for

from ratchet_tasks.agents.transports import open_transport
from ratchet_tasks.agents.transports.protocol import Request, TooLong
from ratchet_tasks.judges.prompt import strict_object
from ratchet_tasks.suite.jury import Agent
from ratchet_tasks.system.cancel import Cancel
from ratchet_tasks.verdict.assessment import Aggregate

pytestmark = pytest.mark.xdist_group("ollama")
CONTEXT = 1024
PATIENCE = 1200
APIS = ("ollama", "openai", "anthropic")


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    program, weights = TOOLS / "ollama/bin/ollama", (TOOLS / "model").resolve()
    require(program.exists() and weights.exists(), "Ollama and its test model (.ci/tools)")
    home = tmp_path_factory.mktemp("ollama")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{free.getsockname()[1]}"
    env = {
        "HOME": str(home),
        "OLLAMA_MODELS": f"{home}/models",
        "OLLAMA_HOST": address,
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_CONTEXT_LENGTH": str(CONTEXT),
    }

    def ollama(*arguments):
        return subprocess.run([program, *arguments], env=env, cwd=home, capture_output=True, text=True)

    # Threads that spin while they wait for each other crawl when another test has a core.
    (home / "Modelfile").write_text(f"FROM {weights}\nPARAMETER num_thread 1\nPARAMETER temperature 0\n")
    with open(home / "log", "wb") as log:
        server = psutil.Popen([program, "serve"], env=env, stdout=log, stderr=log)
    try:
        wait_for(lambda: ollama("list").returncode == 0, 120)
        created = ollama("create", "tiny")
        assert created.returncode == 0, created.stderr
        yield address
    finally:
        server.terminate()
        server.wait(120)
        for blob in home.glob("models/blobs/*"):
            blob.unlink()


def test_every_input_is_accounted_for_although_the_first_request_overflows(box, host):
    """A digit is a token, so this ledger is small in bytes and still too large for the context."""
    files = {"ledger": "".join(f"{7**number:032}\n" for number in range(24)), "price.txt": "42\n"}
    box.write(box.fixture / "ledger", files["ledger"])
    box.env["OLLAMA_HOST"] = host
    box.cases(a=by_ollama("tiny", {"contextTokens": CONTEXT}, rubric=["the price is 42"]))
    run = box.run(timeout=PATIENCE)
    assert run.json["errors"] == []
    (vote,) = run.cases["a"]["votes"]
    read, folded = assessments(box, vote), msgspec.convert(vote["assessment"], Aggregate)
    assert rejoin(read, files) == files
    assert folded.required_inputs == folded.completed_inputs == len(read) > len(files)
    assert {input_id for finding in folded.findings for input_id in finding.evidence} <= set(read)
    assert run.verdicts == {"a": "pass" if folded.decision == "pass" else "fail"}
    transcript = (box.root / vote["transcript"]).read_text()
    assert set(shown(transcript)) == set(read)
    assert vote["usage"]["inputTokens"] > CONTEXT
    assert len(vote["modelDigest"]) == 64


def transport(host, api, context=CONTEXT):
    return open_transport(Agent(name=api, model="tiny", context_tokens=context), addresses(host), Cancel())


def test_an_oversized_prompt_is_noticed_although_the_compatible_routes_answer_it(host):
    request = Request("7" * 3 * CONTEXT, schema=strict_object(a={"enum": ["yes"]}), reply_tokens=8)
    with pytest.raises(TooLong, match="Ollama said"):
        transport(host, "ollama").send(request, PATIENCE)
    for api in ("openai", "anthropic"):
        with pytest.raises(TooLong, match=f"reads no more than {CONTEXT} tokens"):
            transport(host, api, context=16).send(request, PATIENCE)


def test_a_long_prompt_that_fits_is_not_taken_for_a_cut_one(host):
    request = Request("understanding " * 180 + "\nIs that a word? Answer yes or no, and nothing else.")
    for api in ("openai", "anthropic"):
        reply = transport(host, api).send(request, PATIENCE)
        assert reply.text.strip() and reply.usage.input_tokens > 2 * 180


def test_a_schema_is_honoured_on_one_compatible_route_and_ignored_on_the_other(box, host):
    box.env |= addresses(host)
    box.settings(agentJobs=1)
    keys = {"rubric": ["the price is 42"]}
    box.cases(
        honours=by_api("openai", "tiny", **keys),
        ignores=by_api("anthropic", "tiny", {"contextTokens": 60}, **keys),
    )
    run = box.run(timeout=PATIENCE)
    (vote,) = run.cases["honours"]["votes"]
    assert rejoin(assessments(box, vote), {"price.txt": "42\n"}) == {"price.txt": "42\n"}
    assert run.verdicts == {"honours": "pass" if vote["pass"] else "fail", "ignores": "unjudged"}
    assert re.search("#ignores: .*(reply is malformed|was cut off)", run.errors)


def test_an_image_for_a_text_model_and_an_unknown_model_are_errors(box, host):
    box.write(box.fixture / "shot.png", b"\x89PNG\r\n\x1a\n")
    box.env |= addresses(host)
    box.cases(
        **{f"image-{api}": by_api(api, "tiny", inputs=["*.png"]) for api in APIS},
        **{f"unknown-{api}": by_api(api, "absent") for api in APIS},
    )
    run = box.run(timeout=PATIENCE)
    assert (run.status, set(run.verdicts.values())) == (3, {"unjudged"})
    assert run.errors.count("tiny has no vision, so it can't judge shot.png.") == 3
    assert run.errors.count("has no model absent") == 3
    assert "Run: ollama pull absent" in run.errors
