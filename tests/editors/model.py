"""A model on loopback whose every answer is chosen by the test."""

import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class ToolCall(NamedTuple):
    name: str
    arguments: dict | str
    id: str = ""


class MockModel(ThreadingHTTPServer):
    """Each of the agent's turns waits in `turns`, as its request and a queue for the answer.

    The answer is a `ToolCall`, or the model's last words. `api` is a module of `apis`.
    While `refusal` is an HTTP status, every request gets the provider's error for that.
    """

    def __init__(self, api):
        super().__init__(("127.0.0.1", 0), Handler)
        self.api = api
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.turns = queue.Queue()
        self.refusal = None
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.path.partition("?")[0].endswith(model.api.PATH):
            self.send_error(404)
            return
        if model.refusal:
            self._refuse(model.refusal)
            return
        step = "Fine."  # Clients also ask for titles and the like, and then offer no tools.
        if model.api.tools(request):
            answers = queue.Queue()
            model.turns.put((request, answers))
            if (step := answers.get()) is None:
                return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in model.api.events(step):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def _refuse(self, status):
        body = json.dumps({"error": self.server.api.ERRORS[status]}).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass
