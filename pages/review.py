"""A person's review of one issue. Each button acts only on what the page showed."""

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from inbox.sources.reviews import work_of
from leases.api.reviews import accept_issue, dismiss_landing_alert, review_issue
from pages.frame.access import PageRequest, page
from pages.frame.actions import act, action, posted
from tracker.lookups import find
from tracker.models import Issue


@page
def review_page(request: PageRequest, ref: str) -> HttpResponse:
    issue = find(request.actor, Issue, ref.upper())
    return render(request, "issues/review_page.html", {"issue": issue, "work": work_of(issue)})


@action
def give_verdict(request: PageRequest, ref: str) -> HttpResponse:
    arguments = {"ref": ref, **posted(request, "verdict", "note", "commit")}
    done = f"Approved {ref}." if arguments.get("verdict") == "approve" else f"Sent {ref} back."
    return act(request, review_issue, arguments, done, then=f"/issues/{ref}")


@action
def accept(request: PageRequest, ref: str) -> HttpResponse:
    return act(request, accept_issue, {"ref": ref, **posted(request, "commit")}, f"Accepted {ref}.")


@action
def dismiss_alert(request: PageRequest, alert_id: int) -> HttpResponse:
    return act(request, dismiss_landing_alert, {"alert_id": alert_id}, "Dismissed it.")


urlpatterns = [
    path("issues/<ref>/review", review_page, name="review"),
    path("issues/<ref>/verdict", give_verdict, name="give-verdict"),
    path("issues/<ref>/accept", accept, name="accept-issue"),
    path("alerts/<int:alert_id>/dismiss", dismiss_alert, name="dismiss-alert"),
]
