"""A worktree from its making to its removal, by its own runner or, after a crash, by the next."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from dibs.client import Client, DibsError, types
from dibs.plugin.checkout import Checkout
from dibs.runner.git import GitError
from dibs.runner.supervision import Supervision
from dibs.runner.worktrees.records import Record, Records
from dibs.runner.worktrees.repository import Repository
from dibs.runner.worktrees.worktree import Worktree, commits_sent_back, plan


@contextmanager
def own_worktree(
    checkout: Checkout,
    client: Client,
    grant: types.Grant,
    supervision: Supervision,
    is_stopped: Callable[[], bool],
) -> Iterator[Worktree]:
    repository, task = Repository(checkout), grant["task"]
    records = Records(repository)
    rescue_abandoned(repository, client, is_stopped, holding=task["task_id"])
    record = plan(
        repository,
        grant,
        login=client.login.identity,
        token=supervision.token,
        default_branch=client.call("get_project", project=task["project"])["default_branch"] or "",
        gives_up=is_stopped,
    )
    with records.locked(record.name) as locks:
        worktree = Worktree(
            repository,
            record,
            subfolder=checkout.subfolder,
            sent_back=commits_sent_back(task),
            merges_default=bool(task.get("merge_default_branch")),
            locks=locks,
        )
        try:
            worktree.create()
            yield worktree
        finally:
            with suppress(GitError, OSError):  # Its record stays, so a later runner tries again.
                worktree.close(is_recorded=supervision.is_finished)


def rescue_abandoned(
    repository: Repository, client: Client, is_stopped: Callable[[], bool] = bool, holding: str = ""
) -> list[str]:
    """Save, push, record and remove what runners that have gone left. Returns what to tell.

    `holding` is a task that the caller holds, and whose branch is therefore free to advance.
    """
    records, told = Records(repository), []
    for name in [each.name for each in records]:
        with suppress(DibsError, OSError), records.locked(name):
            if record := records.read(name):
                told.append(_rescue(repository, record, client, is_stopped, holding))
            else:
                records.remove(name)
    return list(filter(None, told))


def _rescue(
    repository: Repository,
    record: Record,
    client: Client,
    is_stopped: Callable[[], bool],
    holding: str,
) -> str:
    is_ours = record.login == client.login.identity
    if not is_ours and not record.has_worktree:
        return ""  # It only waits for a runner that can tell its server.
    supervision = Supervision(client, record.task_id, record.generation, record.token)

    def may_advance() -> bool:
        return is_ours and (record.task_id == holding or not supervision.has_successor())

    worktree = Worktree(repository, record)
    work = worktree.save(may_advance, is_stopped)
    if is_ours and work.is_saved:
        with suppress(DibsError):
            supervision.finish(work)
    worktree.close(is_recorded=supervision.is_finished)
    if not (work.fault or work.commit):
        return ""
    what = work.fault or f"Its work is saved on {work.branch}."
    return f"An earlier runner left {record.task_id} unfinished. {what}"
