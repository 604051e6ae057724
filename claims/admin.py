from django.contrib import admin
from django.utils import timezone

from claims.api import dismiss_claim, request_release
from claims.models import Claim, ClaimUpdate, Sweep
from operations.admin.reading import ReadOnlyAdmin, shortened
from workspaces.admin.operating import OperatedAdmin, action


@admin.register(Claim)
class ClaimAdmin(OperatedAdmin):
    identity = {"claim_id": "pk"}
    secrets = ("resume_token",)
    list_display = ("target", "workspace", "agent", "state", "last_activity_at", "end_reason")
    list_select_related = ("workspace", "agent")
    list_filter = ("workspace", ("ended_at", admin.EmptyFieldListFilter), "end_reason", "dismissed")
    search_fields = ("target", "agent__name", "session_id")
    actions = (
        action(request_release, "Request release", ask="reason"),
        action(dismiss_claim, "Dismiss lapsed claims"),
    )

    def state(self, claim: Claim) -> str:
        return claim.state_at(timezone.now()).value


@admin.register(ClaimUpdate)
class ClaimUpdateAdmin(ReadOnlyAdmin):
    list_display = ("at", "claim", "action", "stage", shortened("note"))
    list_select_related = ("claim",)
    list_filter = ("claim__workspace", "at")
    search_fields = ("claim__target", "note")


@admin.register(Sweep)
class SweepAdmin(ReadOnlyAdmin):
    list_display = ("ran_at", "recorded")
    list_filter = ("ran_at",)
    search_fields = ("ran_at",)
