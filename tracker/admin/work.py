"""Tracked work, edited through its operations."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from operations.admin.reading import shortened
from tracker.api import assignments, cases, features, initiatives, issues, projects
from tracker.models import Assignment, Case, Feature, Initiative, Issue, Project
from tracker.models.common import ANY_AGENT, WITH_ASSIGNEE
from tracker.search.finding import narrow
from workspaces.admin.operating import OperatedAdmin, action


@admin.register(Project)
class ProjectAdmin(OperatedAdmin):
    adds, edits, deletes = projects.create_project, projects.update_project, projects.delete_project
    identity = {"project": "key"}
    fixed = ("key",)
    list_display = ("key", shortened("name"), "workspace", "status", "paused", "lead")
    list_select_related = ("workspace", "lead__user")
    list_filter = ("workspace", "status", "paused", "agent_review")
    search_fields = ("key", "name")
    actions = (
        action(projects.update_project, "Pause projects", paused=True),
        action(projects.update_project, "Have agents review", agent_review=True),
        action(projects.update_project, "Resume projects", paused=False),
    )


@admin.register(Issue)
class IssueAdmin(OperatedAdmin):
    adds, edits, deletes = issues.create_issue, issues.update_issue, issues.delete_issue
    identity = {"ref": "ref"}
    list_display = (
        "ref",
        shortened("title"),
        "workspace",
        "status",
        "priority",
        "assignee",
        "parent",
    )
    list_select_related = ("workspace", "parent", *WITH_ASSIGNEE)
    list_filter = (
        "workspace",
        "status",
        "kind",
        "priority",
        "any_agent",
        ("on_hold", admin.EmptyFieldListFilter),
    )
    search_fields = ("ref", "title")
    actions = (
        action(issues.update_issue, "Assign to Any agent", assignee=ANY_AGENT),
        action(issues.update_issue, "Lift holds", on_hold=None),
        action(issues.delete_issue, "Delete issues"),
    )

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Issue], search_term: str
    ) -> tuple[QuerySet[Issue], bool]:
        return narrow(queryset, search_term) if search_term else queryset, False


@admin.register(Case)
class CaseAdmin(OperatedAdmin):
    adds, edits, deletes = cases.create_case, cases.update_case, cases.delete_case
    identity = {"ref": "ref"}
    list_display = ("ref", shortened("title"), "workspace", "status", "automation", "priority")
    list_filter = ("workspace", "status", "automation", "priority")
    search_fields = ("ref", "title")
    actions = (
        action(assignments.assign_case, "Ask Any agent to run", assignee=ANY_AGENT),
        action(cases.delete_case, "Delete cases"),
    )


@admin.register(Assignment)
class AssignmentAdmin(OperatedAdmin):
    edits = assignments.update_assignment
    identity = {"ref": "ref"}
    list_display = ("ref", "case", "workspace", "purpose", "status", "assignee", "due_at")
    list_select_related = ("workspace", "case", *WITH_ASSIGNEE)
    list_filter = ("workspace", "status", "purpose", "any_agent")
    search_fields = ("ref", "case__ref")
    actions = (action(assignments.update_assignment, "Cancel assignments", status="cancelled"),)


@admin.register(Feature)
class FeatureAdmin(OperatedAdmin):
    adds, edits, deletes = features.create_feature, features.update_feature, features.delete_feature
    identity = {"feature_id": "id"}
    workspace_path = "project__workspace"
    list_display = ("name", "project", "created_at")
    list_filter = ("project__workspace",)
    search_fields = ("name", "project__key")


@admin.register(Initiative)
class InitiativeAdmin(OperatedAdmin):
    adds = initiatives.create_initiative
    edits = initiatives.update_initiative
    deletes = initiatives.delete_initiative
    identity = {"initiative_id": "id"}
    attributes = {"projects": "project_keys"}
    list_display = ("name", "workspace", "created_at")
    list_filter = ("workspace",)
    search_fields = ("name",)
