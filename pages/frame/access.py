"""Who is looking at a page, and in which workspace."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from urllib.parse import unquote
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils import timezone
from django.utils.cache import add_never_cache_headers
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from operations.operation import Operation
from operations.refusal import Refusal
from pages.frame.wording import why
from workspaces.actors import Actor
from workspaces.models import CURRENT_MEMBER, Member, Workspace

CHOSEN_WORKSPACE = "workspace"
ZONE_COOKIE = "dibs_zone"
HEADINGS = {403: "You cannot do that", 404: "Not found", 503: "The server is busy"}


class PageRequest(HttpRequest):
    """A request that has passed through `page`."""

    member: Member
    memberships: list[Member]
    workspace: Workspace
    actor: Actor
    htmx: HtmxDetails


def page(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """A view for members. It runs in the reader's time zone, and a `Refusal` is an error page."""

    @wraps(view)
    def for_members(request: PageRequest, **from_path: Any) -> HttpResponseBase:
        if not request.user.is_authenticated:
            return _to_sign_in(request)
        if not _choose_membership(request):
            return render(request, "accounts/no_workspace.html", status=403)
        if "\0" in request.path:
            raise Http404
        with timezone.override(_zone(request)):
            try:
                response = view(request, **from_path)
            except Refusal as refusal:
                context = {"heading": HEADINGS.get(refusal.status, "Refused"), "why": why(refusal)}
                response = render(request, "refused.html", context, status=refusal.status)
        add_never_cache_headers(response)
        return response

    return for_members


def permits(actor: Actor, op: Operation) -> bool:
    """Whether to show a control. Rules about one project are in `tracker.permissions`."""
    try:
        op.permission(actor)
    except Refusal:
        return False
    return True


def local_address(request: HttpRequest, address: str) -> str:
    """The address if it is on this server, and otherwise the board's."""
    return address if url_has_allowed_host_and_scheme(address, {request.get_host()}) else "/board"


def _to_sign_in(request: PageRequest) -> HttpResponse:
    # Coming back to an action's address would be a GET, which no action answers.
    response = redirect_to_login(request.get_full_path() if request.method == "GET" else "/board")
    return HttpResponseClientRedirect(response.url) if request.htmx else response


def memberships_of(request: HttpRequest) -> list[Member]:
    members = Member.objects.filter(CURRENT_MEMBER, user=request.user.pk)
    return list(members.select_related("workspace", "user").order_by("pk"))


def membership_in_use(request: HttpRequest, members: list[Member]) -> Member | None:
    chosen = request.session.get(CHOSEN_WORKSPACE)
    return next((m for m in members if m.workspace_id == chosen), next(iter(members), None))


def _choose_membership(request: PageRequest) -> bool:
    request.memberships = memberships_of(request)
    member = membership_in_use(request, request.memberships)
    if member is None:
        return False
    request.member = member
    request.workspace = request.member.workspace
    request.actor = Actor.person(request.member)
    return True


def _zone(request: HttpRequest) -> ZoneInfo:
    try:
        return ZoneInfo(unquote(request.COOKIES.get(ZONE_COOKIE, "UTC")))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return ZoneInfo("UTC")
