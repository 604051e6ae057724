"""The runner's side of a lease that it sees through: what it tells the server, and learns."""

import os
from contextlib import suppress
from typing import Any, NamedTuple

from dibs.client import Client, DibsError, Refused, types
from dibs.client.base import given
from dibs.client.errors import is_overtaken
from dibs.client.resuming import through_expiry
from dibs.runner.workplace import SavedWork


class Check(NamedTuple):
    passed: bool
    output: str


class Supervision:
    def __init__(self, client: Client, task_id: str, generation: int, token: str = "") -> None:
        self.token = token or os.urandom(16).hex()
        self.is_finished = False
        """Whether the server has the final record, or never will."""
        self._client = client
        self._quoted = {"task_id": task_id, "generation": generation, "token": self.token}

    def begin(self, lease: types.Lease, check_command: str | None, branch: str) -> None:
        """From here on, the lease ends only after `finish`."""
        through_expiry(
            lambda arguments: self._client.call("supervise_lease", **arguments),
            self._quoted
            | given(session_id=lease["session_id"], check_command=check_command, branch=branch),
            lambda: self._client.resume_lease(lease),
        )

    def has_successor(self, *, assume: bool = True) -> bool:
        """Whether the task has been leased since. Without a quick answer, it is as assumed."""
        with suppress(DibsError), self._client.with_limits(timeout=10, retries=0) as client:
            return bool(client.call("record_attempt", **self._quoted)["has_successor"])
        return assume

    def record(self, work: SavedWork) -> str | None:
        """Returns the ending that the agent has asked for."""
        return self._record(**_fields(work))["asked"]

    def finish(self, work: SavedWork, check: Check | None = None) -> None:
        result = {"check_passed": check.passed, "check_output": check.output} if check else {}
        try:
            self._record(**_fields(work), **result, finished=True)
        except Refused as refusal:
            if not is_overtaken(refusal):  # Then there is no such attempt.
                raise
        self.is_finished = True

    def _record(self, **fields: Any) -> Any:
        return self._client.call("record_attempt", **self._quoted, **fields)


def _fields(work: SavedWork) -> dict[str, Any]:
    return given(branch=work.branch, commit=work.commit, diffstat=work.diffstat)
