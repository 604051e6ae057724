from django.contrib import admin
from django.utils import timezone

from holds.admin import TOKENS
from holds.models import ClaimColumns
from inbox.models import Task
from leases.api.leases import revoke_lease
from leases.api.steering import requeue_task, update_task
from leases.models import Lease
from operations.admin.reading import shortened
from workspaces.admin.operating import OperatedAdmin, action


@admin.register(Lease)
class LeaseAdmin(OperatedAdmin):
    identity = {"task_id": "target", "generation": "generation"}
    secrets = (*TOKENS, *(field.name for field in ClaimColumns._meta.fields))
    list_display = ("target", "generation", "workspace", "agent", "state", "expires_at")
    list_filter = ("workspace", "outcome", "cause", "failed")
    search_fields = ("target", "agent__name", "session_id")
    actions = (action(revoke_lease, "Revoke leases", ask="reason"),)

    def state(self, lease: Lease) -> str:
        return lease.outcome_at(timezone.now()) or "held"


@admin.register(Task)
class TaskAdmin(OperatedAdmin):
    """Here, beside the operations that steer a task."""

    identity = {"task_id": "task_id"}
    list_display = ("task_id", shortened("title"), "workspace", "score", "absence", "parked")
    list_filter = ("workspace", "source", "absence", "parked", "pinned")
    search_fields = ("task_id", "title")
    actions = (
        action(requeue_task, "Requeue tasks", ask="answer"),
        action(update_task, "Pin tasks", pinned=True),
        action(update_task, "Unpin tasks", pinned=False),
        action(update_task, "Wake tasks", snoozed_until=None),
    )
