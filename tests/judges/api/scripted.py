"""A loopback server with the routes of all three APIs, for what a real one can't be made to do.

A scripted model is written once, in Ollama's terms. The other two routes translate for it.
"""

import json
import re
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support import by_model

DIGEST = "5c" * 32


def addresses(host):
    return {
        "OLLAMA_HOST": host,
        "OPENAI_BASE_URL": f"http://{host}/v1",
        "ANTHROPIC_BASE_URL": f"http://{host}",
    }


def by_ollama(model="fair", agent=None, **keys):
    return by_api("ollama", model, agent, **keys)


def by_api(name, model="fair", agent=None, **keys):
    return by_model(agent={"name": name, "model": model} | (agent or {}), **keys)


def said(answer, quote=""):
    return {"reasoning": "So it reads.", "quote": quote, "answer": answer}


def chat(*answers, **keys):
    content = json.dumps({f"clause{number}": answer for number, answer in enumerate(answers, 1)})
    message = {"role": "assistant", "content": content}
    done = {"done": True, "done_reason": "stop", "prompt_eval_count": 100, "eval_count": 10}
    return 200, {"message": message} | done | keys


def content(text, **keys):
    return chat(message={"content": text}, **keys)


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


def _as_ollama_request(request):
    parts = request["messages"][0]["content"]
    *images, text = [{"text": parts}] if isinstance(parts, str) else parts
    data = [i["source"]["data"] if "source" in i else i["image_url"]["url"].partition(",")[2] for i in images]
    message = {"content": text["text"]} | ({"images": data} if data else {})
    return request | {"messages": [message], "parts": parts}


def _as_openai_answer(body, tokens):
    choice = {"message": body["message"], "finish_reason": body["done_reason"]}
    return {"choices": [choice], "usage": tokens and {"prompt_tokens": tokens, "completion_tokens": 10}}


def _as_anthropic_answer(body, tokens):
    blocks = [{"type": "thinking", "thinking": "{"}, {"type": "text", "text": body["message"]["content"]}]
    reason = {"stop": "end_turn", "length": "max_tokens"}.get(body["done_reason"], body["done_reason"])
    usage = tokens and {"input_tokens": 1, "cache_read_input_tokens": tokens - 1, "output_tokens": 10}
    return {"content": blocks, "stop_reason": reason, "usage": usage}


_TRANSLATED = {"/v1/chat/completions": _as_openai_answer, "/v1/messages": _as_anthropic_answer}


def count_tokens(request):
    return len(prompt_of(request)) // 4 + 85 * len(request["messages"][0].get("images", ()))


class Scripted:
    """`models` maps a name to a function from a chat request to (status, body) or (status, body, headers).

    `counters` maps a name to a function from a request to the tokens that the server says it read.
    """

    def __init__(self):
        self.models = {"fair": fair}
        self.details = {}
        self.counters = {}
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
        if route.startswith("/v1/models"):
            return 200, {"data": [{"id": name} for name in self.models]}
        name = request["model"]
        if route in _TRANSLATED:
            request = _as_ollama_request(request)
        if route != "/api/show":
            self.chats.append(request)
        if name not in self.models:
            return 404, {"error": f"model '{name}' not found"}
        if route == "/api/show":
            usual = {"capabilities": ["completion"], "model_info": {"llama.context_length": 8192}}
            return 200, usual | self.details.get(name, {})
        status, body, *headers = self.models[name](request)
        if route in _TRANSLATED and isinstance(body, dict) and "done" in body:
            body = _TRANSLATED[route](body, self.counters.get(name, count_tokens)(request))
        return status, body, *headers


@contextmanager
def serving():
    scripted = Scripted()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = json.loads(sent or "{}") | {"headers": str(self.headers), "time": time.monotonic()}
            status, body, *headers = scripted.respond(self.path, request)
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in dict(*headers).items():
                    self.send_header(name, value)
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
