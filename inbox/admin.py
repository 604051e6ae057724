"""Inbox rows and leases. Revoking a lease is this app's operation, so both are here."""

from django.contrib import admin
from django.utils import timezone

from inbox.api.leases import revoke_lease
from inbox.api.steering import requeue_task, update_task
from inbox.models import PoolSample, Task, TaskLabel
from leases.models import Lease
from operations.admin.reading import ReadOnlyAdmin, shortened
from workspaces.admin.operating import OperatedAdmin, action


@admin.register(Task)
class TaskAdmin(OperatedAdmin):
    identity = {"task_id": "task_id"}
    list_display = ("task_id", shortened("title"), "workspace", "score", "absence", "parked")
    list_select_related = ("workspace",)
    list_filter = ("workspace", "source", "absence", "parked", "pinned")
    search_fields = ("task_id", "title")
    actions = (
        action(requeue_task, "Requeue tasks", ask="answer"),
        action(update_task, "Pin tasks", pinned=True),
        action(update_task, "Unpin tasks", pinned=False),
        action(update_task, "Wake tasks", snoozed_until=None),
    )


@admin.register(TaskLabel)
class TaskLabelAdmin(ReadOnlyAdmin):
    list_display = ("name", "task_key", "workspace", "score")
    list_select_related = ("workspace",)
    list_filter = ("workspace", "pinned")
    search_fields = ("name", "task_key")


@admin.register(Lease)
class LeaseAdmin(OperatedAdmin):
    identity = {"task_id": "task_id", "generation": "generation"}
    list_display = ("task_id", "generation", "workspace", "agent", "state", "expires_at")
    list_select_related = ("workspace", "agent")
    list_filter = ("workspace", "recorded_state", "cause", "failed")
    search_fields = ("task_id", "agent__name", "session_id")
    actions = (action(revoke_lease, "Revoke leases", ask="reason"),)

    def state(self, lease: Lease) -> str:
        return lease.state_at(timezone.now())


@admin.register(PoolSample)
class PoolSampleAdmin(ReadOnlyAdmin):
    list_display = ("at", "workspace")
    list_select_related = ("workspace",)
    list_filter = ("workspace", "at")
    search_fields = ("workspace__slug",)
