from django.contrib import admin

from holds.costs.models import AMOUNTS, Overrun, Spending, Usage
from operations.admin.reading import ReadOnlyAdmin


@admin.register(Usage)
class UsageAdmin(ReadOnlyAdmin):
    list_display = ("hold", "model", *AMOUNTS, "reported_at")
    list_filter = ("hold__workspace", "reported_at")
    search_fields = ("hold__target", "hold__agent__name", "model")


@admin.register(Spending)
class SpendingAdmin(ReadOnlyAdmin):
    list_display = ("day", "workspace", "hold", *AMOUNTS)
    list_filter = ("workspace", "day")
    search_fields = ("hold__target", "hold__agent__name")


@admin.register(Overrun)
class OverrunAdmin(ReadOnlyAdmin):
    list_display = ("workspace", "project", "agent", "reason", "since", "until")
    list_filter = ("workspace", "since")
    search_fields = ("project__key", "agent__name")
