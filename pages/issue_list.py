"""The list of issues, and changing several at once."""

from collections import defaultdict
from typing import Any

from django.db.models import Case, Q, Value, When, prefetch_related_objects
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils import timezone

from holds.replies import with_visible_claim
from inbox.ranking import BY_PRIORITY
from leases.models import Lease
from operations.refusal import invalid
from pages.frame import seen
from pages.frame.access import PageRequest, page
from pages.frame.actions import act_on_selected, action
from pages.frame.forms import assignee_choices
from pages.frame.listing import Filter, Listing, by_heading
from pages.work.assignees import assigned_to, filter_choices
from tracker.api.issues import update_issue
from tracker.models import Issue, Priority
from tracker.models.common import WITH_ASSIGNEE
from tracker.models.issues import LONGEST_CHAIN
from tracker.search.finding import narrow

QUICK_FIELDS = ("status", "priority", "assignee")
UNFINISHED, NONE = "unfinished", "none"
HOLDS = {"any": ~Q(on_hold=""), "chain": Q(place_in_chain__gt=LONGEST_CHAIN)}
SORTS = {
    "created": "pk",
    "title": "title",
    "updated": "updated_at",
    "priority": BY_PRIORITY,
    "status": Case(*(When(status=name, then=Value(n)) for n, name in enumerate(Issue.Status))),
}


@page
def issue_list(request: PageRequest) -> HttpResponse:
    workspace = request.workspace
    projects = dict(workspace.projects.order_by("key").values_list("key", "pk"))
    assignees = assignee_choices(workspace)
    listing = Listing(
        request,
        Issue.objects.filter(workspace=workspace).defer("description"),
        search=narrow,
        names=["ref", "source_id"],
        filters=[
            Filter("project", "Project", projects, lambda key: Q(project=projects.get(key))),
            Filter(
                "status",
                "Status",
                [(UNFINISHED, "Open or in review"), *Issue.Status.choices],
                lambda name: (
                    Q(status__in=Issue.UNFINISHED) if name == UNFINISHED else Q(status=name)
                ),
                default=UNFINISHED,
            ),
            Filter(
                "priority",
                "Priority",
                [*Priority.choices, (NONE, "No priority")],
                lambda name: Q(priority="" if name == NONE else name),
            ),
            Filter("kind", "Kind", Issue.Kind.choices),
            Filter(
                "assignee",
                "Assignee",
                [(NONE, "Nobody"), *filter_choices(request, assignees)],
                lambda name: assigned_to(workspace, name),
            ),
            Filter(
                "held", "Hold", [("any", "On hold"), ("chain", "For a person")], HOLDS.__getitem__
            ),
            Filter("label", "Label", where="labels__has_item"),
            Filter("feature", "Feature", where="feature__name"),
            Filter("parent", "Parent", where="parent__ref"),
        ],
        sorts=SORTS,
        sort="-updated",
    )
    context = {
        "listing": listing,
        "issues": with_holds(listing.rows),
        "has_issues": Issue.objects.filter(workspace=workspace).exists(),
        "first_project": next(iter(projects), None),
        "assignees": by_heading(assignees),
        "priorities": Priority.choices,
        "statuses": Issue.Status.choices,
    }
    return render(request, "issues/list.html", context)


def with_holds(issues: list[Any]) -> list[Any]:
    """Fetch what `issues/table.html` shows, in a number of queries that does not grow."""
    prefetch_related_objects(issues, "project", *WITH_ASSIGNEE, with_visible_claim())
    now, leases = timezone.now(), defaultdict(list)
    for lease in Lease.objects.in_force(now).filter(issue__in=issues).select_related("agent"):
        leases[lease.issue_id].append(lease)
    for issue in issues:
        claims = [claim for claim in issue.visible_claims if claim.is_in_force(now)]
        issue.seen = seen.row_token(issue, [*leases[issue.pk], *claims])
        issue.lease = next(reversed(leases[issue.pk]), None)
    return issues


def quick_change(request: PageRequest) -> dict[str, str | None]:
    """A menu posts `change`, such as `priority=high`. Nothing after the sign unsets the field."""
    name, _, value = request.POST.get("change", "").partition("=")
    if name not in QUICK_FIELDS:
        raise invalid("change", "Choose what to change.")
    return {name: value or None}


@action
def change_selected(request: PageRequest) -> HttpResponse:
    change = quick_change(request)
    may_end_a_hold = "priority" not in change
    return act_on_selected(
        request, update_issue, "ref", change, "Changed", only_as_seen=may_end_a_hold
    )


urlpatterns = [
    path("issues", issue_list, name="issues"),
    path("issues/change", change_selected, name="change-issues"),
]
