"""Writing rows as CSV or JSON."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from intake.readers import cells
from operations.fields import stamp

Columns = dict[str, Callable[[Any], Any]]
Chunks = Iterable[list[dict[str, Any]]]

CONTENT_TYPES = {"csv": "text/csv; charset=utf-8", "json": "application/json"}
CHUNK_ROWS = 200


def download(rows: QuerySet, columns: Columns, name: str, format: str) -> StreamingHttpResponse:
    chunks = _chunks(rows, columns)
    text = _csv(chunks, columns) if format == "csv" else _json(chunks)
    disposition = content_disposition_header(True, f"{name}.{format}")
    return StreamingHttpResponse(
        text, content_type=CONTENT_TYPES[format], headers={"Content-Disposition": disposition}
    )


def _chunks(rows: QuerySet, columns: Columns) -> Chunks:
    """A query for each chunk, so that a slow download keeps no cursor or snapshot open."""
    last = 0
    while chunk := list(rows.filter(pk__gt=last).order_by("pk")[:CHUNK_ROWS]):
        yield [{name: _plain(value(row)) for name, value in columns.items()} for row in chunk]
        last = chunk[-1].pk


def _plain(value: Any) -> Any:
    if isinstance(value, datetime):
        return stamp(value)
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return [{name: _plain(each) for name, each in part.items()} for part in value]
    return None if value == "" else value


def _json(chunks: Chunks) -> Iterator[str]:
    yield "["
    separator = "\n"
    for chunk in chunks:
        yield separator + ",\n".join(json.dumps(row, ensure_ascii=False) for row in chunk)
        separator = ",\n"
    yield "\n]\n"


def _csv(chunks: Chunks, names: Iterable[str]) -> Iterator[str]:
    # Without the byte-order mark Excel reads UTF-8 as Windows-1252.
    yield "\ufeff" + ",".join(names) + "\n"
    for chunk in chunks:
        text = io.StringIO()
        # Quotes keep a cell whole in a spreadsheet that splits on semicolons or tabs.
        writer = csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n")
        writer.writerows([cells.defuse(_cell(value)) for value in row.values()] for row in chunk)
        yield text.getvalue()


def _cell(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return cells.join(value)
    if isinstance(value, list | dict | bool):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else str(value)
