"""Django admin for receipts, and the parts that every app's admin is made of."""

from django.contrib import admin

from operations.admin.reading import ReadOnlyAdmin
from operations.models import Receipt

admin.site.site_header = admin.site.site_title = "Dibs admin"
admin.site.index_title = "For the server's operators"
# It would delete rows behind the operations' backs.
admin.site.disable_action("delete_selected")


@admin.register(Receipt)
class ReceiptAdmin(ReadOnlyAdmin):
    list_display = ("id", "operation", "created_at")
    list_filter = ("created_at",)
    search_fields = ("operation",)
    secrets = ("reply", "fingerprint")
