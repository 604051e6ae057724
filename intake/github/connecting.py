"""Saving a connection's settings, and what each change means for the sync."""

import secrets
from dataclasses import dataclass
from datetime import datetime

from intake.github import identity, tokens
from intake.github.sync import pulls, turns
from intake.models import GitHubConnection, GitHubSync
from operations.refusal import invalid
from tracker.editing import set_changed
from workspaces import log
from workspaces.actors import Actor

NO_TROUBLE = {"problem": "", "needs_a_person": False, "failures": 0, "troubled_since": None}


@dataclass(frozen=True)
class Settings:
    """None leaves one as it is. An empty `token` removes it."""

    repository: str
    new_secret: bool
    pool_label: str | None = None
    token: str | None = None
    api_url: str | None = None
    write_back: bool | None = None


def save(actor: Actor, connection: GitHubConnection, given: Settings, now: datetime) -> None:
    """The caller has passed `enter_intake`."""
    names = ("repository", "pool_label", "api_url", "write_back")
    columns = {name: getattr(given, name) for name in names if getattr(given, name) is not None}
    old, old_digest = set_changed(connection, columns), connection.token_digest
    if "api_url" in old and connection.has_token:
        if given.token is None:
            raise invalid("token", "Give the token again, since it would go to another address.")
        identity.forget_repository(connection)  # Another server has ids of its own.
    if given.token is not None:
        tokens.keep(connection, given.token)
    if given.write_back and not connection.has_token:
        raise invalid("write_back", "Writing back needs a token.")
    connection.write_back &= connection.has_token
    if is_new_secret := given.new_secret or not connection.secret:
        connection.secret = secrets.token_hex(32)
    connection.save()
    is_new_token = connection.token_digest != old_digest
    if not connection.has_token:
        GitHubSync.objects.filter(connection=connection).delete()
    elif old or given.token:
        _start_afresh(connection, is_new_token, "pool_label" in old, now)
    details = {name: getattr(connection, name) for name in names}
    details |= {"new_secret": is_new_secret, "new_token": is_new_token}
    log.record(actor, "github.connected", connection.project.key, now, **details)


def _start_afresh(
    connection: GitHubConnection, is_new_token: bool, is_new_label: bool, now: datetime
) -> None:
    """A run that is under way stops at its next step, and the next begins at once."""
    GitHubSync.objects.get_or_create(connection=connection)
    syncs = GitHubSync.objects.filter(connection=connection)
    syncs.update(is_outdated=True, next_at=now, **NO_TROUBLE)
    sync = syncs.get()
    for name in (pulls.NO_CHECK_RUNS, turns.LAST_PROBLEMS):
        sync.marks.pop(name, None)
    syncs.update(marks=sync.marks, **({"wait_until": None} if is_new_token else {}))
    if is_new_label:
        sync.pages.filter(listing="issues").update(etag="")
