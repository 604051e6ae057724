"""Each project's GitHub webhook, and what its deliveries did."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse

from intake.api.github import connect_github, disconnect_github, get_github_connection
from intake.models import GitHubConnection, GitHubDelivery
from operations.runner import perform
from pages.frame.access import PageRequest, page
from pages.frame.actions import act, action
from pages.frame.forms import Line, OperationForm
from pages.frame.listing import Filter, Listing
from pages.settings.once import redirect_with_secret, render_with_secret
from tracker.lookups import find_project

DELIVERIES_A_PAGE = 20


class ConnectionForm(OperationForm):
    repository = Line(widget=forms.TextInput({"placeholder": "owner/name"}))
    pool_label = Line(initial="agent", help_text="An issue with this label enters the inbox.")


@page
def projects(request: PageRequest) -> HttpResponse:
    connect_github.permission(request.actor)
    listing = Listing(
        request,
        request.workspace.projects.select_related("github").defer("description"),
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
    current = {"repository": known.repository, "pool_label": known.pool_label} if known else None
    form = ConnectionForm(request, initial=current)
    if saved := form.submit(connect_github, project=project.key):
        if not known or saved["secret"] != known.secret:
            return redirect_with_secret(request, request.path, saved["secret"])
        messages.success(request, "Saved.")
        return redirect(request.path)
    context = {"project": project, "form": form}
    if known:
        context["connection"] = perform(get_github_connection, request.actor, {"project": key})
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
def disconnect(request: PageRequest, key: str) -> HttpResponse:
    return act(request, disconnect_github, {"project": key}, "Disconnected.", reverse("github"))


urlpatterns = [
    path("settings/github", projects, name="github"),
    path("settings/github/<str:key>", connection, name="github-project"),
    path("settings/github/<str:key>/secret", replace_secret, name="github-secret"),
    path("settings/github/<str:key>/disconnect", disconnect, name="github-disconnect"),
]
