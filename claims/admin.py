from django.contrib import admin
from django.utils import timezone

from claims.api import dismiss_claim, request_release
from claims.models import Claim, Sweep
from claims.states import state_of
from holds.admin import TOKENS
from holds.models import LeaseColumns
from operations.admin.reading import ReadOnlyAdmin
from workspaces.admin.operating import OperatedAdmin, action


@admin.register(Claim)
class ClaimAdmin(OperatedAdmin):
    identity = {"claim_id": "pk"}
    secrets = (*TOKENS, *(field.name for field in LeaseColumns._meta.fields))
    list_display = ("target", "workspace", "agent", "state", "last_activity_at", "outcome")
    list_filter = ("workspace", ("ended_at", admin.EmptyFieldListFilter), "outcome", "dismissed")
    search_fields = ("target", "agent__name", "session_id")
    actions = (
        action(request_release, "Request release", ask="reason"),
        action(dismiss_claim, "Dismiss lapsed claims"),
    )

    def state(self, claim: Claim) -> str:
        return state_of(claim, timezone.now()).value


@admin.register(Sweep)
class SweepAdmin(ReadOnlyAdmin):
    list_display = ("ran_at", "recorded")
    list_filter = ("ran_at",)
    search_fields = ("ran_at",)
