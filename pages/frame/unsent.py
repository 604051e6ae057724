"""A form that arrives after its sign-in, token or workspace has gone is handed back whole."""

from dataclasses import dataclass
from typing import Any, Self

from django.conf import settings
from django.contrib.auth.forms import AuthenticationForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin
from django.views.csrf import csrf_failure

from pages.frame.access import local_address, membership_in_use, memberships_of
from pages.frame.sign_in_form import SignInForm
from workspaces.models import Member

OPEN_TO_ALL = ("login", "logout", "join", "resume")
SENT_AS = "sent_as"
"""The member whose page a form was on. The page's script adds it to each."""
CAME_FROM = "came_from"
CARRIED = "unsent."
NOT_TYPED = ("csrfmiddlewaretoken", SENT_AS, CAME_FROM, "selected", "seen")


@dataclass(frozen=True)
class Unsent:
    address: str
    fields: list[tuple[str, str]]
    had_files: bool = False

    @classmethod
    def of(cls, request: HttpRequest) -> Self | None:
        """None for another site's form, which must not get a button here, and for passwords."""
        if not _is_from_our_page(request):
            return None
        sent = [(name, value) for name, values in request.POST.lists() for value in values]
        if address := request.POST.get("unsent"):
            carried = [(n.removeprefix(CARRIED), v) for n, v in sent if n.startswith(CARRIED)]
            return cls(local_address(request, address), carried, "had_files" in request.POST)
        if any("password" in name for name, _ in sent):
            return None
        fields = [(name, value) for name, value in sent if not name.endswith("token")]
        if CAME_FROM not in request.POST:
            fields.append((CAME_FROM, request.headers.get("Referer", "")))
        return cls(local_address(request, request.get_full_path()), fields, bool(request.FILES))

    @property
    def came_from(self) -> str:
        return dict(self.fields).get(CAME_FROM, "")

    @property
    def texts(self) -> list[tuple[str, str]]:
        """What is worth copying: neither the form's own fields nor what it only showed."""
        return [
            (name, value)
            for name, value in self.fields
            if value.strip() and name not in NOT_TYPED and not name.startswith("initial-")
        ]

    @property
    def is_for_a_workspace(self) -> bool:
        return not (self.address.startswith("/admin/") or self.address == "/logout")

    def sender_among(self, members: list[Member]) -> Member | None:
        """The same ref names other work in another workspace, so a guess will not do."""
        sent_as = dict(self.fields).get(SENT_AS)
        if sent_as is None and len(members) == 1:
            return members[0]
        return next((member for member in members if str(member.pk) == sent_as), None)


def hand_back(
    request: HttpRequest, unsent: Unsent, form: AuthenticationForm | None = None, status: int = 403
) -> HttpResponse:
    """The page with the form's text, and the next step towards sending it."""
    members = memberships_of(request)
    sender = unsent.sender_among(members)
    if not request.user.is_authenticated:
        step = "sign_in"
    elif not unsent.is_for_a_workspace or (
        sender and sender == membership_in_use(request, members)
    ):
        step = "send"
    else:
        step = "switch" if sender else "copy"
    context = {
        "unsent": unsent,
        "step": step,
        "sender": sender,
        "form": form or SignInForm(request),
        "way_back": local_address(request, unsent.came_from),
    }
    response = render(request, "accounts/unsent.html", context, status=status)
    add_never_cache_headers(response)
    return response


def stale_token(request: HttpRequest, reason: str = "") -> HttpResponse:
    unsent = Unsent.of(request)
    return hand_back(request, unsent) if unsent else csrf_failure(request, reason)


class UnsentMiddleware(MiddlewareMixin):
    def process_view(self, request: HttpRequest, view: Any, *_: Any) -> HttpResponse | None:
        route = request.resolver_match
        if request.method != "POST" or getattr(view, "csrf_exempt", False):
            return None
        if (route and route.url_name in OPEN_TO_ALL) or _is_still_its_sender(request):
            return None
        if unsent := Unsent.of(request):
            return hand_back(request, unsent)
        return csrf_failure(request) if request.user.is_authenticated else None


def _is_still_its_sender(request: HttpRequest) -> bool:
    if not request.user.is_authenticated:
        return False
    if SENT_AS not in request.POST or request.path == "/workspace":
        return True
    member = membership_in_use(request, memberships_of(request))
    return member is not None and str(member.pk) == request.POST[SENT_AS]


def _is_from_our_page(request: HttpRequest) -> bool:
    origin = request.headers.get("Origin", "")
    ours = f"{request.scheme}://{request.get_host()}"
    return origin in (ours, *settings.CSRF_TRUSTED_ORIGINS)
