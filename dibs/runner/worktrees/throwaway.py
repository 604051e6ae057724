"""A worktree in which nothing is worth keeping: a review's or a landing's."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from dibs import files
from dibs.client import Client, DibsError, types
from dibs.client.api import quoted
from dibs.plugin.checkout import Checkout
from dibs.runner.git import Git, GitError
from dibs.runner.workplace import Workplace
from dibs.runner.worktrees.branches import short_name
from dibs.runner.worktrees.records import Records
from dibs.runner.worktrees.repository import Repository

KIND = "throwaway"
LEFT_BEHIND = "Its runner was killed."


class Throwaway(Workplace):
    def __init__(
        self, repository: Repository, root: Path, subfolder: str, locks: Sequence[int]
    ) -> None:
        self.root, self.folder, self.locks = root, root / subfolder, locks
        self.repository = repository

    def check_out(self, commit: str) -> Git:
        """Afresh, so that no file is there but the commit's."""
        if self.root.exists():
            self.repository.remove_worktree(self.root)
        git = self.repository.add_worktree(self.root, commit)
        self.folder.mkdir(parents=True, exist_ok=True)
        return git


@contextmanager
def throwaway(checkout: Checkout, client: Client, lease: types.Lease) -> Iterator[Throwaway]:
    repository = Repository(checkout)
    clear_abandoned(repository, client)
    root = repository.new_worktree_path(short_name(lease["task_id"]))
    records, name = Records(repository, KIND), root.name
    with records.locked(name) as locks:
        record = {"path": str(root), "login": client.login.identity, "lease": quoted(lease)}
        files.write_json(records.path(name, "json"), record)
        try:
            yield Throwaway(repository, root, checkout.subfolder, locks)
        finally:
            with suppress(GitError, OSError):  # Its record stays, so a later runner tries again.
                repository.remove_worktree(root)
                records.remove(name)


def clear_abandoned(repository: Repository, client: Client) -> None:
    """Remove what killed runners left, and free their tasks without waiting for the expiry."""
    records = Records(repository, KIND)
    for name in records.names():
        with suppress(DibsError, OSError), records.locked(name):
            if record := files.read_json(records.path(name, "json")):
                repository.remove_worktree(Path(record["path"]))
            records.remove(name)
            if record.get("login") == client.login.identity:
                client.call(
                    "update_task_lease", **record["lease"], action="release", note=LEFT_BEHIND
                )
