"""What a runner is doing, as its terminal and the server are told."""

from typing import Literal, NamedTuple


class RunningTask(NamedTuple):
    """One agent's task."""

    agent: int
    task_id: str
    title: str
    started_at: float


class Status(NamedTuple):
    """Times are those of the monotonic clock."""

    state: Literal["working", "waiting", "backing_off", "gone"] = "waiting"
    reason: str = ""
    retry_at: float | None = None
    stuck: bool = False
    work: tuple[RunningTask, ...] = ()
    completed: int = 0
    failed: int = 0
