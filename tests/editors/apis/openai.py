from tests.editors.apis import INPUT_TOKENS, OUTPUT_TOKENS

PATH = "/v1/responses"
ERRORS = {
    401: {"code": "invalid_api_key", "message": "Incorrect API key provided."},
    429: {"type": "usage_limit_reached", "message": "The usage limit has been reached"},
}


def events(step):
    """A call's arguments are free text: Codex's models call their tools from a script."""
    if isinstance(step, str):
        content = [{"type": "output_text", "text": step}]
        item = {"type": "message", "role": "assistant", "content": content}
    else:
        item = {"type": "custom_tool_call", "call_id": step.id, "name": step.name}
        item["input"] = step.arguments
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = INPUT_TOKENS + OUTPUT_TOKENS
    return [
        {"type": "response.created", "response": {"id": "response"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "response", "usage": usage}},
    ]


def tools(request):
    groups = [group for item in request["input"] for group in item.get("tools", [])]
    return [tool["name"] for group in groups for tool in group["tools"]]


def history(request):
    return request["input"]
