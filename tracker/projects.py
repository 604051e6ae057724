"""Creating, changing and deleting projects."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import Q
from django.utils import timezone

from inbox import news
from operations.refusal import Refusal
from tracker import discovery, history, linking
from tracker.editing import Columns, save_changes
from tracker.locks import lock_project
from tracker.models import Counter, Issue, Project, Result
from tracker.models.cases import UNTRIAGED
from tracker.reconciling import follow_footprints_setting, reconcile
from workspaces import budgets, log
from workspaces.actors import Actor

STEER_THE_INBOX = {"status", "paused", "default_branch", "review_unblocks", "agent_review"}
"""Changing one of these needs `lock_project(alone=True)`."""
LOGGED_APART = ("status", "lead", "default_branch", "agent_review", "footprints")
"""Each has an action of its own in the Logs."""


def create(actor: Actor, columns: dict[str, Any], now: datetime) -> Project:
    key = columns["key"]
    counters = [Counter(workspace=actor.workspace, project_key=key, kind=k) for k in Counter.Kind]
    try:
        with transaction.atomic():
            Counter.objects.bulk_create(counters)
    except IntegrityError:
        message = f"The key {key} is taken. A key is never reused, even after a deletion."
        raise Refusal("conflict", message, errors={"key": [message]}) from None
    new_budgets = budgets.take_changes(Project(), columns)
    project = Project.objects.create(
        workspace=actor.workspace, created_at=now, updated_at=now, **columns
    )
    log.record(actor, "project.created", key, now)
    budgets.change(actor, project, new_budgets, "project.budget_changed", key)
    return project


def update(actor: Actor, project: Project, columns: dict[str, Any], now: datetime) -> None:
    if project.current_phase not in columns.get("phases", [project.current_phase]):
        columns = {"current_phase": "", **columns}
    new_budgets = budgets.take_changes(project, columns)
    old = save_changes(project, columns, now)
    _log_edit(actor, project, old, now)
    if "footprints" in old:
        follow_footprints_setting(project)
    if old.keys() & STEER_THE_INBOX:
        reconcile(
            actor,
            now,
            projects=[project.pk],
            issues=_affected_issues(project, old.keys()),
            cases=_failing_cases(project) if "default_branch" in old else (),
        )
    news.tell_of_edits(actor, {project: old}, now)
    budgets.change(actor, project, new_budgets, "project.budget_changed", project.key)


def learn_default_branch(actor: Actor, project: Project, branch: str) -> bool:
    """Give a project its repository's default branch, unless it has one. Takes its own lock."""
    lock_project(project, alone=True)
    if project.default_branch:
        return False
    update(actor, project, {"default_branch": branch}, timezone.now())
    return True


def delete(actor: Actor, project: Project, now: datetime) -> None:
    outside = ~Q(project=project)
    neighbours = _ids(linking.neighbours_of(project.issues.all()).filter(outside))
    linked_cases = Result.objects.filter(bug__project=project).exclude(case__project=project)
    cases = set(linked_cases.values_list("case", flat=True))
    linked_bugs = Result.objects.filter(case__project=project, bug__isnull=False)
    bugs = set(linked_bugs.exclude(bug__project=project).values_list("bug", flat=True))
    reconcile(actor, now, projects=[project.pk], deleting=True)
    log.record(actor, "project.deleted", project.key, now, name=project.name)
    history.record_lost_links(actor, project.issues.all(), now)
    project.delete()
    discovery.forget(actor, now, discovered_from__startswith=f"{project.key}-")
    reconcile(actor, now, issues=neighbours | bugs, cases=cases)


def _log_edit(actor: Actor, project: Project, old: Columns, now: datetime) -> None:
    changes = history.changes_of(project, old, but=(*LOGGED_APART, "paused"))
    history.record(actor, Project, {project.key: changes}, now)
    for name in (name for name in LOGGED_APART if name in old):
        was, new = old[name], getattr(project, name)
        if name == "lead":
            was, new = was and str(was), new and str(new)
        log.record(actor, f"project.{name}_changed", project.key, now, old=was, new=new)
    if "paused" in old:
        action = "project.paused" if project.paused else "project.resumed"
        log.record(actor, action, project.key, now)


def _affected_issues(project: Project, settings: Collection[str]) -> set[int]:
    waiting = _ids(project.issues.exclude(blocks=None)) if "review_unblocks" in settings else set()
    in_review = project.issues.filter(status=Issue.Status.IN_REVIEW)
    return waiting | _ids(in_review) if "agent_review" in settings else waiting


def _failing_cases(project: Project) -> set[int]:
    failures = Result.objects.filter(UNTRIAGED, case__project=project)
    return set(failures.values_list("case", flat=True))


def _ids(rows: Any) -> set[int]:
    return set(rows.values_list("pk", flat=True))
