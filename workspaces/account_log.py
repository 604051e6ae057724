"""Changes to a person's account. It is the server's, so each of their workspaces logs them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.utils import timezone

from workspaces import log
from workspaces.actors import Actor
from workspaces.models import CURRENT_MEMBER, User

_password_setter: ContextVar[str] = ContextVar("password_setter", default="operator")


def record(by: str, user: User, action: str, **details: Any) -> None:
    for member in user.memberships.filter(CURRENT_MEMBER).select_related("workspace"):
        actor = Actor.server(member.workspace, by)
        log.record(actor, action, f"user:{user.username}", timezone.now(), **details)


@contextmanager
def passwords_set_by(name: str) -> Iterator[None]:
    """Django tells of a new password without saying who set it. Unnamed, it was the command."""
    token = _password_setter.set(name)
    try:
        yield
    finally:
        _password_setter.reset(token)


def record_password(user: User) -> None:
    by = _password_setter.get()
    is_own = by == f"user:{user.username}"
    record(by, user, "member.password_changed" if is_own else "member.password_reset")
