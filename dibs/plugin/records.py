"""What the session files and the index of claims hold. Times are seconds since the epoch."""

from typing import Literal, NotRequired, TypedDict

# `shell` is shared by the commands typed in one checkout; `process` lives as long as one
# `dibs mcp` or `dibs run`; `named` was chosen with --session or DIBS_SESSION.
SessionKind = Literal["shell", "process", "named"]
HoldKind = Literal["leases", "claims"]


class Hold(TypedDict, total=False):
    session_id: str
    # `resuming` is a dead process's claim that has yet to be moved on the server. Holds that
    # are over are kept for a while, so that a late call is answered with how they ended.
    state: Literal["held", "resuming", "lost", "ended"]
    started_at: float
    ended_at: float
    # News for the model, and when each listener was given it.
    notice: str
    told: dict[str, float]

    claim_id: int
    resume_token: str
    reported_at: float

    generation: int
    # A lease that was resumed after an expiry is still known by each generation since this one.
    first_generation: int
    # The holder has named a branch, so heartbeats do not send the checkout's.
    branch_named: str
    ttl_seconds: int
    renewed_at: float
    # The call that finishes the task, and the ref that it takes.
    finished_by: list[str]


class SessionRecord(TypedDict):
    session_id: str
    kind: SessionKind
    identity: str
    folder: str
    editor: str
    # The process that started the session's `dibs mcp`.
    editor_pid: NotRequired[int]
    # Where the agent last edited, if that was another worktree of the repository.
    worktree: NotRequired[str]
    # What the hook's own process could not do, for `dibs mcp` to do.
    passed_jobs: NotRequired[list[str]]
    checked_at: float
    fetched_at: NotRequired[float]
    leases: dict[str, Hold]
    claims: dict[str, Hold]


class IndexedClaim(TypedDict):
    identity: str
    target: str
    claim_id: int
    session_id: str
    file: str
