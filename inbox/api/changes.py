import re
from datetime import timedelta
from typing import Any

from django.db.models import Min
from django.utils import timezone
from rest_framework import serializers

from operations.fields import Name, Time
from operations.operation import Arguments, operation
from operations.paging import Limited
from operations.refusal import Refusal, invalid
from tracker.api.common import InProject
from tracker.locks import enter_project
from tracker.lookups import find_project
from tracker.models import Change, Counter, FeedCursor, Project
from tracker.numbering import counter
from workspaces.actors import Actor, allow_everyone
from workspaces.models import Workspace, floor_after

FIRST_READ_GOES_BACK = timedelta(days=7)
CURSOR = re.compile(r"([A-Z0-9]+\.\d{1,18})\.(\d{1,18})(?:\.(\d{1,18}))?", re.ASCII)


class ChangesQuery(InProject, Limited):
    cursor = Name(required=False, help_text="A next_cursor. It acknowledges all before it.")
    consumer = Name(required=False, help_text="A name that keeps two jobs of one agent apart.")


class ChangeReply(serializers.Serializer):
    kind = serializers.ChoiceField(Change.Kind.values)
    ref = serializers.CharField()
    actor = serializers.CharField()
    at = Time()
    summary = serializers.CharField()


class ChangesReply(serializers.Serializer):
    changes = ChangeReply(many=True)
    next_cursor = serializers.CharField()
    has_more = serializers.BooleanField()


@operation(
    "POST /projects/{project}/changes",
    input=ChangesQuery,
    output=ChangesReply,
    permission=allow_everyone,
    tool=True,
    idempotent=True,
)
def whats_changed_since(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Read a project's commits, deploys, new bugs, edited cases and new failures, in order.

    Without a cursor it starts where you last acknowledged, or 7 days back. Reading moves nothing:
    once you have handled a page, pass its next_cursor to acknowledge it.
    """
    project = find_project(actor, arguments["project"])
    enter_project(project)
    # Read first: every change up to this number is committed, so none can be skipped below.
    newest = counter(project, Counter.Kind.CHANGE).get().value
    changes = project.changes.filter(number__lte=newest).order_by("number")
    reader = {"project": project, "agent": actor.agent, "consumer": arguments.get("consumer", "")}
    if "cursor" in arguments:
        after = _position(actor.workspace, project, arguments["cursor"], newest)
    elif stored := FeedCursor.objects.filter(**reader).first():
        after = stored.number
    else:
        recent = changes.filter(at__gt=timezone.now() - FIRST_READ_GOES_BACK)
        after = (recent.aggregate(first=Min("number"))["first"] or newest + 1) - 1
    found = list(changes.filter(number__gt=after)[: arguments["limit"]])
    # Numbers have no gaps, so one here means that the changes were pruned.
    first = found[0].number if found else newest + 1
    if first != after + 1:
        detail = "The changes that follow this cursor are no longer stored."
        raise _expired(detail, _cursor(actor.workspace, project, first - 1))
    if "cursor" in arguments and actor.agent:
        FeedCursor.objects.get_or_create(**reader, defaults={"number": after})
        FeedCursor.objects.filter(**reader, number__lt=after).update(number=after)
    last = after + len(found)
    next_cursor = _cursor(actor.workspace, project, last)
    return {"changes": found, "next_cursor": next_cursor, "has_more": last < newest}


def _cursor(workspace: Workspace, project: Project, number: int) -> str:
    """A restore gives the lost changes' numbers to new ones, so a cursor says when it is from."""
    era = f".{workspace.serial_floor}" if workspace.restored_at else ""
    return f"{project.key}.{project.pk}.{number}{era}"


def _expired(detail: str, oldest_cursor: str) -> Refusal:
    advice = "Look over the project afresh, then pass oldest_cursor as your cursor."
    return Refusal("cursor_expired", detail, oldest_cursor=oldest_cursor, next=advice)


def _position(workspace: Workspace, project: Project, cursor: str, newest: int) -> int:
    match = CURSOR.fullmatch(cursor)
    if not match or match[1] != f"{project.key}.{project.pk}":
        raise invalid("cursor", f"This is not a cursor of {project.key}'s changes.")
    era, restores = int(match[3] or 0), workspace.restores
    if restores and era != workspace.serial_floor:
        # A cursor whose own restore was undone by a later one shares no known past with this.
        eras = [0, *map(floor_after, restores)]
        parted_at = restores[eras.index(era)] if era in eras else restores[0]
        new = project.changes.filter(at__gte=parted_at)
        last_restored = (new.aggregate(first=Min("number"))["first"] or newest + 1) - 1
        if era not in eras or int(match[2]) > last_restored:
            detail = "The changes up to this cursor were lost when a backup was restored."
            raise _expired(detail, _cursor(workspace, project, last_restored))
    if int(match[2]) > newest:
        raise invalid("cursor", "This cursor lies beyond the newest change.")
    return int(match[2])
