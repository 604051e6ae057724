"""Writing in the thread of an issue, a case or a project."""

from django.http import HttpResponse
from django.urls import path

from operations.operation import Arguments
from operations.refusal import Refusal
from operations.runner import guarded
from pages.frame.access import PageRequest
from pages.frame.actions import act, action, posted
from tracker.api.comments import add_comment, find_target, locked_target
from tracker.comments import thread_of
from workspaces.actors import Actor


@action
def comment(request: PageRequest, target: str) -> HttpResponse:
    arguments = {"target": target, **posted(request, "text", "answers")}
    op = guarded(add_comment, _check_unanswered) if "answers" in arguments else add_comment
    return act(request, op, arguments, f"Commented on {target}.")


def _check_unanswered(actor: Actor, arguments: Arguments) -> None:
    """Or the holder would hear two answers, from people who had not seen each other's."""
    target = locked_target(find_target(actor, arguments["target"]))
    if thread_of(target).filter(pk=arguments["answers"], awaits_answer=False).exists():
        raise Refusal("conflict", f"The question on {target.ref} has already been answered.")


urlpatterns = [path("threads/<target>", comment, name="comment")]
