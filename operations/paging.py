"""Lists that page by `limit` and `cursor`."""

from functools import cache
from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers

from operations.fields import Input, Name
from operations.operation import Arguments
from operations.refusal import Refusal, invalid

DEFAULT_ROWS = 20
MAX_ROWS = 100


class Limited(Input):
    limit = serializers.IntegerField(
        min_value=1, max_value=MAX_ROWS, default=DEFAULT_ROWS, help_text="Rows in the reply."
    )


class Paged(Limited):
    cursor = Name(required=False, help_text="The `next_cursor` of the page before.")


@cache
def page_of(item: type[serializers.Serializer]) -> type[serializers.Serializer]:
    fields = {"items": item(many=True), "next_cursor": serializers.CharField(allow_null=True)}
    return type(f"{item.__name__.removesuffix('Reply')}Page", (serializers.Serializer,), fields)


def bad_cursor() -> Refusal:
    return invalid("cursor", "Pass a `next_cursor` from an earlier page of this list.")


def cursor_number(arguments: Arguments) -> int | None:
    cursor = arguments.get("cursor")
    if cursor is None:
        return None
    if not (cursor.isascii() and cursor.isdigit() and len(cursor) < 18):
        raise bad_cursor()
    return int(cursor)


def page(rows: QuerySet, arguments: Arguments, *, newest_first: bool = False) -> dict[str, Any]:
    """One page in id order, so that rows added meanwhile shift nothing."""
    after = cursor_number(arguments)
    if after is not None:
        rows = rows.filter(pk__lt=after) if newest_first else rows.filter(pk__gt=after)
    limit = arguments["limit"]
    found = list(rows.order_by("-pk" if newest_first else "pk")[: limit + 1])
    more = len(found) > limit
    return {"items": found[:limit], "next_cursor": str(found[limit - 1].pk) if more else None}
