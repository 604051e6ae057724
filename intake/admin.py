"""What uploads and GitHub leave behind."""

from django.contrib import admin

from intake.models import (
    CaseOrigin,
    GitHubConnection,
    GitHubDelivery,
    GitHubFact,
    GitHubPage,
    GitHubPerson,
    GitHubReread,
    GitHubSync,
    GitHubWrite,
    IssueOrigin,
    Progress,
    PullLink,
    PullRequest,
    Report,
)
from operations.admin.reading import ReadOnlyAdmin, shortened


@admin.register(IssueOrigin, CaseOrigin)
class OriginAdmin(ReadOnlyAdmin):
    list_display = ("key", "source", "project", "row", "source_updated_at")
    list_select_related = ("project", "row")
    list_filter = ("project__workspace",)
    search_fields = ("key", "row__ref")


@admin.register(Report)
class ReportAdmin(ReadOnlyAdmin):
    list_display = ("id", "project", "commit", "run", "tests", "failed", "unshown", "finished_at")
    list_filter = ("project__workspace", "received_at")
    search_fields = ("project__key", "commit", "branch", "run")


@admin.register(Progress)
class ProgressAdmin(ReadOnlyAdmin):
    list_display = ("name", "project", "stage", "done", "total", "updated_at")
    list_filter = ("project__workspace", "stage")
    search_fields = ("name", "project__key")


@admin.register(GitHubConnection)
class GitHubConnectionAdmin(ReadOnlyAdmin):
    secrets = ("secret", "sealed_token", "token_digest")
    list_display = ("repository", "project", "pool_label", "write_back", "created_at")
    list_filter = ("project__workspace",)
    search_fields = ("repository", "project__key")


@admin.register(GitHubDelivery)
class GitHubDeliveryAdmin(ReadOnlyAdmin):
    list_display = ("delivery_id", "connection", "event", "outcome", shortened("summary"))
    list_select_related = ("connection__project",)
    list_filter = ("connection__project__workspace", "outcome", "received_at")
    search_fields = ("delivery_id", "event", "summary")


@admin.register(GitHubFact)
class GitHubFactAdmin(ReadOnlyAdmin):
    list_display = ("name", "project")
    list_filter = ("project__workspace",)
    search_fields = ("name",)


@admin.register(GitHubSync)
class GitHubSyncAdmin(ReadOnlyAdmin):
    list_display = ("connection", "synced_at", "limit_left", shortened("problem"))
    list_select_related = ("connection__project",)
    list_filter = ("connection__project__workspace", "needs_a_person")
    search_fields = ("connection__repository", "problem")


@admin.register(GitHubPage, GitHubPerson, GitHubReread)
class SyncRecordAdmin(ReadOnlyAdmin):
    list_display = ("__str__", "sync")
    list_select_related = ("sync__connection__project",)
    list_filter = ("sync__connection__project__workspace",)
    search_fields = ("sync__connection__repository",)


@admin.register(GitHubWrite)
class GitHubWriteAdmin(ReadOnlyAdmin):
    list_display = ("issue", "comment_id", "is_settled")
    list_filter = ("connection__project__workspace", "is_settled")
    search_fields = ("issue__ref",)


@admin.register(PullRequest)
class PullRequestAdmin(ReadOnlyAdmin):
    list_display = ("number", "connection", shortened("title"), "state", "branch")
    list_select_related = ("connection__project",)
    list_filter = ("connection__project__workspace", "state")
    search_fields = ("title", "branch")


@admin.register(PullLink)
class PullLinkAdmin(ReadOnlyAdmin):
    list_display = ("pull", "issue", "by_branch")
    list_filter = ("issue__workspace",)
    search_fields = ("issue__ref",)
