"""What is written down about each attempt's worktree, so that it outlives its runner."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from dibs import files
from dibs.runner.groups import GRACE_SECONDS
from dibs.runner.worktrees.repository import Repository


@dataclass
class Record:
    path: str
    """The worktree."""
    login: str
    task_id: str
    generation: int
    token: str
    message: str
    """For its commit."""
    default_branch: str
    default_commit: str
    start: str
    branch: str
    local_branch: str
    prepared: str = ""
    """The tree that the agent was given. Until there is one, there is no work to lose."""
    prepared_head: str = ""
    left_alone: list[str] = field(default_factory=list)
    commit: str = ""
    """Once there is one, it has all the work but what is `left_out`."""
    left_out: list[str] = field(default_factory=list)
    is_pushed: bool = False
    conflicted: str = ""
    """The tree that merging the default branch left, if that had conflicts."""

    @property
    def name(self) -> str:
        return Path(self.path).name

    @property
    def has_worktree(self) -> bool:
        return Path(self.path).exists()


class Records:
    def __init__(self, repository: Repository, kind: str = "worktrees") -> None:
        self._folder = repository.folder / "dibs" / kind

    def __iter__(self) -> Iterator[Record]:
        return filter(None, map(self.read, self.names()))

    def names(self) -> list[str]:
        return sorted(path.stem for path in self._folder.glob("*.json"))

    def read(self, name: str) -> Record | None:
        with suppress(TypeError):  # It has just been removed.
            return Record(**files.read_json(self.path(name, "json")))
        return None

    def write(self, record: Record) -> None:
        files.write_json(self.path(record.name, "json"), asdict(record))

    def remove(self, name: str) -> None:
        for kind in ("json", "commands", "runner"):
            files.remove(self.path(name, kind))

    @contextmanager
    def locked(self, name: str) -> Iterator[list[int]]:
        """While a runner sees to the worktree. Raises TimeoutError if another does.

        It gives a lock for watchdogs to inherit, so that whoever comes after a killed runner
        waits until its commands have been stopped.
        """
        with (
            files.FileLock(self.path(name, "runner"), wait=0),
            files.FileLock(self.path(name, "commands"), wait=2 * GRACE_SECONDS) as commands,
        ):
            yield [commands.fileno()]

    def path(self, name: str, kind: str) -> str:
        return str(Path(self._folder, f"{name}.{kind}"))
