from django.db.models import OuterRef, Prefetch, Q, Subquery, Value
from django.db.models.functions import Coalesce
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils import timezone

from holds.models import WITH_HOLDER
from holds.who_may_end import may_delete
from inbox.models import Source, Task
from leases.models import Lease
from pages.frame.access import PageRequest, page
from pages.frame.forms import assignee_choices
from pages.frame.listing import Filter, Listing, by_heading, count_up_to
from pages.work.assignees import assigned_to, filter_choices
from pages.work.timeline import timeline
from tracker.lookups import find
from tracker.models import Assignment, Case, FailureKind, Priority, Result
from tracker.models.common import WITH_ASSIGNEE

RESULTS_A_PAGE = 20
RESULTS_IN_THE_STRIP = 30
ASSIGNMENTS_SHOWN = 20
NEVER_RUN, NOBODY = "never", "none"
# A failure that arrived late is fixed already, and does not say how its case stands.
STANDING = Result.objects.exclude(failure_kind=FailureKind.FIXED)
LAST_STATUS = Coalesce(
    Subquery(STANDING.filter(case=OuterRef("pk")).order_by("-pk").values("status")[:1]),
    Value(NEVER_RUN),
)
NEEDS = {
    "run": ("Another run", ~Q(reverify_cause="")),
    "spec": ("A spec", Q(status="accepted", spec="") & ~Q(automation="manual")),
}


@page
def cases(request: PageRequest) -> HttpResponse:
    workspace = request.workspace
    keys = dict(workspace.projects.order_by("key").values_list("key", "pk"))
    still_open = Assignment.objects.filter(status="open").select_related(*WITH_ASSIGNEE)
    rows = Case.objects.filter(workspace=workspace).defer("steps").annotate(last=LAST_STATUS)
    results = [*Result.Status.choices, (NEVER_RUN, "Never run")]
    assignees, me = assignee_choices(workspace), f"user:{request.member}"

    def with_assignee(name: str) -> Q:
        ours = still_open.filter(workspace=workspace)
        if name == NOBODY:
            taken = ours.exclude(assigned_to(workspace, NOBODY))
            return ~Q(pk__in=taken.values("case"))
        return Q(pk__in=ours.filter(assigned_to(workspace, name)).values("case"))

    listing = Listing(
        request,
        rows.prefetch_related(
            Prefetch("assignments", still_open.order_by("pk"), "open_assignments")
        ),
        search=["ref", "title", "spec"],
        filters=[
            Filter("project", "Project", keys, lambda key: Q(project=keys.get(key))),
            Filter("status", "Status", Case.Status.choices),
            Filter(
                "assignee",
                "Assigned to",
                [(NOBODY, "Nobody"), *filter_choices(request, assignees)],
                with_assignee,
            ),
            Filter("last", "Last result", results),
            Filter("priority", "Priority", Priority.choices),
            Filter("automation", "Automation", Case.Automation.choices),
            Filter(
                "needs", "Needs", [(k, v[0]) for k, v in NEEDS.items()], lambda it: NEEDS[it][1]
            ),
            Filter("feature", "Feature", where="feature__name"),
        ],
        sorts={"ref": "pk", "title": "title", "status": "status", "updated": "updated_at"},
        sort="-ref",
    )
    context = {
        "listing": listing,
        "project_keys": list(keys),
        "assignees": by_heading(assignees),
        "me": me,
        "mine": count_up_to(Case.objects.filter(with_assignee(me))),
    }
    return render(request, "cases/list.html", context)


@page
def case(request: PageRequest, ref: str) -> HttpResponse:
    case, now = find(request.actor, Case, ref.upper()), timezone.now()
    results = case.results.order_by("-pk")
    listing = Listing(
        request,
        results.select_related("bug").defer("bug__description"),
        search=["message", "commit", "branch"],
        filters=[Filter("status", "Result", Result.Status.choices)],
        size=RESULTS_A_PAGE,
    )
    assignments = case.assignments.select_related(*WITH_ASSIGNEE).order_by("-status", "-pk")
    untriaged = Task.objects.filter(case=case, source=Source.FAILURE_TRIAGE, absence="")
    context = {
        "case": case,
        "may_delete": may_delete(request.actor, case),
        "listing": listing,
        "strip": list(results.values_list("status", flat=True)[:RESULTS_IN_THE_STRIP])[::-1],
        "assignments": assignments[:ASSIGNMENTS_SHOWN],
        "leases": Lease.objects.in_force(now).filter(case=case).select_related(WITH_HOLDER),
        "timeline": timeline(request, target=case.ref),
        "awaits_triage": untriaged.filter(leaves_at__gt=now, count__gt=0).exists(),
    }
    return render(request, "cases/case.html", context)


urlpatterns = [path("cases", cases, name="cases"), path("cases/<str:ref>", case, name="case")]
