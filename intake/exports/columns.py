"""What each export holds. The readers know an export of ours by these names."""

from operator import attrgetter
from typing import Any

from django.db.models import Prefetch, QuerySet

from intake.exports.formats import Columns
from tracker import comments
from tracker.models import Assignment, Block, Case, Issue, Project
from tracker.models.common import WITH_ASSIGNEE
from workspaces.actors import Actor


def _attributes(names: str) -> Columns:
    return {name: attrgetter(name) for name in names.split()}


def _each(related: str, columns: Columns) -> Columns:
    def listed(row: Any) -> list[dict[str, Any]]:
        parts = getattr(row, related).all()
        return [{name: value(part) for name, value in columns.items()} for part in parts]

    return {related: listed}


COMMENT = _attributes("author text created_at question awaits_answer outsider")
ASSIGNMENT = _attributes("purpose assignee due_at created_at updated_at")
_FEATURE: Columns = {"feature": lambda row: row.feature and row.feature.name}
_FEATURE_DESCRIPTION: Columns = {
    "feature_description": lambda row: row.feature and row.feature.description
}

ISSUES: Columns = {
    **_attributes("ref title description kind status priority assignee labels due_at"),
    **_FEATURE,
    **_attributes("blocked_by repro_command repro_steps repro_links source_url"),
    **_attributes("created_at updated_at"),
    "parent": lambda row: row.parent and row.parent.ref,
    "duplicate_of": lambda row: row.duplicate_of and row.duplicate_of.ref,
    **_attributes("discovered_from place_in_chain on_hold on_hold_until holds_children source_id"),
    **_attributes(
        "branch commit merge_default_branch merged_commit merged_at approved_at approved_by"
    ),
    **_each("comments", COMMENT),
    **_FEATURE_DESCRIPTION,
}
CASES: Columns = {
    **_attributes("ref title steps priority status automation spec"),
    **_FEATURE,
    **_attributes("identity created_at updated_at reverify_cause"),
    **_each("assignments", ASSIGNMENT),
    **_each("comments", COMMENT),
    **_FEATURE_DESCRIPTION,
}
LOG = _attributes("at action actor target details")


def issues_of(actor: Actor, project: Project) -> QuerySet[Issue]:
    blocks = Prefetch("blocks", Block.objects.select_related("blocker"))
    refs = (Prefetch(name, Issue.objects.only("ref")) for name in ("parent", "duplicate_of"))
    rows = project.issues.select_related(*WITH_ASSIGNEE)
    thread = Prefetch("comments", comments.shown_to(actor, project))
    return rows.prefetch_related(blocks, *refs, "feature", thread)


def cases_of(project: Project) -> QuerySet[Case]:
    still_open = Assignment.objects.filter(status=Assignment.Status.OPEN).order_by("pk")
    assignments = Prefetch("assignments", still_open.select_related(*WITH_ASSIGNEE))
    return project.cases.prefetch_related(assignments, "feature", "comments")


def unused_features(project: Project) -> Columns:
    """No row names these, so the first row lists them."""
    unused = project.features.filter(issues=None, cases=None).order_by("pk")
    once = iter([list(unused.values("name", "description"))])
    return {"unused_features": lambda row: next(once, [])}
