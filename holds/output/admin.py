from django.contrib import admin

from holds.output.models import Chunk
from operations.admin.reading import ReadOnlyAdmin, shortened


@admin.register(Chunk)
class ChunkAdmin(ReadOnlyAdmin):
    list_display = ("hold", "start", "stop", shortened("text"))
    list_filter = ("hold__workspace",)
    search_fields = ("hold__target",)
