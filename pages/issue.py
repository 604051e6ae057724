"""One issue, and its buttons."""

import re

from django.db.models import prefetch_related_objects
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils import timezone

from claims.models import Claim
from holds.replies import visible_claim, with_visible_claim
from holds.who_may_end import may_delete
from inbox.models import GONE, Task
from inbox.sources.bugs import Bugs
from leases.api.steering import send_back_issue
from pages.frame import seen
from pages.frame.access import PageRequest, page
from pages.frame.actions import act, action, posted
from pages.frame.forms import assignee_choices
from pages.frame.listing import by_heading
from pages.issue_list import quick_change
from pages.work.holds import live_leases, may_close
from pages.work.inbox_status import inbox_status_of
from pages.work.timeline import timeline
from tracker import family
from tracker.api.issues import delete_issue, update_issue
from tracker.due import is_overdue
from tracker.lookups import find
from tracker.models import Issue, Priority
from tracker.obstacles import waits_for

FAILURES_SHOWN = 5
BLOCKED_SHOWN = 100


@page
def issue_page(request: PageRequest, ref: str) -> HttpResponse:
    actor, now = request.actor, timezone.now()
    issue = find(actor, Issue, ref.upper())
    holders_seen = seen.token("issue_holders", issue)
    prefetch_related_objects([issue], with_visible_claim(), family.with_children())
    claim, leases = visible_claim(issue), live_leases(actor, now, issue=issue)
    claimant = claim.agent if claim and claim.is_in_force(now) else None
    # A person's word never waits for a reviewer or a lander.
    building = leases and issue.status == Issue.Status.OPEN
    holder = leases[0].agent if building else claimant
    closable = may_close(actor, issue.project, holder)
    without_ending = [issue.status] if building else Issue.UNFINISHED
    task = Task.objects.filter(issue=issue).exclude(absence__in=GONE).first()
    others = Issue.objects.only("ref", "title", "status").order_by("pk")
    context = {
        "issue": issue,
        "claim": claim,
        "leases": leases,
        "holder": holder,
        "holders_seen": holders_seen,
        "may_close": closable,
        "may_delete": may_delete(actor, issue),
        "inbox_status": inbox_status_of(actor, task, now),
        "blockers": others.filter(blocking__issue=issue),
        "blocked": others.filter(blocks__blocker=issue)[:BLOCKED_SHOWN],
        "ancestors": family.ancestors(issue)[::-1],
        "progress": family.progress(issue),
        "duplicates": others.filter(duplicate_of=issue)[:BLOCKED_SHOWN],
        "waits_for": waits_for(issue) if issue.parent_id else [],
        "origin_page": _page_of(issue.discovered_from),
        "failures": issue.failures.select_related("case").order_by("-pk")[:FAILURES_SHOWN],
        "timeline": timeline(
            request,
            task_id=Bugs().task_id(issue.ref),
            target=issue.ref,
            claims=Claim.objects.filter(issue=issue),
        ),
        "is_overdue": is_overdue(issue.due_at, now) and not issue.is_closed,
        "statuses": [c for c in Issue.Status.choices if closable or c[0] in without_ending],
        "priorities": Priority.choices,
        "assignees": by_heading(assignee_choices(request.workspace)),
    }
    return render(request, "issues/issue.html", context)


def _page_of(ref: str) -> str:
    """Assignments and groups of failures have no page that lasts."""
    if found := re.fullmatch(r"\w+-(T?)\d+", ref):
        return f"/cases/{ref}" if found[1] else f"/issues/{ref}"
    return ""


@action
def change(request: PageRequest, ref: str) -> HttpResponse:
    return act(request, update_issue, {"ref": ref, **quick_change(request)}, f"Saved {ref}.")


@action
def send_back(request: PageRequest, ref: str) -> HttpResponse:
    arguments = {"ref": ref, **posted(request, "note")}
    return act(request, send_back_issue, arguments, f"Sent {ref} back.")


@action
def hold(request: PageRequest, ref: str) -> HttpResponse:
    reason = request.POST.get("reason", "").strip()
    done = f"Put {ref} on hold." if reason else f"Lifted the hold on {ref}."
    return act(request, update_issue, {"ref": ref, "on_hold": reason}, done)


@action
def delete(request: PageRequest, ref: str) -> HttpResponse:
    return act(request, delete_issue, {"ref": ref}, f"Deleted {ref}.", then="/issues")


urlpatterns = [
    path("issues/<ref>", issue_page, name="issue"),
    path("issues/<ref>/change", change, name="change-issue"),
    path("issues/<ref>/send-back", send_back, name="send-back"),
    path("issues/<ref>/hold", hold, name="hold-issue"),
    path("issues/<ref>/delete", delete, name="delete-issue"),
]
