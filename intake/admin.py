"""What uploads and webhooks leave behind."""

from django.contrib import admin

from intake.models import (
    CaseOrigin,
    GitHubConnection,
    GitHubDelivery,
    IssueOrigin,
    Progress,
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
    secrets = ("secret",)
    list_display = ("repository", "project", "pool_label", "created_at")
    list_filter = ("project__workspace",)
    search_fields = ("repository", "project__key")


@admin.register(GitHubDelivery)
class GitHubDeliveryAdmin(ReadOnlyAdmin):
    list_display = ("delivery_id", "connection", "event", "outcome", shortened("summary"))
    list_select_related = ("connection__project",)
    list_filter = ("connection__project__workspace", "outcome", "received_at")
    search_fields = ("delivery_id", "event", "summary")
