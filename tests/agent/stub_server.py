"""A scripted HTTP server, for the failures that the real one does not make on demand."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

HANG_UP, STALL = "hang up", "stall"


class Request(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes


class StubServer(ThreadingHTTPServer):
    """Gives each answer in turn, the last for ever: (status, body[, headers]) or a fault."""

    def __init__(self, *answers):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answers = list(answers)
        self.requests = []
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(Request(self.command, self.path, dict(self.headers), body))
        answers = self.server.answers
        # A runner announces itself from another thread, at no fixed place in the order.
        takes_a_turn = len(answers) > 1 and self.path != "/api/v1/runners"
        answer = answers.pop(0) if takes_a_turn else answers[-1]
        if answer == STALL:
            self.server.closing.wait()
        if answer in (STALL, HANG_UP):
            self.close_connection = True
            return
        status, content, headers = (*answer, {})[:3]
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = answer

    def log_message(self, *arguments):
        pass
