"""A real Ollama. Its model is too small to be right, so these assert what must hold for any model."""

import socket
import subprocess

import msgspec
import psutil
import pytest
from judges.ollama.evidence import assessments, rejoin
from judges.ollama.scripted import by_ollama, shown
from support import TOOLS, require, wait_for

from ratchet_tasks.judges.ollama.server import Server, TooLong
from ratchet_tasks.suite.jury import Agent
from ratchet_tasks.system.cancel import Cancel
from ratchet_tasks.verdict.assessment import Aggregate

pytestmark = pytest.mark.xdist_group("ollama")
CONTEXT = 1024
PATIENCE = 1200


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    program, weights = TOOLS / "ollama/bin/ollama", TOOLS / "model"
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
    }

    def ollama(*arguments):
        return subprocess.run([program, *arguments], env=env, cwd=home, capture_output=True, text=True)

    # Threads that spin while they wait for each other crawl when another test has a core.
    (home / "Modelfile").write_text(f"FROM {weights}\nPARAMETER num_thread 1\n")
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


def test_an_oversized_prompt_is_refused_and_never_cut(host):
    server = Server({"OLLAMA_HOST": host}, Cancel(), PATIENCE)
    model = server.model(Agent(name="ollama", model="tiny", context_tokens=CONTEXT))
    with pytest.raises(TooLong, match="Ollama said"):
        server.chat(model, "7" * 2 * CONTEXT, None, "json", {"num_predict": 8})


def test_an_image_for_a_text_model_and_an_unknown_model_are_errors(box, host):
    box.write(box.fixture / "shot.png", b"\x89PNG\r\n\x1a\n")
    box.env["OLLAMA_HOST"] = host
    box.cases(image=by_ollama("tiny", inputs=["*.png"]), unknown=by_ollama("absent"))
    run = box.run(timeout=PATIENCE)
    assert (run.status, run.verdicts) == (3, {"image": "unjudged", "unknown": "unjudged"})
    assert "tiny has no vision, so it can't judge shot.png." in run.errors
    assert "Run: ollama pull absent" in run.errors
