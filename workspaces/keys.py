"""Making keys, and finding the actor behind one."""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from operations import sql, trace
from operations.refusal import Refusal
from workspaces.actors import Actor
from workspaces.models import Agent, Key, Member, Scope, User, Workspace

PREFIX_LENGTH = 11
LAST_USE_PRECISION = timedelta(minutes=1)

KEY, AGENT = sql.Columns(Key, "k"), sql.Columns(Agent, "a")
WORKSPACE, MEMBER, USER = (
    sql.Columns(Workspace, "w"),
    sql.Columns(Member, "m"),
    sql.Columns(User, "u"),
)
FIND_KEY = f"""
    SELECT {KEY}, {AGENT}, {WORKSPACE}, {MEMBER}, {USER}
    FROM workspaces_key k
    JOIN workspaces_agent a ON a.id = k.agent_id
    JOIN workspaces_workspace w ON w.id = a.workspace_id
    JOIN workspaces_member m ON m.id = a.member_id
    JOIN workspaces_user u ON u.id = m.user_id
    WHERE k.digest = %(digest)s
"""


class Reach(NamedTuple):
    """The projects in which some keys let their agent go on with its work."""

    everywhere: bool
    projects: set[str]

    @classmethod
    def of(cls, keys: Iterable[Key]) -> "Reach":
        limits = {key.project_key for key in keys if key.scope != Scope.READ}
        return cls("" in limits, limits)

    def has(self, project_key: str) -> bool:
        return self.everywhere or project_key in self.projects


def digest(secret: str) -> str:
    # The secrets are long and random, so a quick hash is as safe as a slow one.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def issue(
    agent: Agent, scope: str, project_key: str = "", made_by: Member | None = None
) -> tuple[Key, str]:
    secret = f"dibs_{secrets.token_urlsafe(32)}"
    key = Key.objects.create(
        agent=agent,
        prefix=secret[:PREFIX_LENGTH],
        digest=digest(secret),
        scope=scope,
        project_key=project_key,
        made_by=made_by,
    )
    return key, secret


def authenticate(authorization: str) -> Actor:
    """The actor for an Authorization header. Read afresh each time, so changes apply at once."""
    scheme, _, secret = authorization.strip().partition(" ")
    secret = secret.strip()
    if scheme.lower() != "bearer" or not secret:
        raise _unauthenticated("Send a key as `Authorization: Bearer KEY`.")
    if secret.startswith("$"):
        raise _unauthenticated("The key is an unexpanded variable: set it for your client.")
    key = _key_with(digest(secret))
    if key is None:
        raise _unauthenticated("This server does not know the key.")
    agent, member = key.agent, key.agent.member
    if key.revoked_at:
        raise _unauthenticated("This key was revoked.")
    if agent.disabled_at or member.removed_at or not member.user.is_active:
        raise _unauthenticated("This key's agent is disabled.")
    _note_use(key)
    name = f"agent:{agent.name}"
    trace.note(caller=f"{agent.workspace.slug}/{name}")
    return Actor(agent.workspace, name, member, agent, key.scope, key.project_key, key.pk)


def _note_use(key: Key) -> None:
    now = timezone.now()
    if key.last_used_at is None or abs(now - key.last_used_at) >= LAST_USE_PRECISION:
        with transaction.atomic():
            Key.objects.filter(pk=key.pk).update(last_used_at=now)


def _key_with(digest: str) -> Key | None:
    for row in map(iter, sql.fetch(FIND_KEY, digest=digest)):
        key = KEY.read(row)
        key.agent = agent = AGENT.read(row)
        agent.workspace, agent.member = WORKSPACE.read(row), MEMBER.read(row)
        agent.member.user = USER.read(row)
        return key
    return None


def _unauthenticated(detail: str) -> Refusal:
    return Refusal(
        "unauthenticated", detail, next="Make a key under Settings or with `dibs key add`."
    )
