"""A filled server, and a lean client to load it with."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from dibs.client.base import new_request_id
from tests.support.installation import Installation

ROOT = Path(__file__).resolve().parent.parent


class Caller:
    """One agent on one kept-alive connection. Any refusal stops the benchmark."""

    def __init__(self, port: int, key: str) -> None:
        self.connection = HTTPConnection("127.0.0.1", port, timeout=120)
        self.headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}

    def call(self, method: str, path: str, **body: Any) -> Any:
        self.connection.request(
            method, path, json.dumps(body).encode() if body else None, self.headers
        )
        response = self.connection.getresponse()
        reply = response.read()
        if response.status >= 300:
            raise RuntimeError(f"{method} {path}: {response.status} {reply[:300]!r}")
        return json.loads(reply)

    def claim_next(self, session: str, **filters: Any) -> dict[str, Any]:
        return self.call("POST", "/api/v1/leases/next", session_id=session, **filters)["lease"]

    def update(self, lease: dict[str, Any], action: str) -> None:
        quoted = {name: lease[name] for name in ("session_id", "generation")}
        self.call("POST", f"/api/v1/leases/{lease['task_id']}", action=action, **quoted)


class RetrySafeCaller(Caller):
    """Gives each call a request id, as the Python client does."""

    def call(self, method: str, path: str, **body: Any) -> Any:
        self.headers["Idempotency-Key"] = new_request_id()
        return super().call(method, path, **body)


@contextmanager
def filled(
    tasks: int, database_url: str = "", source: Path = ROOT
) -> Iterator[tuple[Installation, list[str]]]:
    """An installation with that many tasks, not yet serving, and its clients' keys."""
    with tempfile.TemporaryDirectory(prefix="dibs-bench-") as folder:
        env = {"DIBS_RATE_LIMIT": "1000000", "PYTHONPATH": str(source)}
        installation = Installation(folder, database_url, **env)
        command = [sys.executable, "-m", "benchmarks.backlog", str(tasks)]
        keys = subprocess.check_output(command, env=installation.env, cwd=source, text=True).split()
        try:
            yield installation, keys
        finally:
            installation.stop()
