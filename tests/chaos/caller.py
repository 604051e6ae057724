"""One agent's calls: each is repeated, on any web process, until it has a definite answer."""

import http.client
import json
import threading
import time
import uuid
from collections import Counter
from urllib.parse import urlencode

from dibs.plugin.upstream import HEADERS as MCP_HEADERS
from tests.chaos.history import Call

PATIENCE_SECONDS = 1800
FIRST_TIMEOUT = 4
ROUTES = {
    "create_project": "POST /projects",
    "update_project": "PATCH /projects/{project}",
    "update_settings": "PATCH /settings",
    "update_agent": "PATCH /agents/{name}",
    "create_issue": "POST /projects/{project}/issues",
    "record_commit": "POST /projects/{project}/commits",
    "whats_changed_since": "POST /projects/{project}/changes",
    "add_comment": "POST /comments",
    "report_usage": "POST /leases/{task_id}/usage",
    "report_claim_usage": "POST /claims/{claim_id}/usage",
    "requeue_task": "POST /tasks/{task_id}/requeue",
    "claim_task": "POST /leases",
    "claim_next_task": "POST /leases/next",
    "update_task_lease": "POST /leases/{task_id}",
    "start_work": "POST /claims",
    "update_work": "POST /claims/{claim_id}",
    "list_holds": "GET /holds",
    "list_issues": "GET /projects/{project}/issues",
    "get_issue": "GET /issues/{ref}",
    "list_comments": "GET /comments",
    "get_costs": "GET /costs",
    "list_log": "GET /log",
    "get_task": "GET /tasks/{task_id}",
}
OVER_MCP = ("claim_task", "claim_next_task", "update_task_lease", "add_comment")


class Mishaps:
    """The faults that strike a client. They are ordered, and the next callers suffer them."""

    def __init__(self):
        self.pending, self.suffered = Counter(), Counter()
        self.lock = threading.Lock()

    def order(self, kind, count):
        with self.lock:
            self.pending[kind] += count

    def take(self, kind):
        with self.lock:
            is_due = self.pending[kind] > 0
            self.pending[kind] -= is_due
            return is_due

    def note(self, kind):
        with self.lock:
            self.suffered[kind] += 1


class Caller:
    def __init__(self, name, key, ports, journal, mishaps, random, uses_mcp=False):
        self.name, self.ports, self.journal, self.mishaps = name, ports, journal, mishaps
        self.random, self.uses_mcp = random, uses_mcp
        self.headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        self.connections = {}
        self.is_dismissed = False

    def call(self, operation, **arguments):
        call = self.ask(operation, **arguments)
        self.journal.add_call(call)
        return call

    def read(self, operation, **arguments):
        call = self.ask(operation, **arguments)
        assert not call.refusal, f"{call} got {call.reply}"
        return call.reply

    def read_all(self, operation, rows="items", **arguments):
        while True:
            page = self.read(operation, limit=100, **arguments)
            yield from page[rows]
            if not page.get("has_more", page["next_cursor"]):
                return
            assert page["next_cursor"] != arguments.get("cursor"), f"{operation} has no last page"
            arguments["cursor"] = page["next_cursor"]

    def ask(self, operation, **arguments):
        """A call that is left out of the history."""
        call = Call(self.name, operation, arguments, sent=time.time())
        request = self._request(operation, arguments)
        while not call.answered:
            assert time.time() < call.sent + PATIENCE_SECONDS, f"No answer to {call}"
            assert not self.is_dismissed, "The run is over"
            if call.tries:
                time.sleep(self.random.uniform(0, min(0.1 * 2 ** min(call.tries, 5), 2)))
            call.tries += 1
            reply = self._exchange(FIRST_TIMEOUT * call.tries, *request)
            if reply is not None and reply.get("code") != "busy":
                call.reply, call.refusal, call.answered = reply, reply.get("code", ""), time.time()
        return call

    def close(self):
        for connection in self.connections.values():
            connection.close()

    def _request(self, operation, arguments):
        if self.uses_mcp and operation in OVER_MCP:
            params = {"name": operation, "arguments": arguments | {"request_id": uuid.uuid4().hex}}
            message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
            return "POST", "/mcp", json.dumps(message), self.headers | MCP_HEADERS
        method, path = ROUTES[operation].split()
        url = "/api/v1" + path.format(**{"project": "WEB"} | arguments)
        arguments = {name: value for name, value in arguments.items() if f"{{{name}}}" not in path}
        if method == "GET":
            return method, f"{url}?{urlencode(arguments)}", None, self.headers
        if operation != "whats_changed_since":
            arguments = arguments | {"request_id": uuid.uuid4().hex}
        return method, url, json.dumps(arguments), self.headers

    def _exchange(self, timeout, method, *request):
        """The reply, or None if there was none."""
        port = self.random.choice(self.ports)
        if port not in self.connections:
            self.connections[port] = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        connection = self.connections[port]
        try:
            connection.request(method, *request)
            connection.sock.settimeout(timeout)
            if method == "POST" and self.mishaps.take("dropped reply"):
                self.mishaps.note("dropped reply")
                # Either the write is done, or its repeat races it.
                if self.random.random() < 0.5:
                    connection.getresponse().read()
                raise ConnectionAbortedError
            response = connection.getresponse()
            body = response.read()
        except (OSError, http.client.HTTPException):
            connection.close()
            return None
        try:
            reply = json.loads(body)
        except ValueError:
            return {"code": f"HTTP {response.status} {body[:100]}"}
        if "jsonrpc" in reply:
            return (
                reply["result"]["structuredContent"] if "result" in reply else {"code": str(reply)}
            )
        return reply
