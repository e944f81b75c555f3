"""An HTTP server on loopback that plays back scripted answers."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Answer(NamedTuple):
    body: bytes = b""
    status: int | None = 200  # None hangs up without a word
    missing_bytes: int = 0
    headers: dict | None = None  # None for a value leaves that header out
    stalls: bool = False  # after the body, until the client hangs up


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.server.user_agent = self.headers["User-Agent"]
        script = self.server.answers.get(self.path, [Answer(status=404)])
        answer = script.pop(0) if len(script) > 1 else script[0]
        if answer.status is not None:
            self.send_response(answer.status)
            length = {"Content-Length": len(answer.body) + answer.missing_bytes}
            for key, value in (length | (answer.headers or {})).items():
                if value is not None:
                    self.send_header(key, value)
            self.end_headers()
            self.wfile.write(answer.body)
        if answer.stalls:
            self.rfile.read()

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    """The server's `answers` maps a path to its answers in turn; the last one repeats."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.answers, server.requests = {}, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
