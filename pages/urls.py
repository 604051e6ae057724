"""Each module of pages lists its own addresses."""

from django.urls import include, path

MODULES = (
    "accounts",
    "board",
    "holds",
    "overlaps",
    "inbox",
    "digest",
    "costs",
    "tasks",
    "attempt_log",
    "issue_list",
    "issue_form",
    "issue",
    "review",
    "threads",
    "project_form",
    "projects",
    "initiatives",
    "features",
    "advice",
    "upload",
    "cases",
    "triage",
    "agents",
    "settings",
)

urlpatterns = [path("", include(f"pages.{module}")) for module in MODULES]
