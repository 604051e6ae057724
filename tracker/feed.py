"""Writing a project's change feed, and the commits and deploys in it."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from operations.bulk import insert_rows
from tracker import commit_order
from tracker.models import Change, Commit, Counter, Deploy, Project
from tracker.numbering import take_numbers
from workspaces.actors import Actor

SUMMARY_LENGTH = 200


class Entry(NamedTuple):
    kind: str
    ref: str
    summary: str


def publish(actor: Actor, project: Project, entries: Sequence[Entry], now: datetime) -> None:
    """Add to the feed. Do it last, after `reconcile`: it locks the project's change counter."""
    if not entries:
        return
    numbers = take_numbers(project, Counter.Kind.CHANGE, len(entries))
    # Times part a restore's changes from later ones, even if this clock is behind the restorer's.
    now = max(now, actor.workspace.restored_at or now)
    insert_rows(
        [
            Change(
                project_id=project.pk,
                number=number,
                kind=entry.kind,
                ref=entry.ref,
                actor=actor.name,
                at=now,
                summary=first_line(entry.summary),
            )
            for number, entry in zip(numbers, entries, strict=True)
        ]
    )


def first_line(text: str) -> str:
    line = text.strip().partition("\n")[0].strip()
    return line if len(line) <= SUMMARY_LENGTH else line[: SUMMARY_LENGTH - 1] + "…"


def add_commit(
    actor: Actor,
    project: Project,
    now: datetime,
    sha: str,
    message: str = "",
    branch: str = "",
    author: str = "",
) -> Commit:
    """Record a commit once, however often it is reported."""
    commit_order.note(project, [sha], branch)
    details = {"message": message, "branch": branch, "author": author, "at": now}
    commit, created = Commit.objects.get_or_create(project=project, sha=sha, defaults=details)
    if created:
        publish(actor, project, [Entry(Change.Kind.COMMIT, sha, message or sha)], now)
    return commit


def add_deploy(actor: Actor, project: Project, now: datetime, sha: str, environment: str) -> Deploy:
    deploy = Deploy.objects.create(project=project, sha=sha, environment=environment, at=now)
    publish(actor, project, [Entry(Change.Kind.DEPLOY, sha, f"Deployed to {environment}")], now)
    return deploy
