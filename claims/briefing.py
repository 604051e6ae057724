"""What a new holder is told: the target's brief, what is left to do, and what is in the way."""

from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers

from claims.targets import Target
from holds.models import Hold
from inbox import availability
from inbox.models import Task
from inbox.ranking import BY_PRIORITY
from inbox.sources.bugs import Bugs
from operations.fields import Strings, Time
from tracker import comments
from tracker.api.comments import CommentReply
from tracker.models import Issue
from tracker.obstacles import LINE_COLUMNS, Obstacles, waits_for

ISSUES_SHOWN = 100
KEPT_BACK = ("parked", "cooling", "snoozed")
ASK_FIRST = "You hold it because you named it. Check with your user that it is wanted now."


class UnfinishedReply(serializers.Serializer):
    ref = serializers.CharField()
    title = serializers.CharField()
    status = serializers.ChoiceField(Issue.Status.values)
    priority = serializers.CharField(required=False)
    parent = serializers.CharField(required=False)  # type: ignore[assignment]
    blocked_by = Strings(required=False, help_text="What still blocks it, or an issue above it.")
    on_hold = serializers.BooleanField(required=False)
    held_by = serializers.CharField(required=False, help_text="The agent that is working on it.")


class BriefingReply(serializers.Serializer):
    title = serializers.CharField()
    brief = serializers.CharField(help_text="The target's description.")
    comments = CommentReply(many=True, help_text="The newest, oldest first.")
    comment_count = serializers.IntegerField(help_text="list_comments has them all.")
    issues = UnfinishedReply(
        many=True,
        help_text="A project's unfinished issues, or an issue's unfinished children: "
        f"the first {ISSUES_SHOWN} by priority.",
    )
    issue_count = serializers.IntegerField(help_text="How many there are in all.")
    caution = serializers.CharField(
        required=False, help_text="Why the inbox would not have offered this issue."
    )
    on_hold = serializers.CharField(required=False)
    waits_for = Strings(required=False, help_text="Blockers, children, and ancestors on hold.")
    available_at = Time(required=False, help_text="When its hold, snooze or cool-down ends.")


def briefing(target: Target, now: datetime) -> dict[str, Any]:
    """As `BriefingReply` reads it."""
    issue, project = target.issue, target.project
    beneath = Issue.objects.filter(project=project, status__in=Issue.UNFINISHED)
    beneath = beneath.filter(parent=issue) if issue else beneath
    rows = _rows(beneath, now)
    return {
        "title": issue.title if issue else project.name,
        "brief": (issue or project).description,
        **comments.for_holder(issue or project),
        "issues": rows,
        "issue_count": beneath.count() if len(rows) == ISSUES_SHOWN else len(rows),
        **(_in_the_way(issue, now) if issue else {}),
    }


def _rows(issues: QuerySet[Issue], now: datetime) -> list[dict[str, Any]]:
    ordered = issues.only(*LINE_COLUMNS, "title", "priority").order_by(BY_PRIORITY.desc(), "pk")
    shown = list(ordered[:ISSUES_SHOWN])
    obstacles = Obstacles(shown)
    parents = Issue.objects.filter(pk__in={issue.parent_id for issue in shown} - {None})
    refs = dict(parents.values_list("pk", "ref"))
    holds = Hold.objects.in_force(now).filter(issue__in=shown)
    holders = dict(holds.values_list("issue", "agent__name"))
    return [
        _given(
            ref=issue.ref,
            title=issue.title,
            status=issue.status,
            priority=issue.priority,
            parent=refs.get(issue.parent_id or 0),
            blocked_by=obstacles.blockers(issue),
            on_hold=bool(obstacles.holds(issue)),
            held_by=holders.get(issue.pk),
        )
        for issue in shown
    ]


def _in_the_way(issue: Issue, now: datetime) -> dict[str, Any]:
    """Naming an issue overrules the inbox, but whoever named it may not know of these."""
    awaited, until = waits_for(issue), issue.on_hold_until
    reasons = ["it is on hold"] if issue.on_hold else []
    reasons += ["it waits for other issues"] if awaited else []
    reasons += ["it is already in review"] if issue.status == Issue.Status.IN_REVIEW else []
    tasks = list(Task.objects.filter(issue=issue, task_id=Bugs().task_id(issue.ref)))
    for withheld in availability.why_withheld(tasks, now).values():
        if withheld.cause in KEPT_BACK:
            reasons.append(availability.IN_WORDS[withheld.cause])
            until = withheld.until
    caution = reasons and f"{issue.ref} is not ready: {', and '.join(reasons)}. {ASK_FIRST}"
    return _given(caution=caution, on_hold=issue.on_hold, waits_for=awaited, available_at=until)


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value}
