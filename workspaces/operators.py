"""The server's operators, who have Django admin and so a way into every workspace."""

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.db.models import QuerySet
from django.utils import timezone

from operations.refusal import Refusal
from operations.transactions import pass_gate
from workspaces import log
from workspaces.actors import Actor
from workspaces.models import CURRENT_MEMBER, Member, User, Workspace


def appoint(user: User) -> None:
    _set(user, is_operator=True)


def able_to_sign_in() -> QuerySet[User]:
    operators = User.objects.filter(is_staff=True, is_superuser=True, is_active=True)
    return operators.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX)


def is_the_last(user: User) -> bool:
    """Whether nobody else could sign in to admin and make another."""
    return list(able_to_sign_in().values_list("pk", flat=True)[:2]) == [user.pk]


def check_not_the_last(user: User) -> None:
    """Before admin is closed to this user. Two operators cannot shut each other out at once."""
    pass_gate("operators", 0, alone=True)
    if is_the_last(user):
        raise Refusal(
            "conflict",
            f"{user.username} is the last operator, so nobody could open Django admin. "
            "Make another operator there first.",
        )


def ends_with(member: Member) -> bool:
    """Only an operator's first workspace has a say, or any that they visit could lock them out."""
    user = member.user
    memberships = user.memberships.filter(CURRENT_MEMBER).order_by("created_at", "pk")
    return (user.is_staff or user.is_superuser) and member == memberships.first()


def dismiss(actor: Actor, member: Member, heir: Member | None) -> None:
    """Before a member is removed, or stops being an Owner: admin would let them undo it."""
    user = member.user
    user.refresh_from_db()
    if not ends_with(member):
        return
    # An Owner must not come by other people's workspaces in this way.
    heir = heir if Workspace.objects.count() == 1 else None
    if not heir and (actor.member == member or actor.name == f"operator:{user.username}"):
        check_not_the_last(user)
    _set(user, is_operator=False)
    log.record(actor, "member.operator_ended", f"user:{member}", timezone.now())
    if heir and not User.objects.filter(is_staff=True, is_superuser=True, is_active=True).exists():
        appoint(heir.user)
        log.record(actor, "member.made_operator", f"user:{heir}", timezone.now())


def _set(user: User, *, is_operator: bool) -> None:
    user.is_staff = user.is_superuser = is_operator
    user.save(update_fields=["is_staff", "is_superuser"])
