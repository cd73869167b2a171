"""A stand-in for an OpenAI-compatible server, on the loopback address."""

import json
import math
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def text_in(prompt):
    """The first text of a prompt, or nothing for the request that holds none."""
    found = re.search(r"<text[^>]*>\n(.*?)\n</text", prompt, re.DOTALL)
    return found[1] if found else ""


def completion(content, finish_reason="stop", tokens=None, **message):
    """The status and body of a reply. Each of `tokens` is a string or bytes, with its probability."""
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish_reason}
    if tokens:
        choice["logprobs"] = {"content": [token_entry(*token) for token in tokens]}
    return 200, {"choices": [choice], "usage": {"total_tokens": 7}}


def token_entry(token, probability):
    if isinstance(token, bytes):
        return {"token": "?", "bytes": list(token), "logprob": math.log(probability)}
    return {"token": token, "bytes": None, "logprob": math.log(probability)}


def error(status, message="No.", **fields):
    return status, {"error": {"message": message, **fields}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = body["messages"][0]["content"]
        seen = {"prompt": prompt, "text": text_in(prompt), "headers": str(self.headers), "path": self.path}
        self.server.requests.append({**body, **seen})
        reply = self.server.reply(text_in(prompt), body)
        status, content = reply if isinstance(reply, tuple) else completion(reply)
        # The client may have stopped waiting.
        with suppress(OSError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "1")
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(content if isinstance(content, bytes) else json.dumps(content).encode())

    def log_message(self, *_):
        pass


@contextmanager
def chat_server():
    """Its `reply` maps a text and a request to an answer, or to a status and a body. At first it is the first word."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        server.reply = lambda text, _: text.partition(" ")[0]
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
