"""A webhook receiver on loopback, for one test."""

import json
import threading
from collections import namedtuple
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from workspaces.webhooks import sending

Received = namedtuple("Received", "path headers body")


class Handler(BaseHTTPRequestHandler):
    """Answers with the server's `status`. At /slow it drips its answer until `may_finish`."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.received.append(Received(self.path, dict(self.headers), body))
        with suppress(OSError):
            if self.path == "/slow":
                self.wfile.write(b"HTTP/1.1 ")
                while not self.server.may_finish.wait(0.05):
                    self.wfile.write(b" ")
                self.wfile.write(b"200 OK\r\n\r\n")
            elif self.path != "/silent":
                self.send_response(self.server.status)
                self.send_header("Location", f"{self.server.url}/moved")
                if self.server.retry_after:
                    self.send_header("Retry-After", self.server.retry_after)
                self.end_headers()

    do_GET = do_POST

    def log_message(self, *arguments):
        pass


class Receiver(ThreadingHTTPServer):
    request_queue_size = 64
    retry_after = None

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.received, self.status, self.may_finish = [], 204, threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *error):
        self.may_finish.set()
        self.shutdown()
        self.server_close()

    def events(self):
        return [json.loads(request.body) for request in self.received]


def send_due():
    """What beat and the worker do, in this thread."""
    while reserved := sending.hand_out_turns():
        for webhook_id in reserved:
            sending.take_turn(webhook_id)
