from typing import Any

from django.utils import timezone
from rest_framework import serializers

from operations.fields import MAX_INTEGER, Deleted, Input, Name, Time
from operations.operation import Arguments, operation
from operations.paging import Paged, page, page_of
from operations.refusal import Refusal
from workspaces import log, membership
from workspaces.actors import (
    Actor,
    allow_everyone,
    require_admin,
    require_person,
    require_work_scope,
)
from workspaces.lookups import find_member
from workspaces.models import CURRENT_MEMBER, Member, Role


class MemberReply(serializers.Serializer):
    username = serializers.CharField(source="user.username")
    role = serializers.ChoiceField(Role.values)
    created_at = Time()


class MemberName(Input):
    username = Name()


class MemberEdit(MemberName):
    role = serializers.ChoiceField(Role.values)


class NewInvitation(Input):
    role = serializers.ChoiceField(Role.values)


class InvitationId(Input):
    invitation_id = serializers.IntegerField(min_value=1, max_value=MAX_INTEGER)


class InvitationReply(serializers.Serializer):
    invitation_id = serializers.IntegerField(source="invitation.pk")
    role = serializers.ChoiceField(Role.values, source="invitation.role")
    expires_at = Time(source="invitation.expires_at")
    path = serializers.CharField(help_text="The link's path on this server. Shown once.")


def require_admin_in_person(actor: Actor) -> None:
    # A key that could invite could join as a person, and so make keys.
    require_person(actor)
    require_admin(actor)


@operation("GET /members", input=Paged, output=page_of(MemberReply), permission=allow_everyone)
def list_members(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """List the workspace's members."""
    return page(actor.workspace.members.filter(CURRENT_MEMBER).select_related("user"), arguments)


@operation(
    "PATCH /members/{username}", input=MemberEdit, output=MemberReply, permission=require_admin
)
def update_member(actor: Actor, arguments: Arguments) -> Member:
    """Change a member's role. Only Owners manage Owners, and the last one cannot step down.

    Invitations and keys that they made, and could not make in the new role, end.
    """
    membership.lock_people(actor.workspace)
    member = find_member(actor, arguments["username"])
    membership.change_role(actor, member, arguments["role"])
    return member


@operation(
    "DELETE /members/{username}", input=MemberName, output=Deleted, permission=require_work_scope
)
def remove_member(actor: Actor, arguments: Arguments) -> dict[str, str]:
    """Remove a member, which revokes their keys, disables their agents and ends their holds.

    Their unfinished issues and cases are unassigned, and their agents' go to Any agent. Their open
    invitations are withdrawn. An operator loses Django admin.
    """
    membership.lock_people(actor.workspace)
    member = find_member(actor, arguments["username"])
    leaving_in_person = member == actor.member and actor.agent is None
    if not leaving_in_person:
        require_admin(actor)
    membership.remove(actor, member)
    return {"deleted": f"user:{member}"}


@operation(
    "POST /invitations",
    input=NewInvitation,
    output=InvitationReply,
    permission=require_admin_in_person,
    status=201,
    had_effect=lambda reply: False,  # a receipt would store the link
)
def create_invitation(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Make a one-time link that adds a member. For people only: no key can do this."""
    membership.lock_people_as(actor)
    role = arguments["role"]
    membership.check_may_manage(actor, role)
    if actor.member is None:
        raise Refusal("forbidden", "Only a member can invite. Use `dibs user add`.")
    invitation, token = membership.invite(actor.workspace, role, actor.member)
    log.record(actor, "invitation.created", str(invitation.pk), timezone.now(), role=role)
    return {"invitation": invitation, "path": f"/join/{token}"}


@operation(
    "DELETE /invitations/{invitation_id}",
    input=InvitationId,
    output=Deleted,
    permission=require_admin,
)
def revoke_invitation(actor: Actor, arguments: Arguments) -> dict[str, str]:
    """Withdraw an invitation that has not been used."""
    number = arguments["invitation_id"]
    membership.lock_people(actor.workspace)
    invitation = actor.workspace.invitations.filter(pk=number, used_at=None).first()
    if invitation is None:
        raise Refusal("not_found", f"There is no open invitation {number}.")
    membership.check_may_manage(actor, invitation.role)
    invitation.delete()
    log.record(actor, "invitation.revoked", str(number), timezone.now(), role=invitation.role)
    return {"deleted": f"invitation {number}"}
