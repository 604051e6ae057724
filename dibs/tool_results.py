"""The one shape of a tool's result, on HTTP and on stdio."""

import json
from typing import Any

from mcp_types import CallToolResult, TextContent


def as_text(reply: Any) -> str:
    return json.dumps(reply, ensure_ascii=False, separators=(",", ":"))


def tool_result(reply: dict[str, Any], *, refused: bool = False) -> CallToolResult:
    """Each client shows its model only the text or only the structure, so both have it all."""
    return CallToolResult(
        content=[TextContent(text=as_text(reply))], structured_content=reply, is_error=refused
    )
