"""Each project's repository on GitHub: its token, its last sync, and what its webhook delivered."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse

from intake.api.github import connect_github, disconnect_github, get_github_connection, sync_github
from intake.models import GitHubConnection, GitHubDelivery, GitHubSync
from intake.models.github import PUBLIC_API
from operations.refusal import Refusal
from operations.runner import perform
from pages.frame.access import PageRequest, page
from pages.frame.actions import act, action, back
from pages.frame.forms import Line, OperationForm
from pages.frame.listing import Filter, Listing
from pages.frame.wording import why
from pages.settings.shown_once import redirect_with_secret, render_with_secret
from tracker.lookups import find_project

DELIVERIES_A_PAGE = 20


class ConnectionForm(OperationForm):
    repository = Line(widget=forms.TextInput({"placeholder": "owner/name"}))
    pool_label = Line(initial="agent", help_text="An issue with this label enters the inbox.")
    token = Line(
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="With a token, Dibs asks GitHub each minute and needs no webhook.",
    )
    api_url = Line(
        label="API URL",
        initial=PUBLIC_API,
        required=False,
        help_text="On Enterprise Server, https://HOST/api/v3.",
    )
    write_back = forms.BooleanField(
        required=False, label="Write back: comment, open pull requests and close issues"
    )

    def __init__(self, request: PageRequest, editing: GitHubConnection | None) -> None:
        super().__init__(request, editing)
        self.fields["token"].show_hidden_initial = False  # Or it could be sent back.
        if editing and editing.has_token:
            self.fields["token"].help_text = "One is stored. Leave this empty to keep it."

    def values_of(self, row: Any) -> dict[str, Any]:
        return {name: getattr(row, name) for name in self.base_fields if name != "token"}


@page
def projects(request: PageRequest) -> HttpResponse:
    connect_github.permission(request.actor)
    listing = Listing(
        request,
        request.workspace.projects.select_related("github__sync").defer("description"),
        search=["key", "name", "github__repository"],
        sorts={"key": "key"},
        sort="key",
    )
    return render(request, "settings/github.html", {"listing": listing})


@page
def connection(request: PageRequest, key: str) -> HttpResponse:
    connect_github.permission(request.actor)
    project = find_project(request.actor, key.upper())
    known = GitHubConnection.objects.filter(project=project).first()
    form = ConnectionForm(request, known)
    is_kept = known and form.is_valid() and "repository" not in form.changed_data
    kept = {"repository": known.repository} if known and is_kept else {}
    if saved := form.submit(connect_github, project=project.key, **kept):
        if not known or saved["secret"] != known.secret:
            return redirect_with_secret(request, request.path, saved["secret"])
        messages.success(request, "Saved.")
        return redirect(request.path)
    context: dict[str, Any] = {"project": project, "form": form}
    if known:
        context["connection"] = perform(get_github_connection, request.actor, {"project": key})
        context["web_url"] = known.web_url
        if sync := GitHubSync.objects.filter(connection=known).defer("marks").first():
            context |= {"sync": sync, "did": [each for each in sync.did.items() if each[1]]}
        context["listing"] = Listing(
            request,
            known.deliveries.order_by("-pk"),
            search=["event", "summary", "delivery_id"],
            filters=[Filter("outcome", "Outcome", GitHubDelivery.Outcome.choices)],
            size=DELIVERIES_A_PAGE,
        )
    status = 400 if form.errors else 200
    return render_with_secret(request, "settings/github_project.html", context, status)


@action
def replace_secret(request: PageRequest, key: str) -> HttpResponse:
    known = perform(get_github_connection, request.actor, {"project": key})
    arguments = {"project": key, "repository": known["repository"], "new_secret": True}
    secret = perform(connect_github, request.actor, arguments)["secret"]
    return redirect_with_secret(request, reverse("github-project", args=[key]), secret)


@action
def sync_now(request: PageRequest, key: str) -> HttpResponse:
    sync_github.permission(request.actor)
    try:
        if problem := perform(sync_github, request.actor, {"project": key})["problem"]:
            messages.error(request, problem)
        else:
            messages.success(request, "Synced.")
    except Refusal as refusal:
        messages.error(request, why(refusal))
    return back(request)


@action
def remove_token(request: PageRequest, key: str) -> HttpResponse:
    known = perform(get_github_connection, request.actor, {"project": key})
    arguments = {"project": key, "repository": known["repository"], "token": None}
    return act(request, connect_github, arguments, "The token is removed.")


@action
def disconnect(request: PageRequest, key: str) -> HttpResponse:
    return act(request, disconnect_github, {"project": key}, "Disconnected.", reverse("github"))


urlpatterns = [
    path("settings/github", projects, name="github"),
    path("settings/github/<str:key>", connection, name="github-project"),
    path("settings/github/<str:key>/secret", replace_secret, name="github-secret"),
    path("settings/github/<str:key>/sync", sync_now, name="github-sync"),
    path("settings/github/<str:key>/token", remove_token, name="github-token"),
    path("settings/github/<str:key>/disconnect", disconnect, name="github-disconnect"),
]
