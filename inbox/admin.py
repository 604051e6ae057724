from django.contrib import admin

from inbox.models import PoolSample, TaskLabel
from operations.admin.reading import ReadOnlyAdmin


@admin.register(TaskLabel)
class TaskLabelAdmin(ReadOnlyAdmin):
    list_display = ("name", "task_key", "workspace", "score")
    list_filter = ("workspace", "pinned")
    search_fields = ("name", "task_key")


@admin.register(PoolSample)
class PoolSampleAdmin(ReadOnlyAdmin):
    list_display = ("at", "workspace")
    list_filter = ("workspace", "at")
    search_fields = ("workspace__slug",)
