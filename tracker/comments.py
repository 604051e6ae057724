"""Threads: adding to one, and the part that goes with a task, to fit in a model's context."""

from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from holds.models import IS_OPEN, Hold
from inbox import news
from tracker.models import Case, Comment, Issue, Project
from tracker.permissions import speaks_for_a_person
from workspaces.actors import Actor
from workspaces.models import Workspace

MOST_COMMENTS = 20
MOST_CHARACTERS = 16_000
# So that one pasted log does not push out all that was said before it.
LONGEST_COMMENT = 4_000


def add(
    actor: Actor,
    target: Issue | Case | Project,
    text: str,
    now: datetime,
    *,
    session_id: str = "",
    question: bool = False,
    awaits_answer: bool = False,
    outsider: bool = False,
) -> Comment:
    """Write a comment, and tell the target's other holders. The caller holds the target's locks."""
    comment = Comment.objects.create(
        **_place(target),
        author=actor.name,
        text=text,
        created_at=now,
        question=question,
        awaits_answer=awaits_answer,
        outsider=outsider,
    )
    session = Q(session_id=session_id) if session_id else Q()
    own = Q(session, agent=actor.agent) if actor.agent else None
    news.tell_of_comments({target: [comment]}, now, own)
    return comment


def thread_of(target: Issue | Case | Project) -> QuerySet[Comment]:
    return Comment.objects.filter(**_place(target))


def may_read_outsiders(actor: Actor, project: Project) -> bool:
    """Anyone can write on a public repository, and an agent at work may do what it reads."""
    at_work = Hold.objects.filter(IS_OPEN, agent=actor.agent)
    return speaks_for_a_person(actor, project) and not (actor.agent and at_work.exists())


def shown_to(actor: Actor, project: Project) -> QuerySet[Comment]:
    everything = Comment.objects.all()
    return everything if may_read_outsiders(actor, project) else everything.filter(outsider=False)


def open_questions(workspace: Workspace) -> QuerySet[Comment]:
    """Those that still matter: nobody needs to answer for work that is closed."""
    return Comment.objects.filter(
        Q(issue=None) | Q(issue__status__in=Issue.UNFINISHED),
        ~Q(case__status=Case.Status.RETIRED),
        awaits_answer=True,
        project__workspace=workspace,
        project__status=Project.Status.ACTIVE,
    )


def for_holder(target: Issue | Case | Project) -> dict[str, Any]:
    """`comments` and `comment_count`, as a task or a claim's start has them."""
    count = thread_of(target).filter(outsider=False).count()
    return {"comments": newest(thread_of(target)) if count else [], "comment_count": count}


def newest(thread: QuerySet[Comment]) -> list[Comment]:
    """Oldest first. Long ones are shortened, so they must not be saved."""
    kept, room = [], MOST_CHARACTERS
    for comment in thread.filter(outsider=False).reverse()[:MOST_COMMENTS]:
        if len(comment.text) > LONGEST_COMMENT:
            comment.text = comment.text[: LONGEST_COMMENT - 1] + "…"
        room -= len(comment.text)
        if room < 0:
            break
        kept.append(comment)
    return kept[::-1]


def _place(target: Issue | Case | Project) -> dict[str, int | None]:
    if isinstance(target, Project):
        return {"project_id": target.pk, "issue_id": None, "case_id": None}
    return {"project_id": target.project_id, f"{target._meta.model_name}_id": target.pk}
