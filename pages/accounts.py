"""Signing in and out, joining by link, and switching workspace."""

from typing import Any

from django import forms
from django.contrib import auth, messages
from django.contrib.auth.forms import AuthenticationForm, UserCreationForm
from django.contrib.auth.views import LoginView, LogoutView
from django.db import IntegrityError
from django.http import Http404, HttpRequest, HttpResponse
from django.middleware.csrf import rotate_token
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from operations.refusal import Refusal
from operations.transactions import in_transaction
from pages.frame.access import CHOSEN_WORKSPACE, PageRequest
from pages.frame.actions import action
from workspaces import membership
from workspaces.models import Member, User


class SignInForm(AuthenticationForm):
    username = forms.CharField(
        max_length=150,
        widget=forms.TextInput(
            {"autofocus": True, "autocapitalize": "none", "autocomplete": "username"}
        ),
    )
    error_messages = {
        **AuthenticationForm.error_messages,
        "invalid_login": "That name and password do not match.",
    }


class SignIn(LoginView):
    form_class = SignInForm
    template_name = "accounts/login.html"
    next_page = "/board"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(is_new_server=not Member.objects.exists(), **context)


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
            return redirect("/board")
    raise Http404


urlpatterns = [
    path("login", SignIn.as_view(), name="login"),
    path("logout", LogoutView.as_view(next_page="/login"), name="logout"),
    path("join/<slug:token>", join, name="join"),
    path("workspace", switch_workspace, name="switch-workspace"),
]
