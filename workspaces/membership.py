"""Joining and leaving a workspace, and the rules about Owners."""

import secrets
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from operations.refusal import Refusal
from operations.transactions import pass_gate
from workspaces import keys, log, operators
from workspaces.actors import Actor
from workspaces.models import CURRENT_MEMBER, Agent, Invitation, Key, Member, Role, User, Workspace
from workspaces.signals import agent_disabled, key_revoked, membership_ended

INVITATION_LASTS = timedelta(days=7)


def lock_people(workspace: Workspace) -> None:
    """Changes to members, agents and keys go one at a time, so two Owners cannot both leave."""
    pass_gate("people", workspace.pk, alone=True)


def lock_people_as(actor: Actor) -> None:
    """To make a key or a link, which would outlive a removal or demotion made since the sign-in."""
    lock_people(actor.workspace)
    unchanged = actor.workspace.members.filter(CURRENT_MEMBER, role=actor.role)
    if actor.member and not unchanged.filter(pk=actor.member.pk).exists():
        raise Refusal("forbidden", "Your place in this workspace has just changed.")


def owners(workspace: Workspace) -> QuerySet[Member]:
    return workspace.members.filter(CURRENT_MEMBER, role=Role.OWNER, user__is_active=True)


def roles_managed_by(role: str) -> list[Role]:
    """Those whom someone in this role may invite, and make keys for."""
    if role not in (Role.OWNER, Role.ADMIN):
        return []
    return [each for each in Role if each != Role.OWNER or role == Role.OWNER]


def check_may_manage(actor: Actor, *roles: str) -> None:
    if Role.OWNER in roles and actor.role != Role.OWNER:
        raise Refusal("forbidden", "Only an Owner can manage Owners.")


def add(actor: Actor, user: User, role: str) -> Member:
    lock_people(actor.workspace)
    check_may_manage(actor, role)
    if actor.workspace.members.filter(CURRENT_MEMBER, user=user).exists():
        raise Refusal("conflict", f"{user.username} is already a member of this workspace.")
    now = timezone.now()
    afresh = {"role": role, "created_at": now, "removed_at": None}
    member, is_new = Member.objects.update_or_create(afresh, workspace=actor.workspace, user=user)
    if not is_new:
        # A write that overlapped their removal may have named them.
        membership_ended.send(None, actor=actor, member=member)
    log.record(actor, "member.added", f"user:{user.username}", now, role=role)
    return member


def change_role(actor: Actor, member: Member, role: str) -> None:
    check_may_manage(actor, member.role, role)
    if role == member.role:
        return
    _check_not_last_owner(member)
    if member.role == Role.OWNER:
        operators.dismiss(actor, member, _other_owners(member).first())
    target = f"user:{member}"
    log.record(actor, "member.role_changed", target, timezone.now(), old=member.role, new=role)
    member.role = role
    member.save(update_fields=["role"])
    _withdraw_access_given(actor, member, as_role=role)


def remove(actor: Actor, member: Member) -> None:
    check_may_manage(actor, member.role)
    _check_not_last_owner(member)
    operators.dismiss(actor, member, _other_owners(member).first())
    member.removed_at = timezone.now()
    member.save(update_fields=["removed_at"])
    Key.objects.filter(agent__member=member, revoked_at=None).update(revoked_at=member.removed_at)
    _shut_out(actor, member)
    membership_ended.send(None, actor=actor, member=member)
    log.record(actor, "member.removed", f"user:{member}", member.removed_at, role=member.role)


def deactivate(actor: Actor, member: Member) -> None:
    """Before the member's account is switched off. They keep their role, for their return."""
    lock_people(actor.workspace)
    member.refresh_from_db(fields=["role"])
    _check_not_last_owner(member)
    _shut_out(actor, member)
    log.record(actor, "member.deactivated", f"user:{member}", timezone.now())


def disable_agent(actor: Actor, agent: Agent) -> None:
    agent.disabled_at = timezone.now()
    agent.save(update_fields=["disabled_at"])
    log.record(actor, "agent.disabled", f"agent:{agent}", agent.disabled_at)
    agent_disabled.send(None, actor=actor, agent=agent)


def revoke_key(actor: Actor, key: Key) -> None:
    key.revoked_at = timezone.now()
    key.save(update_fields=["revoked_at"])
    log.record(actor, "key.revoked", f"agent:{key.agent}", key.revoked_at, prefix=key.prefix)
    reach = keys.Reach.of(key.agent.keys.filter(revoked_at=None))
    if not reach.everywhere:
        key_revoked.send(None, actor=actor, agent=key.agent, reach=reach)


def invite(workspace: Workspace, role: str, invited_by: Member | None) -> tuple[Invitation, str]:
    token = secrets.token_urlsafe(32)
    invitation = Invitation.objects.create(
        workspace=workspace,
        digest=keys.digest(token),
        role=role,
        invited_by=invited_by,
        expires_at=timezone.now() + INVITATION_LASTS,
    )
    return invitation, token


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(used_at=None, expires_at__gt=timezone.now())


def find_invitation(token: str) -> Invitation:
    invitation = (
        open_invitations().select_related("workspace").filter(digest=keys.digest(token)).first()
    )
    if invitation is None or (invitation.invited_by is None and owners(invitation.workspace)):
        raise Refusal("not_found", "This link was already used, or has expired.")
    return invitation


def accept_invitation(token: str, user: User) -> Member:
    lock_people(find_invitation(token).workspace)
    invitation = find_invitation(token)
    invitation.used_at = timezone.now()
    invitation.save(update_fields=["used_at"])
    if invitation.invited_by is None:
        operators.appoint(user)
    return add(Actor.server(invitation.workspace, f"user:{user.username}"), user, invitation.role)


def first_owner_token() -> str | None:
    """On a server with no members yet: the `default` workspace, and a link for its Owner."""
    if Member.objects.exists():
        return None
    workspace, _ = Workspace.objects.get_or_create(slug="default", defaults={"name": "Default"})
    workspace.invitations.all().delete()
    return invite(workspace, Role.OWNER, None)[1]


def _shut_out(actor: Actor, member: Member) -> None:
    _withdraw_access_given(actor, member)
    for agent in member.agents.filter(disabled_at=None).order_by("pk"):
        disable_agent(actor, agent)


def _withdraw_access_given(actor: Actor, member: Member, as_role: str = "") -> None:
    """The links and keys that they were shown, but could not make in the role left them."""
    kept = roles_managed_by(as_role)
    member.invitation_set.filter(used_at=None).exclude(role__in=kept).delete()
    made = Key.objects.filter(made_by=member, revoked_at=None).exclude(agent__member=member)
    for key in made.exclude(agent__member__role__in=kept).select_related("agent").order_by("pk"):
        revoke_key(actor, key)


def _other_owners(member: Member) -> QuerySet[Member]:
    """The longest-standing first."""
    return owners(member.workspace).exclude(pk=member.pk).order_by("created_at", "pk")


def _check_not_last_owner(member: Member) -> None:
    if member.role == Role.OWNER and not _other_owners(member).exists():
        raise Refusal(
            "conflict",
            "The last Owner cannot leave or step down.",
            next="Make another Owner first.",
        )
