from django.contrib import admin

from holds.footprints.models import ChangedPath, Footprint, Overlap, Reservation
from operations.admin.reading import ReadOnlyAdmin, shortened


@admin.register(Footprint)
class FootprintAdmin(ReadOnlyAdmin):
    list_display = ("hold", "branch", "file_count", "cut", "is_watched", "reported_at")
    list_filter = ("workspace", "is_watched")
    search_fields = ("hold__target",)


@admin.register(ChangedPath)
class ChangedPathAdmin(ReadOnlyAdmin):
    list_display = ("footprint", shortened("path"), "is_former_name")
    list_select_related = ("footprint__hold",)
    list_filter = ("footprint__workspace",)
    search_fields = ("path",)


@admin.register(Reservation)
class ReservationAdmin(ReadOnlyAdmin):
    list_display = ("footprint", "glob")
    list_select_related = ("footprint__hold",)
    list_filter = ("workspace",)
    search_fields = ("glob",)


@admin.register(Overlap)
class OverlapAdmin(ReadOnlyAdmin):
    list_display = ("footprint", "other", shortened("path"), "level", "is_over")
    list_select_related = ("footprint__hold", "other__hold")
    list_filter = ("workspace", "level", "is_over")
    search_fields = ("path",)
