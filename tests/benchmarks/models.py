"""Juries, replies, aggregation and mutants. The model is a script or a server that waits."""

import json
import shlex
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from rig import DOIT, RUN, check, row, seconds

ANSWER = json.dumps([{"verdict": "yes", "evidence": "main.txt:1"}] * 2)
JUDGED = {"kind": "llm-judge", "fixture": "app", "success": "It works."}


def _beside_in_turn(project, work):
    ours, doit = project.compare(RUN, DOIT, rounds=3)
    project.write(".ratchet/config.yaml", {"eval": {"agentJobs": 1}})
    in_turn = project.time(*RUN).seconds
    row(work, seconds(ours), seconds(doit), f"in turn {seconds(in_turn)}", f"{in_turn / ours:.1f}x")


def votes(project):
    project.env["RATCHET_EVAL_AGENT_CMD"] = f"sleep 0.5; echo {shlex.quote(ANSWER)}"
    _beside_in_turn(project.cases([JUDGED | {"jury": {"votes": 3}}] * 16), "16 cases, 3 votes of 0.5 s each")


class _SlowModel(BaseHTTPRequestHandler):
    """Answers after half a second, with a body that holds the keys of both APIs."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(0.5)
        said = {"reasoning": "It greets.", "quote": "hello", "answer": "yes"}
        text = json.dumps({"clause1": said, "clause2": said})
        body = {"choices": [{"message": {"content": text}}], "content": [{"text": text}]}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(body | {"stop_reason": "end_turn"}).encode())

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


def api_votes(project):
    unwanted = ("RATCHET_EVAL_AGENT_CMD", "OPENAI_", "ANTHROPIC_")
    project.env = {name: value for name, value in project.env.items() if not name.startswith(unwanted)}
    project.cases([JUDGED | {"jury": {"votes": 3}}] * 16)
    with _Server(("127.0.0.1", 0), _SlowModel) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for name in ("openai", "anthropic"):
            agent = {"name": name, "model": "slow", "baseUrl": f"http://127.0.0.1:{server.server_port}"}
            project.write(".ratchet/config.yaml", {"eval": {"agent": agent}})
            ours, doit = project.compare(RUN, DOIT, rounds=3)
            row(f"The same through `{name}`", seconds(ours), seconds(doit), "the waits alone 3.00 s", "")
        server.shutdown()


def mutants(project):
    project.write("code.txt", "right\n")
    project.env["RATCHET_EVAL_AGENT_CMD"] = 'sleep 1; echo "wrong $$" > code.txt'
    invariant = {"id": "m", "kind": "mutation", "active": True, "budget": 8, "threshold": 8}
    project.write(
        ".ratchet/evals/invariants.yaml", {"invariants": [invariant | {"test": "grep right code.txt"}]}
    )
    _beside_in_turn(project.cases([check("true")]), "8 mutants, the agent takes 1 s")


def bracket_reply(project):
    project.cases([JUDGED])
    times = []
    for megabytes in (0, 5, 10, 20):
        reply = project.write("../reply.txt", '[[{"[ ]{[{' * (megabytes * 100_000) + f"\n{ANSWER}")
        project.env["RATCHET_EVAL_AGENT_CMD"] = f"cat {shlex.quote(str(reply))}"
        times += project.compare(RUN, rounds=3)
    others = f"0, 5, 20 MB: {', '.join(seconds(times[at]) for at in (0, 1, 3))}"
    row("A reply of 10 MB of brackets", seconds(times[2]), "", others, "")


def aggregation(project):
    for number in range(20_000):
        findings = [{"severity": "info", "claim": f"claim {n}", "evidence": [f"e{number}"]} for n in range(5)]
        project.write(f"{number}", {"decision": "pass", "findings": findings, "uncertainties": []})
    commands = [
        ("ratchet", "aggregate", f"--expect={n}", *map(str, range(n))) for n in (1, 5000, 10_000, 20_000)
    ]
    times = project.compare(*commands, rounds=3)
    others = f"1, 5,000, 20,000: {', '.join(seconds(times[at]) for at in (0, 1, 3))}"
    row("`aggregate`, 10,000 files of 5 findings", seconds(times[2]), "", others, "")


ALL = (votes, api_votes, mutants, bracket_reply, aggregation)
