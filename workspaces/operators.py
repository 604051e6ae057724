"""The server's operators, who have Django admin and so a way into every workspace."""

from django.utils import timezone

from workspaces import log
from workspaces.actors import Actor
from workspaces.models import CURRENT_MEMBER, Member, User, Workspace


def appoint(user: User) -> None:
    _set(user, is_operator=True)


def dismiss(actor: Actor, member: Member, heir: Member | None) -> None:
    """Before a member is removed, or stops being an Owner: admin would let them undo it.

    Only an operator's first workspace has this say, or any that they visit could lock them out.
    """
    user = User.objects.get(pk=member.user_id)
    first = user.memberships.filter(CURRENT_MEMBER).order_by("created_at", "pk").first()
    if member != first or not (user.is_staff or user.is_superuser):
        return
    _set(user, is_operator=False)
    log.record(actor, "member.operator_ended", f"user:{member}", timezone.now())
    others = User.objects.filter(is_staff=True, is_superuser=True, is_active=True)
    # An Owner must not come by other people's workspaces in this way.
    if heir and not others.exists() and Workspace.objects.count() == 1:
        appoint(heir.user)
        log.record(actor, "member.made_operator", f"user:{heir}", timezone.now())


def _set(user: User, *, is_operator: bool) -> None:
    user.is_staff = user.is_superuser = is_operator
    user.save(update_fields=["is_staff", "is_superuser"])
