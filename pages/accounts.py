"""Signing in and out, joining by link, and switching workspace."""

from typing import Any

from django.contrib import auth, messages
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.views import LoginView, LogoutView
from django.db import IntegrityError
from django.dispatch import receiver
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.middleware.csrf import rotate_token
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from operations.refusal import Refusal
from operations.transactions import in_transaction
from pages.frame.access import CHOSEN_WORKSPACE, PageRequest, local_address, memberships_of
from pages.frame.actions import action
from pages.frame.sign_in_form import SignInForm
from pages.frame.unsent import Unsent, hand_back
from workspaces import membership
from workspaces.models import Member, User


class SignIn(LoginView):
    form_class = SignInForm
    template_name = "accounts/login.html"
    next_page = "/board"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(is_new_server=not Member.objects.exists(), **context)


@sensitive_post_parameters()
def resume(request: HttpRequest) -> HttpResponse:
    """Signs in, or switches workspace, for a form that was handed back."""
    unsent = Unsent.of(request) if "unsent" in request.POST else None
    if unsent is None:
        return redirect("/board")
    if not request.user.is_authenticated:
        form = SignInForm(request, request.POST)
        if not form.is_valid():
            return hand_back(request, unsent, form, status=400)
        auth.login(request, form.get_user())
    if sender := unsent.sender_among(memberships_of(request)):
        _enter(request, sender)
    return hand_back(request, unsent, status=200)


@receiver([auth.user_logged_in, auth.user_logged_out])
def drop_messages(request: HttpRequest, **signal: Any) -> None:
    """They wait in a cookie, and so would be shown to the next person at this browser."""
    list(messages.get_messages(request))


class NewAccountForm(UserCreationForm):
    class Meta:
        model = User
        fields = ("username",)
        help_texts = {"username": "Letters, digits and @ . + - _"}

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.fields["password1"].help_text = "At least 8 characters, and not a common one."
        self.fields["password2"].help_text = ""
        self.fields["password2"].label = "Password again"


@never_cache
@sensitive_post_parameters()
def join(request: HttpRequest, token: str) -> HttpResponse:
    try:
        invitation = membership.find_invitation(token)
    except Refusal:
        return render(request, "accounts/link_spent.html", status=404)
    signed_in = request.user if isinstance(request.user, User) else None
    posting = request.method == "POST"
    form = NewAccountForm(request.POST if posting and not signed_in else None)
    problem = ""
    if posting and (signed_in or form.is_valid()):
        user = signed_in or form.save(commit=False)
        try:
            member = in_transaction(lambda: _accept(token, user))
        except Refusal as refusal:
            problem = refusal.detail
        except IntegrityError:
            form.add_error("username", "Someone has just taken that name.")
        else:
            if not signed_in:
                auth.login(request, user, "django.contrib.auth.backends.ModelBackend")
            _enter(request, member)
            messages.success(request, f"Welcome to {member.workspace.name}.")
            return redirect("/board")
    context = {"invitation": invitation, "form": form, "problem": problem}
    return render(request, "accounts/join.html", context, status=400 if posting else 200)


def _accept(token: str, user: User) -> Member:
    if user.pk is None:
        user.save()
    return membership.accept_invitation(token, user)


def _enter(request: HttpRequest, member: Member) -> None:
    request.session[CHOSEN_WORKSPACE] = member.workspace_id
    # A form left open in another tab must not change this workspace's WEB-12 in place of its own.
    rotate_token(request)


@action
def switch_workspace(request: PageRequest) -> HttpResponse:
    for member in request.memberships:
        if member.workspace.slug == request.POST.get("workspace"):
            _enter(request, member)
            return HttpResponseRedirect(local_address(request, request.POST.get("next", "")))
    raise Http404


urlpatterns = [
    path("login", SignIn.as_view(), name="login"),
    path("login/resume", resume, name="resume"),
    path("logout", LogoutView.as_view(next_page="/login"), name="logout"),
    path("join/<slug:token>", join, name="join"),
    path("workspace", switch_workspace, name="switch-workspace"),
]
