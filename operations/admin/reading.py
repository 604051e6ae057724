"""Lists that stay quick on large tables, and rows that can only be read."""

from functools import cached_property
from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import Model
from django.http import HttpRequest
from django.utils.text import Truncator

MOST_ROWS_COUNTED = 10_000


class CappedPaginator(Paginator):
    @cached_property
    def count(self) -> int:
        rows: Any = self.object_list
        return rows.order_by().values("pk")[:MOST_ROWS_COUNTED].count()

    @property
    def is_capped(self) -> bool:
        return self.count == MOST_ROWS_COUNTED


class QuickAdmin(admin.ModelAdmin):
    paginator = CappedPaginator
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    list_per_page = 50
    ordering = ("-pk",)
    change_list_template = "admin/capped_list.html"
    secrets: tuple[str, ...] = ()
    """Columns that are neither shown nor open to filters in the URL."""

    def get_list_select_related(self, request: HttpRequest) -> Any:
        """Unless a list names more, the rows that its columns show. Django would join them all."""
        columns = [field for field in self.opts.fields if field.name in self.list_display]
        return self.list_select_related or [field.name for field in columns if field.is_relation]

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        hidden = lookup.partition("__")[0] in self.secrets
        return not hidden and super().lookup_allowed(lookup, value, request)


class ReadOnlyAdmin(QuickAdmin):
    def get_fields(self, request: HttpRequest, obj: Model | None = None) -> Any:
        return [field.name for field in self.opts.fields if field.name not in self.secrets]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_operate_permission(self, request: HttpRequest) -> bool:
        """Actions need Django's permission to change the model."""
        return super().has_change_permission(request)


def shortened(name: str) -> Any:
    """A column with the start of a long text."""

    @admin.display(description=name)
    def column(row: Model) -> str:
        return Truncator(getattr(row, name)).chars(80)

    return column
