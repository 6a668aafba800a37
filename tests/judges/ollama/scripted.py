"""A loopback server with Ollama's routes, for the replies that a real one can't be made to give."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support import by_model

DIGEST = "5c" * 32


def by_ollama(model="fair", agent=None, **keys):
    return by_model(agent={"name": "ollama", "model": model} | (agent or {}), **keys)


def said(answer, quote=""):
    return {"reasoning": "So it reads.", "quote": quote, "answer": answer}


def chat(*answers, **keys):
    content = json.dumps({f"clause{number}": answer for number, answer in enumerate(answers, 1)})
    message = {"role": "assistant", "content": content}
    done = {"done": True, "done_reason": "stop", "prompt_eval_count": 100, "eval_count": 10}
    return 200, {"message": message} | done | keys


def shown(prompt):
    """The text of each input in a prompt, by its evidence id."""
    found = re.findall(r"^Input (.*):\n<(material-\w+)>\n((?s:.*?))\n</\2>", prompt, re.MULTILINE)
    return {input_id: text for input_id, _, text in found}


def prompt_of(request):
    return request["messages"][0]["content"]


def fair(request):
    """Quotes the first line that starts with BAD, or else with GOOD."""
    text = "\n".join(shown(prompt_of(request)).values())
    for word, answer in (("BAD", "no"), ("GOOD", "yes")):
        if line := re.search(f"^{word}.*", text, re.MULTILINE):
            return chat(said(answer, line[0]))
    return chat(said("no-bearing"))


class Scripted:
    """`models` maps a name to a function from a chat request to (status, body)."""

    def __init__(self):
        self.models = {"fair": fair}
        self.details = {}
        self.version = "0.24.0"
        self.chats = []
        self.address = ""

    def asked(self, model="fair"):
        return [request for request in self.chats if request["model"] == model]

    def respond(self, route, request):
        if route == "/api/version":
            return 200, {"version": self.version}
        if route == "/api/tags":
            return 200, {"models": [{"name": f"{name}:latest", "digest": DIGEST} for name in self.models]}
        name = request["model"]
        if name not in self.models:
            return 404, {"error": f"model '{name}' not found"}
        if route == "/api/show":
            usual = {"capabilities": ["completion"], "model_info": {"llama.context_length": 8192}}
            return 200, usual | self.details.get(name, {})
        self.chats.append(request)
        return self.models[name](request)


@contextmanager
def serving():
    scripted = Scripted()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, body = scripted.respond(self.path, json.loads(sent or "{}"))
            with suppress(ConnectionError):
                self.send_response(status)
                self.end_headers()
                self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        do_GET = do_POST

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        scripted.address = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield scripted
        finally:
            server.shutdown()
