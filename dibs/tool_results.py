"""The one shape of a tool's result, on HTTP and on stdio."""

import json
from typing import Any


def as_text(reply: Any) -> str:
    return json.dumps(reply, ensure_ascii=False, separators=(",", ":"))


def tool_result(reply: dict[str, Any], *, refused: bool = False) -> dict[str, Any]:
    """Each client shows its model only the text or only the structure, so both have it all."""
    content = [{"type": "text", "text": as_text(reply)}]
    return {"content": content, "structuredContent": reply, "isError": refused}
