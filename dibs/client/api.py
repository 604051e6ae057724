"""`dibs.Client`: typed methods for an agent's everyday calls. `call` reaches all the others."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from dibs.client.base import BaseClient, given
from dibs.client.errors import DibsError
from dibs.client.held_lease import HeldLease
from dibs.client.resuming import through_expiry

if TYPE_CHECKING:
    from dibs.client import types


class Client(BaseClient):
    """One agent in one session. Calls raise `Refused` or `Unreachable`. Threads may share it."""

    def whoami(self) -> types.Record:
        me = self.call("whoami")
        if not isinstance(me, dict) or "server_time" not in me:
            raise DibsError(f"{self.login.url} answers, but not as Dibs does. Check the URL.")
        return me

    def list_agent_inbox(
        self,
        *,
        include_held: bool | None = None,
        limit: int | None = None,
        **filters: Unpack[types.Filters],
    ) -> types.Inbox:
        arguments = given(include_held=include_held, limit=limit, **filters)
        return self.call("list_agent_inbox", session_id=self.session_id, **arguments)

    def get_task(self, task_id: str) -> types.Task:
        return self.call("get_task", task_id=task_id)["task"]

    def claim_task(self, task_id: str, *, ttl_seconds: int | None = None) -> types.Grant:
        return self._take("claim_task", task_id=task_id, ttl_seconds=ttl_seconds)

    def resume_lease(self, lease: types.Lease) -> types.Grant:
        """Hold an expired lease's task again. It is refused if anyone has held it since."""
        arguments = given(
            task_id=lease["task_id"],
            session_id=lease["session_id"],
            client=self.client,
            ttl_seconds=lease.get("ttl_seconds"),
            resume_generation=lease["generation"],
        )
        return self.call("claim_task", **arguments)

    def claim_next_task(
        self,
        *,
        ttl_seconds: int | None = None,
        wait_seconds: int | None = None,
        **filters: Unpack[types.Filters],
    ) -> types.Grant | None:
        """Lease the best free task, or return None when there is no work."""
        grant = self._take(
            "claim_next_task", ttl_seconds=ttl_seconds, wait_seconds=wait_seconds, **filters
        )
        return grant if grant["lease"] else None

    def update_task_lease(
        self, lease: types.Lease, action: types.LeaseAction, **update: Unpack[types.LeaseUpdate]
    ) -> types.LeaseReply:
        arguments = given(task_id=lease["task_id"], action=action, **update)
        return self.call_on(lease, "update_task_lease", arguments)

    def report_usage(self, lease: types.Lease, **totals: Unpack[types.Usage]) -> types.Usage:
        """Report what the attempt has used so far, also after its lease has ended."""
        return self.call("report_usage", **quoted(lease), **given(**totals))["usage"]

    def append_log(self, lease: types.Lease, offset: int, text: str) -> int:
        """Add text, as it is, `offset` characters into the attempt's log. Returns the log's end."""
        # The offset makes a repeat harmless, with no receipt to store.
        reply = self.call("append_log", **quoted(lease), offset=offset, text=text, request_id=None)
        return reply["next_offset"]

    def get_task_log(
        self, task_id: str, *, generation: int | None = None, offset: int | None = None
    ) -> types.Log:
        return self.call("get_task_log", task_id=task_id, generation=generation, offset=offset)

    @contextmanager
    def lease(self, task_id: str, *, ttl_seconds: int | None = None) -> Iterator[HeldLease]:
        """Hold one task for the length of a `with` block. See `HeldLease`."""
        with HeldLease(self, self.claim_task(task_id, ttl_seconds=ttl_seconds)) as held:
            yield held

    @contextmanager
    def next_lease(
        self,
        *,
        ttl_seconds: int | None = None,
        wait_seconds: int | None = None,
        **filters: Unpack[types.Filters],
    ) -> Iterator[HeldLease | None]:
        """Like `lease`, for the best free task. The block gets None when there is no work."""
        grant = self.claim_next_task(ttl_seconds=ttl_seconds, wait_seconds=wait_seconds, **filters)
        if grant is None:
            yield None
            return
        with HeldLease(self, grant) as held:
            yield held

    def list_holds(
        self, *, project: str | None = None, agent: str | None = None, session_id: str | None = None
    ) -> types.Holds:
        return self.call("list_holds", project=project, agent=agent, session_id=session_id)

    def start_work(
        self,
        target: str,
        *,
        branch: str | None = None,
        take_over: bool | None = None,
        resume_token: str | None = None,
        reserve: bool | None = None,
    ) -> types.Start:
        return self._take(
            "start_work",
            target=target,
            branch=branch,
            take_over=take_over,
            resume_token=resume_token,
            reserve=reserve,
        )

    def update_work(
        self, claim: types.Claim, action: types.WorkAction, **update: Unpack[types.WorkUpdate]
    ) -> types.ClaimReply:
        arguments = given(claim_id=claim["claim_id"], action=action, **update)
        return self.call("update_work", session_id=self.session_id, **arguments)

    def report_claim_usage(self, claim: types.Claim, **totals: Unpack[types.Usage]) -> types.Usage:
        arguments = given(claim_id=claim["claim_id"], **totals)
        return self.call("report_claim_usage", session_id=self.session_id, **arguments)["usage"]

    def get_claim(self, claim_id: int) -> types.Claim:
        return self.call("get_claim", claim_id=claim_id)["claim"]

    def add_comment(
        self, target: str, text: str, *, question: bool | None = None, answers: int | None = None
    ) -> types.Record:
        arguments = given(target=target, text=text, question=question, answers=answers)
        return self.call("add_comment", session_id=self.session_id, **arguments)

    def list_comments(self, target: str, **paging: Any) -> types.Record:
        return self.call("list_comments", target=target, **paging)

    def read_messages(self, heard: Sequence[int] = ()) -> types.Messages:
        """For all that this session holds. Each comes again until its id is in `heard`."""
        return self.call("read_messages", session_id=self.session_id, heard=heard, request_id=None)

    def whats_changed_since(
        self,
        project: str,
        *,
        cursor: str | None = None,
        consumer: str | None = None,
        limit: int | None = None,
    ) -> types.Changes:
        """One page of changes. Passing a cursor acknowledges everything before it."""
        arguments = given(project=project, cursor=cursor, consumer=consumer, limit=limit)
        return self.call("whats_changed_since", **arguments)

    def what_should_i_test_next(self, project: str, limit: int | None = None) -> list[types.Record]:
        return self.call("what_should_i_test_next", project=project, limit=limit)["items"]

    def create_issue(self, project: str, title: str, **fields: Any) -> types.Record:
        fields = {"session_id": self.session_id, **fields}
        return self.call("create_issue", project=project, title=title, **fields)

    def search_issues(self, q: str, **filters: Any) -> list[types.Record]:
        return self.call("search_issues", q=q, **filters)["items"]

    def split_issue(self, ref: str, children: list[types.Record]) -> types.Record:
        """Each child has a `title`, and may have `after`: positions, from 1, of earlier ones."""
        return self.call("split_issue", ref=ref, children=children, session_id=self.session_id)

    def record_test_result(
        self, ref: str, status: types.ResultStatus, lease: types.Lease | None = None, **fields: Any
    ) -> types.Record:
        """Store a result. Given the lease of a run assignment, this also completes it."""
        return self._finish(lease, "record_test_result", {"ref": ref, "status": status, **fields})

    def attach_spec(self, ref: str, spec: str, lease: types.Lease | None = None) -> types.Record:
        return self._finish(lease, "attach_spec", {"ref": ref, "spec": spec})

    def triage_failure(
        self,
        ref: str,
        failure_kind: types.FailureKind | None = None,
        lease: types.Lease | None = None,
        **fields: Any,
    ) -> types.Record:
        arguments = given(ref=ref, failure_kind=failure_kind, **fields)
        return self._finish(lease, "triage_failure", arguments)

    def _take(self, operation: str, **arguments: Any) -> Any:
        holder = {"session_id": self.session_id, "client": self.client}
        return self.call(operation, **holder, **given(**arguments))

    def _finish(self, lease: types.Lease | None, operation: str, arguments: dict[str, Any]) -> Any:
        if not lease:
            return self.call(operation, **arguments)
        call = partial(self.call_on, lease, operation, arguments)
        held = self.held.get(lease["task_id"])
        return held.end_with(call) if held else call()

    def call_on(self, lease: types.Lease, operation: str, arguments: dict[str, Any]) -> Any:
        return through_expiry(
            lambda arguments: self.call(operation, **arguments),
            arguments | {"session_id": lease["session_id"], "generation": lease["generation"]},
            lambda: self.resume_lease(lease),
        )


def quoted(lease: types.Lease) -> dict[str, Any]:
    """The arguments that name a lease."""
    return {name: lease[name] for name in ("task_id", "session_id", "generation")}
