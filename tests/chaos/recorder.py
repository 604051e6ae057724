"""The runners' way to the web processes: a balancer that writes their calls into the history."""

import http.client
import json
import random
import re
import threading
import time
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.chaos.history import NO_ANSWER, Call

RECORDED = {
    "claim_task": re.compile(r"/api/v1/leases"),
    "claim_next_task": re.compile(r"/api/v1/leases/next"),
    "record_attempt": re.compile(r"/api/v1/leases/[^/]+/record"),
    "review_issue": re.compile(r"/api/v1/issues/[^/]+/review"),
}


class Recorder(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, ports, keys, journal):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.ports, self.journal, self.url = ports, journal, f"http://127.0.0.1:{self.server_port}"
        self.names = {f"Bearer {key}": name for name, key in keys.items()}
        self.first_sent, self.is_closed = {}, False
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        self.is_closed = True
        self.shutdown()
        self.server_close()


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):  # Its runner was killed.
            super().handle()

    def do_GET(self):
        body, sent = self.rfile.read(int(self.headers["Content-Length"] or 0)), time.time()
        response, reply = self._forward(body)
        for operation, path in RECORDED.items():
            if self.command == "POST" and path.fullmatch(self.path) and not self.server.is_closed:
                self._record(operation, body, sent, reply)
        if response is None:
            self.close_connection = True
            return
        self.send_response_only(response.status)
        for name, value in response.getheaders():
            if name.lower() not in ("content-length", "transfer-encoding"):
                self.send_header(name, value)
        self.send_header("Content-Length", len(reply))
        self.end_headers()
        self.wfile.write(reply)

    do_POST = do_PATCH = do_GET

    def _forward(self, body):
        port = random.choice(self.server.ports)
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=90)) as upstream:
            try:
                upstream.request(self.command, self.path, body, dict(self.headers))
                response = upstream.getresponse()
                return response, response.read()
            except (OSError, http.client.HTTPException):
                return None, b""

    def _record(self, operation, body, sent, reply):
        """Each sending by itself, since a runner may die before its call has an answer."""
        with suppress(ValueError):  # A body that was cut short.
            server, arguments = self.server, json.loads(body)
            reply = json.loads(reply) if reply else {"code": NO_ANSWER}
            if request_id := arguments.get("request_id") or self.headers["Idempotency-Key"]:
                sent = server.first_sent.setdefault(request_id, sent)
            refusal = NO_ANSWER if reply.get("code") == "busy" else reply.get("code", "")
            agent = server.names[self.headers["Authorization"]]
            call = Call(agent, operation, arguments, sent, time.time(), reply, refusal)
            if not operation.startswith("claim") or refusal or reply.get("lease"):
                server.journal.add_call(call, "runner call")
