from django.contrib import admin

from operations.admin.reading import ReadOnlyAdmin
from runners.models import Runner


@admin.register(Runner)
class RunnerAdmin(ReadOnlyAdmin):
    list_display = ("runner_id", "workspace", "agent", "machine", "reported_state", "seen_at")
    list_filter = ("workspace", "reported_state")
    search_fields = ("runner_id", "machine", "agent__name")
