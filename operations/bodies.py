"""Reading a request's body within the size limits."""

import io
import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from django.http import HttpRequest

from operations.refusal import Refusal, invalid

MEGABYTE = 1024 * 1024
MAX_JSON_BYTES = MEGABYTE
MAX_JSON_DEPTH = 32
MAX_UPLOAD_BYTES = 100 * MEGABYTE
TOO_DEEP = f"The JSON is nested more than {MAX_JSON_DEPTH} levels deep."


def too_large(limit: int) -> Refusal:
    return Refusal("too_large", f"The request's body is over the limit of {limit // MEGABYTE} MB.")


def copy_body(request: HttpRequest, target: IO[bytes], limit: int) -> None:
    if int(request.META.get("CONTENT_LENGTH") or 0) > limit:
        raise too_large(limit)
    shutil.copyfileobj(request, target)


@contextmanager
def uploaded_file(request: HttpRequest, limit: int = MAX_UPLOAD_BYTES) -> Iterator[IO[bytes]]:
    with tempfile.SpooledTemporaryFile(MEGABYTE) as file:
        copy_body(request, file, limit)
        file.seek(0)
        yield file


def json_body(request: HttpRequest) -> dict[str, Any]:
    """The body as a JSON object, whatever its content type says; no body is an empty object."""
    buffer = io.BytesIO()
    copy_body(request, buffer, MAX_JSON_BYTES)
    return parse_object(buffer.getvalue())


def parse_object(raw: bytes) -> dict[str, Any]:
    if not raw.strip():
        return {}
    try:
        value = json.loads(raw)
    except RecursionError:
        raise invalid("body", TOO_DEEP) from None
    except ValueError as error:
        raise invalid("body", f"This is not valid JSON: {error}.") from None
    if not isinstance(value, dict):
        raise invalid("body", "Send a JSON object.")
    if _is_deeper_than(value, MAX_JSON_DEPTH):
        raise invalid("body", TOO_DEEP)
    return value


def _is_deeper_than(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    children = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_is_deeper_than(child, levels - 1) for child in children)
