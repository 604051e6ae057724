"""Writing in the thread of an issue, a case or a project."""

from django.http import HttpResponse
from django.urls import path

from pages.frame.access import PageRequest
from pages.frame.actions import act, action, posted
from tracker.api.comments import add_comment


@action
def comment(request: PageRequest, target: str) -> HttpResponse:
    arguments = {"target": target, **posted(request, "text", "answers")}
    return act(request, add_comment, arguments, f"Commented on {target}.")


urlpatterns = [path("threads/<target>", comment, name="comment")]
