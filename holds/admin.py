from django.contrib import admin

from holds.models import Hold, Message, Update
from operations.admin.reading import ReadOnlyAdmin, shortened

TOKENS = ("resume_token", "runner_token")


@admin.register(Hold)
class HoldAdmin(ReadOnlyAdmin):
    secrets = TOKENS
    list_display = ("target", "kind", "workspace", "agent", "started_at", "outcome")
    list_filter = ("workspace", "kind", "outcome")
    search_fields = ("target", "agent__name", "session_id")


@admin.register(Update)
class UpdateAdmin(ReadOnlyAdmin):
    list_display = ("at", "hold", "action", "stage", shortened("note"))
    list_filter = ("hold__workspace", "at")
    search_fields = ("hold__target", "note")


@admin.register(Message)
class MessageAdmin(ReadOnlyAdmin):
    list_display = ("id", "hold", "kind", "author", shortened("text"), "times_sent")
    list_filter = ("hold__workspace",)
    search_fields = ("hold__target", "author", "text")
