"""What happened to tracked work, and the rows that its operations keep."""

from django.contrib import admin

from operations.admin.reading import ReadOnlyAdmin, shortened
from tracker.models import (
    Block,
    Change,
    Comment,
    Commit,
    Counter,
    Deploy,
    FeedCursor,
    InitiativeStep,
    IssueTerms,
    LandingAlert,
    Result,
    Sighting,
    Submitter,
)


@admin.register(Result)
class ResultAdmin(ReadOnlyAdmin):
    list_display = ("id", "case", "status", shortened("message"), "failure_kind", "received_at")
    list_filter = ("case__workspace", "status", "failure_kind", "flaky")
    search_fields = ("case__ref", "commit", "branch")


@admin.register(Block)
class BlockAdmin(ReadOnlyAdmin):
    list_display = ("id", "issue", "blocker")
    list_filter = ("issue__workspace", "blocker__status")
    search_fields = ("issue__ref", "blocker__ref")


@admin.register(Comment)
class CommentAdmin(ReadOnlyAdmin):
    list_display = ("id", "target", "author", shortened("text"), "awaits_answer", "created_at")
    list_select_related = ("project", "issue", "case")
    list_filter = ("project__workspace", "awaits_answer", "created_at")
    search_fields = ("issue__ref", "case__ref", "project__key", "author", "text")


@admin.register(Submitter)
class SubmitterAdmin(ReadOnlyAdmin):
    list_display = ("id", "issue", "agent")
    list_filter = ("issue__workspace",)
    search_fields = ("issue__ref", "agent__name")


@admin.register(LandingAlert)
class LandingAlertAdmin(ReadOnlyAdmin):
    list_display = ("id", "project", "issue", "problem", shortened("note"), "raised_at")
    list_filter = ("project__workspace", "problem")
    search_fields = ("project__key", "issue__ref")


@admin.register(IssueTerms)
class IssueTermsAdmin(ReadOnlyAdmin):
    list_display = ("issue", shortened("terms"))
    list_filter = ("issue__workspace",)
    search_fields = ("issue__ref",)


@admin.register(InitiativeStep)
class InitiativeStepAdmin(ReadOnlyAdmin):
    list_display = ("id", "initiative", "position", "project")
    list_filter = ("initiative__workspace",)
    search_fields = ("initiative__name", "project__key")


@admin.register(Counter)
class CounterAdmin(ReadOnlyAdmin):
    list_display = ("project_key", "kind", "workspace", "value")
    list_filter = ("workspace", "kind")
    search_fields = ("project_key",)


@admin.register(Commit)
class CommitAdmin(ReadOnlyAdmin):
    list_display = ("sha", "project", shortened("message"), "branch", "author", "at")
    list_filter = ("project__workspace", "at")
    search_fields = ("sha", "project__key", "branch", "author")


@admin.register(Sighting)
class SightingAdmin(ReadOnlyAdmin):
    list_display = ("id", "sha", "project", "branch", "committed_at")
    list_filter = ("project__workspace",)
    search_fields = ("sha", "project__key", "branch")


@admin.register(Deploy)
class DeployAdmin(ReadOnlyAdmin):
    list_display = ("sha", "project", "environment", "at")
    list_filter = ("project__workspace", "at")
    search_fields = ("sha", "project__key", "environment")


@admin.register(Change)
class ChangeAdmin(ReadOnlyAdmin):
    list_display = ("number", "project", "kind", "ref", shortened("summary"), "actor", "at")
    list_filter = ("project__workspace", "kind", "at")
    search_fields = ("ref", "summary", "actor")


@admin.register(FeedCursor)
class FeedCursorAdmin(ReadOnlyAdmin):
    list_display = ("agent", "project", "consumer", "number")
    list_filter = ("project__workspace",)
    search_fields = ("agent__name", "project__key", "consumer")
