"""The operations that a server offers, read from its OpenAPI schema."""

from typing import Any, NamedTuple

from dibs.client.routes import API, Route

Schema = dict[str, Any]


class Described(NamedTuple):
    route: Route
    description: str
    arguments: dict[str, Schema]
    required: list[str]
    takes_file: bool
    gives_file: bool


def described_operations(document: Schema) -> dict[str, Described]:
    operations = {}
    for path, methods in document.get("paths", {}).items():
        for method, entry in methods.items():
            if path.startswith(API) and "operationId" in entry:
                route = Route(method.upper(), path.removeprefix(API))
                operations[entry["operationId"]] = _describe(document, route, entry)
    return operations


def _describe(document: Schema, route: Route, entry: Schema) -> Described:
    parameters = [each for each in entry.get("parameters", []) if each["in"] != "header"]
    content = entry.get("requestBody", {}).get("content", {})
    body = _resolved(document, content.get("application/json", {}).get("schema", {}))
    arguments = {
        each["name"]: {"description": each.get("description", ""), **each.get("schema", {})}
        for each in parameters
    } | body.get("properties", {})
    return Described(
        route,
        entry.get("description") or entry.get("summary", ""),
        {name: _resolved(document, schema) for name, schema in arguments.items()},
        [each["name"] for each in parameters if each.get("required")] + body.get("required", []),
        takes_file=bool(content) and "application/json" not in content,
        gives_file="text/csv" in entry.get("responses", {}).get("200", {}).get("content", {}),
    )


def _resolved(document: Schema, schema: Schema) -> Schema:
    """A schema with its reference followed, and the first of any alternatives merged in."""
    if "$ref" in schema:
        target = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        return _resolved(document, target) | schema
    for keyword in ("allOf", "oneOf", "anyOf"):
        if schema.get(keyword):
            return _resolved(document, schema[keyword][0]) | schema
    return schema
