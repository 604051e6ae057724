"""A stand-in for GitHub's REST API on loopback: pages, ETags, limits, redirects and faults."""

import hashlib
import json
import re
import socket
import threading
import time
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.github import routes
from tests.github.repository import Repository

TOKEN = "ghp_" + "S3cr3t" * 6
LIMIT = 5_000
DROP_REPLY = "drop the reply"
"""The request has its effect, and the connection is then closed."""


class Exchange(NamedTuple):
    method: str
    path: str
    status: int
    body: dict | None


class StandIn:
    """With a `description`, whatever departs from it is in `departures`."""

    def __init__(self, description=None, repository=None):
        self.description, self.repo = description, repository or Repository()
        self.others = []
        self.token, self.left, self.page_size = TOKEN, LIMIT, 100
        self.resets_at = None
        self.is_lean = description is None
        """It sends only the fields that it was given, as an older server lacks many."""
        self.link_host = ""
        self.log, self.departures, self.authorizations = [], [], []
        self.before_answer = lambda method, path: None
        self._faults, self._lock = [], threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stand_in = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/api/v3"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def fail(self, pattern, how, times=1, after=0, message="It failed", **headers):
        """For requests like "GET /issues": a status to answer with, or `DROP_REPLY`."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        self._faults.append(
            {"pattern": pattern, "how": how, "times": times, "after": after}
            | {"reply": (how, {"message": message}, headers)}
        )

    def mend(self):
        self._faults.clear()

    @property
    def writes(self):
        return [each for each in self.log if each.method != "GET" and each.status < 300]

    def _fault_for(self, request):
        for fault in self._faults:
            if fault["times"] and re.fullmatch(fault["pattern"], request):
                fault["after"] -= 1
                if fault["after"] < 0:
                    fault["times"] -= 1
                    return fault
        return None

    def exchange(self, method, address, headers, body):
        """The status, body and headers; or None to hang up."""
        parts = urlsplit(address)
        query = dict(parse_qsl(parts.query))
        place = re.fullmatch(r"/api/v3/(repos/[^/]+/[^/]+|repositories/\d+)(.*)", parts.path)
        self.authorizations.append(headers.get("Authorization"))
        if not place:
            return *routes.NOT_FOUND, {}
        home, path = place.groups()
        self.before_answer(method, path)
        with self._lock:
            if self.description:
                self.description.check_request(method, path, query, body)
            fault = self._fault_for(f"{method} {path}")
            if headers.get("Authorization") != f"token {self.token}":
                status, reply, extra = 401, {"message": "Bad credentials"}, {}
            elif self.left <= 0:
                status, reply, extra = 403, {"message": "API rate limit exceeded"}, {}
            elif fault and fault["how"] != DROP_REPLY:
                status, reply, extra = fault["reply"]
            else:
                status, reply, extra = self._answer(method, home, path, query, body)
            etag = f'W/"{hashlib.sha1(json.dumps(reply).encode()).hexdigest()}"'
            if method == "GET" and status == 200:
                extra = extra | {"etag": etag}
                if headers.get("If-None-Match") == etag:
                    status, reply = 304, None
            if self.description and not fault:
                completed = self.description.completed_reply(method, path, status, reply)
                reply = reply if self.is_lean else completed
            self.left -= status != 304 and self.left > 0
            self.log.append(Exchange(method, path, status, body))
            limits = {"limit": LIMIT, "remaining": self.left}
            limits["reset"] = int(self.resets_at or time.time() + 3_600)
            extra = {f"x-ratelimit-{name}": value for name, value in limits.items()} | extra
            return None if fault and fault["how"] == DROP_REPLY else (status, reply, extra)

    def _answer(self, method, home, path, query, body):
        repositories = (*self.others, self.repo)
        homes = {f"repos/{each.name}".lower(): each for each in repositories}
        homes |= {f"repositories/{each.id}": each for each in repositories}
        repo, by_id = homes.get(home.lower()), f"{self.url}/repositories/{self.repo.id}{path}"
        if repo is None and home.removeprefix("repos/").lower() in self.repo.former_names:
            return 301, {"message": "Moved Permanently"}, {"location": by_id}
        if repo is None:
            return *routes.NOT_FOUND, {}
        found = routes.answer(repo, method, path, query, body)
        if not isinstance(found, routes.Paged):
            elsewhere = {"location": f"{self.url}/repositories/1/issues/1"}
            return *found, elsewhere if found[0] == 301 else {}
        size, page = min(int(query.get("per_page", 30)), self.page_size), int(query.get("page", 1))
        items = [found.as_json(row) for row in found.rows[(page - 1) * size : page * size]]
        following = f"{self.link_host or self.url}/repositories/{repo.id}{path}"
        link = f'<{following}?{urlencode(query | {"page": page + 1})}>; rel="next"'
        has_more = page * size < len(found.rows)
        return (
            200,
            {found.under: items} if found.under else items,
            {"link": link} if has_more else {},
        )


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def setup(self):
        super().setup()
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _serve(self):
        stand_in, sent = (
            self.server.stand_in,
            self.rfile.read(int(self.headers["Content-Length"] or 0)),
        )
        try:
            reply = stand_in.exchange(
                self.command, self.path, self.headers, json.loads(sent or "null")
            )
        except Exception:
            stand_in.departures.append(
                f"{self.command} {self.path}\n{traceback.format_exc()[-1500:]}"
            )
            reply = None
        if reply is None:
            self.close_connection = True
            return
        status, body, headers = reply
        content = b"" if body is None else json.dumps(body).encode()
        self.send_response(status)
        headers = {"content-type": "application/json; charset=utf-8", **headers}
        for name, value in (headers | {"content-length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = _serve

    def log_message(self, *_):
        pass
