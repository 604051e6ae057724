"""The shapes of arguments and replies. A reply may hold more fields than are named here."""

from typing import Any, Literal, NotRequired, TypedDict

Source = Literal["bug", "assignment", "spec_gap", "failure_triage", "review", "merge"]
LeaseAction = Literal["heartbeat", "release", "complete"]
ResultStatus = Literal["passed", "failed", "blocked", "skipped"]
FailureKind = Literal["product_bug", "test_bug", "flaky", "environment", "unknown"]
WorkAction = Literal[
    "edit",
    "plan",
    "next_phase",
    "update",
    "integrating",
    "failure",
    "recovered",
    "merged",
    "complete",
    "release",
]
Record = dict[str, Any]


class Filters(TypedDict, total=False):
    project: str | None
    source: Source | None
    label: str | None
    assigned: str | None


class Handoff(TypedDict, total=False):
    """What a holder leaves for the next one."""

    note: str | None
    branch: str | None
    commit: str | None
    links: list[str] | None


class LeaseUpdate(Handoff, total=False):
    ttl_seconds: int | None
    failed: bool | None
    question: str | None
    heard: list[int] | None


class WorkUpdate(TypedDict, total=False):
    phases: list[str]
    phase: str
    note: str
    branch: str
    commit: str
    close: bool
    keep_open: bool
    heard: list[int]


class Usage(TypedDict, total=False):
    """An attempt's running totals. What is not known is left out, or None.

    The counts do not overlap: `input_tokens` is without those read from the cache.
    """

    cost_usd: float | None
    input_tokens: int | None
    cached_tokens: int | None
    output_tokens: int | None
    model: str | None


class Log(TypedDict):
    task_id: str
    generation: int | None
    text: str
    next_offset: int
    left_out: int
    live: bool


class ScorePart(TypedDict):
    part: str
    points: int
    reason: str


class Row(TypedDict):
    task_id: str
    source: Source
    project: str
    ref: str
    title: str
    score: int
    explain: list[ScorePart]
    pinned: bool
    labels: list[str]
    claim_args: Record | None
    holder: Record | None


class Task(Row):
    cause: str | None
    finished_by: str
    failures: list[Record]
    attempts: list[Record]
    description: NotRequired[str]
    comments: NotRequired[list[Record]]
    repro_command: NotRequired[str]
    parent: NotRequired[str]
    ancestors: NotRequired[list[Record]]
    children: NotRequired[list[Record]]
    waits_for: NotRequired[list[str]]
    case: NotRequired[str]
    steps: NotRequired[str]


class Inbox(TypedDict):
    as_of: str
    has_more: bool
    next_cursor: str | None
    tasks: list[Row]


class Lease(TypedDict):
    task_id: str
    generation: int
    state: Literal["held", "released", "completed", "expired", "withdrawn"]
    agent: str
    client: str | None
    session_id: str
    expires_at: str
    ttl_seconds: int
    branch: str | None
    commit: str | None


class Grant(TypedDict):
    lease: Lease
    task: Task
    already_yours: bool


class Message(TypedDict):
    id: int
    kind: str
    held: str
    target: str
    author: str
    text: str
    comment_id: int | None
    created_at: str
    repeat: bool


class Messages(TypedDict):
    messages: list[Message]
    more_messages: bool


class LeaseReply(Messages):
    lease: Lease
    already_done: bool
    next: NotRequired[str]


class Claim(TypedDict):
    claim_id: int
    target: str
    state: str
    end_reason: str | None
    release_reason: str | None
    reserve: bool
    agent: str
    person: str
    client: str | None
    session_id: str
    branch: str | None
    stage: str | None
    last_activity_at: str


class Start(TypedDict):
    claim: Claim
    already_yours: bool
    resumed: bool
    resume_token: str
    attempts: list[Record]
    title: str
    brief: str
    issues: list[Record]
    issue_count: int


class ClaimReply(Messages):
    claim: Claim
    already_done: bool
    close_refusal: Record | None


class Holds(TypedDict):
    leases: list[Lease]
    claims: list[Claim]


class Change(TypedDict):
    kind: str
    ref: str
    actor: str
    at: str
    summary: str


class Changes(TypedDict):
    changes: list[Change]
    next_cursor: str
    has_more: bool
