from tests.editors.apis import INPUT_TOKENS, OUTPUT_TOKENS

PATH = ":streamGenerateContent"
ERRORS = {
    401: {"code": 401, "status": "UNAUTHENTICATED", "message": "Invalid credentials."},
    429: {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": "Slow down."},
}


def events(step):
    if isinstance(step, str):
        part = {"text": step}
    else:
        part = {"functionCall": {"id": step.id, "name": step.name, "args": step.arguments}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
    usage["totalTokenCount"] = INPUT_TOKENS + OUTPUT_TOKENS
    return [{"candidates": [candidate], "usageMetadata": usage}]


def tools(request):
    groups = request.get("tools", [])
    return [each["name"] for group in groups for each in group["functionDeclarations"]]


def history(request):
    return request["contents"]
