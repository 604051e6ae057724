import re
from itertools import islice
from typing import Any

from rest_framework import serializers

from operations.fields import OrNull, Ref, Text, Time
from operations.operation import Arguments, operation
from operations.paging import Paged, bad_cursor, page_of
from tracker.api.common import priority_field
from tracker.lookups import search_scope
from tracker.models import Issue
from tracker.search.finding import Hit, hits
from workspaces.actors import Actor, allow_everyone

MAX_QUERY = 1_000
SHOWN = ("ref", "title", "kind", "status", "priority", "source_id", "updated_at")


class IssueSearch(Paged):
    q = Text(max_length=MAX_QUERY, help_text="Words that must all occur, a ref, or a source's id.")
    project = Ref(required=False, help_text="Only this project's issues.")
    status = serializers.ChoiceField(Issue.Status.values, required=False)


class FoundIssue(serializers.Serializer):
    ref = serializers.CharField()
    project = serializers.CharField(source="project__key")
    title = serializers.CharField()
    kind = serializers.ChoiceField(Issue.Kind.values)
    status = serializers.ChoiceField(Issue.Status.values)
    priority = priority_field(required=True)
    source_id = OrNull()
    updated_at = Time()


@operation(
    "GET /issues",
    input=IssueSearch,
    output=page_of(FoundIssue),
    permission=allow_everyone,
    tool=True,
)
def search_issues(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Find issues in all projects, finished ones too. Search before you file one."""
    scope = search_scope(actor, arguments.get("project"))
    if "status" in arguments:
        scope = scope._replace(statuses=[arguments["status"]])
    limit = arguments["limit"]
    after = _after(arguments.get("cursor"))
    first = list(islice(hits(arguments["q"], scope, limit + 1, after), limit + 1))
    ids = [hit.issue_id for hit in first[:limit]]
    rows = Issue.objects.filter(pk__in=ids).values("pk", *SHOWN, "project__key")
    found = {row["pk"]: row for row in rows}
    return {
        "items": [found[pk] for pk in ids if pk in found],
        "next_cursor": "{}-{}".format(*first[limit - 1]) if len(first) > limit else None,
    }


def _after(cursor: str | None) -> Hit | None:
    if cursor is None:
        return None
    if not (parts := re.fullmatch(r"([0-9])-([0-9]{1,17})", cursor)):
        raise bad_cursor()
    return Hit(*map(int, parts.groups()))
