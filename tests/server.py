"""A scripted OpenAI-compatible server on loopback."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DROP = object()
"""A script returns this to close the connection without a word."""


@dataclass
class Call:
    path: str
    headers: dict
    body: dict

    @property
    def prompt(self):
        return (
            self.body["messages"][-1]["content"] if "messages" in self.body else self.body["prompt"]
        )


@dataclass
class Raw:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


def error(status, message="no", headers=(), **fields):
    return Raw(status, {"error": {"message": message, **fields}}, dict(headers))


def completion(content, finish="stop", **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish}
    usage = {"prompt_tokens": 7, "completion_tokens": 2}
    return Raw(200, {"model": "scripted-1", "choices": [choice], "usage": usage})


class Server(ThreadingHTTPServer):
    """`script` takes a chat Call and gives a text, a Raw or DROP. `completions` takes the rest."""

    request_queue_size = 256

    def __init__(self, script, completions=lambda call: error(404)):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.completions = script, completions
        self.calls, self.other_calls = [], []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that was killed, or that gave up, is part of the tests."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        call = Call(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        is_chat = "messages" in body
        (self.server.calls if is_chat else self.server.other_calls).append(call)
        answer = (self.server.script if is_chat else self.server.completions)(call)
        if answer is DROP:
            self.close_connection = True
            return
        raw = completion(answer) if isinstance(answer, str) else answer
        content = raw.body if isinstance(raw.body, bytes) else json.dumps(raw.body).encode()
        with suppress(OSError):
            self.send_response(raw.status)
            for name, value in {"content-length": len(content), **raw.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass
