"""A project's features, with how well each is covered."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse

from pages.frame.access import PageRequest, page
from pages.frame.actions import act_on_selected, action
from pages.frame.forms import Line, OperationForm, Paragraphs, form_page
from pages.frame.listing import Filter, Listing
from tracker.api.features import create_feature, delete_feature, update_feature
from tracker.features import found
from tracker.lookups import find_project
from tracker.models import Case, Issue

COVERAGE = [("1", "Has accepted cases"), ("0", "Has none")]


class FeatureForm(OperationForm):
    name = Line(max_length=200, widget=forms.TextInput({"autofocus": True}))
    description = Paragraphs()


def _count_of(rows: QuerySet[Any]) -> Coalesce:
    of_this = rows.filter(feature=OuterRef("pk")).values("feature")
    return Coalesce(Subquery(of_this.annotate(count=Count("pk")).values("count")), 0)


@page
def features(request: PageRequest, key: str) -> HttpResponse:
    project = find_project(request.actor, key.upper())
    rows = project.features.annotate(
        case_count=_count_of(Case.objects.filter(status=Case.Status.ACCEPTED)),
        issue_count=_count_of(Issue.objects.filter(status__in=Issue.UNFINISHED)),
    )
    listing = Listing(
        request,
        rows,
        search=["name", "description"],
        filters=[Filter("covered", "Coverage", COVERAGE, _covered)],
        sorts={"name": "name", "cases": "case_count", "issues": "issue_count"},
        sort="name",
    )
    return render(request, "features/list.html", {"project": project, "listing": listing})


def _covered(wanted: str) -> Q:
    return Q(case_count__gt=0) if wanted == "1" else Q(case_count=0)


@page
def new(request: PageRequest, key: str) -> HttpResponse:
    project = find_project(request.actor, key.upper())
    form, address = FeatureForm(request), reverse("features", args=[project.key])
    # The operation would answer with the existing feature, and drop the description.
    if form.is_valid() and found(project, [form.cleaned_data["name"]]):
        form.add_error("name", "The project already has a feature of that name.")
    if form.submit(create_feature, project=project.key):
        messages.success(request, "Feature created.")
        return redirect(address)
    heading = f"New feature in {project}"
    return form_page(request, "form.html", form, heading=heading, submit="Create", cancel=address)


@page
def edit(request: PageRequest, key: str, number: int) -> HttpResponse:
    project = find_project(request.actor, key.upper())
    feature = get_object_or_404(project.features, pk=number)
    form = FeatureForm(request, editing=feature)
    address = reverse("features", args=[project.key])
    if form.submit(update_feature, feature_id=number):
        messages.success(request, "Saved.")
        return redirect(address)
    return form_page(request, "form.html", form, heading=f"Edit {feature}", cancel=address)


@action
def delete(request: PageRequest) -> HttpResponse:
    return act_on_selected(request, delete_feature, "feature_id", {}, "Deleted")


urlpatterns = [
    path("projects/<str:key>/features", features, name="features"),
    path("projects/<str:key>/features/new", new, name="new-feature"),
    path("projects/<str:key>/features/<int:number>", edit, name="feature-edit"),
    path("features/delete", delete, name="features-delete"),
]
