import json
import uuid

from tests.editors.apis import INPUT_TOKENS, OUTPUT_TOKENS

PATH = "/v1/messages"
ERRORS = {
    401: {"type": "authentication_error", "message": "invalid x-api-key"},
    429: {"type": "rate_limit_error", "message": "Too many requests this minute."},
}


def events(step):
    if isinstance(step, str):
        block, ending = {"type": "text", "text": ""}, "end_turn"
        delta = {"type": "text_delta", "text": step}
    else:
        block = {"type": "tool_use", "id": step.id, "name": step.name, "input": {}}
        ending = "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant"}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    message |= {"model": "claude-sonnet-4-5", "content": [], "usage": usage}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": ending}, "usage": usage},
        {"type": "message_stop"},
    ]


def tools(request):
    return [tool["name"] for tool in request.get("tools", [])]


def history(request):
    return request["messages"]
