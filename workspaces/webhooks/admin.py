from django.contrib import admin

from operations.admin.reading import ReadOnlyAdmin
from workspaces.webhooks.models import Delivery, Webhook


@admin.register(Webhook)
class WebhookAdmin(ReadOnlyAdmin):
    secrets = ("secret", "url")
    list_display = ("id", "host", "description", "workspace", "format", "enabled")
    list_filter = ("workspace", "format", "enabled")
    search_fields = ("description", "event_names")


@admin.register(Delivery)
class DeliveryAdmin(ReadOnlyAdmin):
    list_display = ("created_at", "webhook", "event", "state", "attempts", "error")
    list_filter = ("webhook__workspace", "state")
    search_fields = ("event", "entry__target")
