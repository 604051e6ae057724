"""Members, their roles, and invitations by link."""

from django.conf import settings
from django.db.models import Count, Q
from django.http import HttpResponse
from django.urls import path, reverse

from operations.runner import perform
from pages.frame.access import PageRequest, page
from pages.frame.actions import act, act_on_selected, action, posted
from pages.frame.listing import Filter, Listing
from pages.settings.consequences import explain_members
from pages.settings.shown_once import redirect_with_secret, render_with_secret
from workspaces.api import members as api
from workspaces.membership import open_invitations, roles_managed_by
from workspaces.models import CURRENT_MEMBER, Role

INVITATIONS_SHOWN = 100


def server_url(request: PageRequest) -> str:
    return settings.DIBS_PUBLIC_URL or request.build_absolute_uri("/").rstrip("/")


@page
def members(request: PageRequest) -> HttpResponse:
    rows = request.workspace.members.filter(CURRENT_MEMBER).select_related("user")
    listing = Listing(
        request,
        rows.annotate(agent_count=Count("agents", filter=Q(agents__disabled_at=None))),
        search=["user__username"],
        filters=[Filter("role", "Role", Role.choices)],
        sorts={"name": "user__username", "role": "role", "joined": "created_at"},
        sort="name",
    )
    roles = roles_managed_by(request.member.role)
    explain_members(listing.rows, roles)
    unused = open_invitations().filter(workspace=request.workspace)
    invitations = unused.filter(role__in=roles).select_related("invited_by__user").order_by("-pk")
    context = {"listing": listing, "roles": roles, "invitations": invitations[:INVITATIONS_SHOWN]}
    return render_with_secret(request, "settings/members.html", context)


@action
def change_role(request: PageRequest) -> HttpResponse:
    return act(request, api.update_member, posted(request, "username", "role"), "Role changed.")


@action
def remove(request: PageRequest) -> HttpResponse:
    arguments = posted(request, "username")
    if arguments.get("username") == str(request.member):
        done = f"You have left {request.workspace.name}."
        return act(request, api.remove_member, arguments, done, then="/board")
    return act(request, api.remove_member, arguments, "Member removed.")


@action
def in_bulk(request: PageRequest) -> HttpResponse:
    api.update_member.permission(request.actor)
    if "remove" in request.POST:
        return act_on_selected(request, api.remove_member, "username", {}, "Removed")
    role = posted(request, "role")
    return act_on_selected(request, api.update_member, "username", role, "Role changed")


@action
def invite(request: PageRequest) -> HttpResponse:
    invitation = perform(api.create_invitation, request.actor, posted(request, "role"))
    link = server_url(request) + invitation["path"]
    return redirect_with_secret(request, reverse("members"), link)


@action
def withdraw(request: PageRequest, number: int) -> HttpResponse:
    return act(request, api.revoke_invitation, {"invitation_id": number}, "Invitation withdrawn.")


urlpatterns = [
    path("settings/members", members, name="members"),
    path("settings/members/role", change_role, name="member-role"),
    path("settings/members/remove", remove, name="member-remove"),
    path("settings/members/bulk", in_bulk, name="members-bulk"),
    path("settings/invitations", invite, name="invite"),
    path("settings/invitations/<int:number>/withdraw", withdraw, name="invitation-withdraw"),
]
