"""Describes an operation as an MCP tool.

Schemas stay flat and plain: `$ref`, `anyOf`, type lists in `items` and arrays without `items`
have each made some client drop a tool, and null in an `enum` has made a model refuse them all.
"""

from typing import Any

from mcp_types import Tool, ToolAnnotations
from rest_framework import serializers
from rest_framework.fields import empty

from operations.fields import MAX_SERIAL
from operations.operation import Arguments, Operation

Schema = dict[str, Any]

FULL = "full"
FULL_SCHEMA = {"type": "boolean", "description": "Do not shorten."}
# Stands for null among a field's choices.
NO_CHOICE = "none"
# Gemini CLI adds this to every tool for its own use, and passes it on.
CLIENTS_OWN = ("wait_for_previous",)
# Their names say enough to a model, so only the API's reference describes them.
SELF_EVIDENT = (
    *("branch", "commit", "cursor", "limit", "project", "label", "description", "kind"),
    *("priority", "generation", "request_id", "client"),
)
TYPES: list[tuple[type, str]] = [
    (serializers.BooleanField, "boolean"),
    (serializers.IntegerField, "integer"),
    (serializers.FloatField, "number"),
    (serializers.ListField, "array"),
    (serializers.CharField, "string"),
    (serializers.DateTimeField, "string"),
]


def as_tool(op: Operation) -> Tool:
    schema = _object(op.validator.fields)
    if is_repeatable(op):
        schema["properties"][FULL] = FULL_SCHEMA
    return Tool(
        name=op.name,
        description=op.description,
        input_schema=schema,
        annotations=ToolAnnotations(
            read_only_hint=not op.writes,
            # Holds and results only add to the record; an edit overwrites what was there.
            destructive_hint=op.method in ("PATCH", "DELETE"),
            idempotent_hint=is_repeatable(op),
            open_world_hint=False,
        ),
    )


def as_arguments(op: Operation, given: Arguments) -> Arguments:
    """A tool call's arguments, as its operation takes them."""
    arguments = {name: value for name, value in given.items() if name not in CLIENTS_OWN}
    for name, field in op.validator.fields.items():
        may_be_unset = isinstance(field, serializers.ChoiceField) and field.allow_null
        if may_be_unset and arguments.get(name) == NO_CHOICE:
            arguments[name] = None
    return arguments


def is_repeatable(op: Operation) -> bool:
    return op.method != "POST" or op.idempotent


def _object(fields: Any) -> Schema:
    required = [name for name, field in fields.items() if field.required]
    return {
        "type": "object",
        "properties": {name: _schema(field) for name, field in fields.items()},
        **({"required": required} if required else {}),
        "additionalProperties": False,
    }


def _schema(field: serializers.Field) -> Schema:
    schema: Schema
    if isinstance(field, serializers.ChoiceField):
        choices = list(field.choices)
        schema = {"type": "integer" if isinstance(choices[0], int) else "string", "enum": choices}
    elif isinstance(field, serializers.Serializer):
        schema = _object(field.fields)
    else:
        schema = {"type": next(name for kind, name in TYPES if isinstance(field, kind))}
    if isinstance(field, serializers.ListField):
        schema["items"] = _schema(field.child)
    if isinstance(field, serializers.IntegerField | serializers.FloatField):
        bounds = {"minimum": field.min_value, "maximum": field.max_value}
        schema |= {name: bound for name, bound in bounds.items() if bound not in (None, MAX_SERIAL)}
    notes = [str(field.help_text or "")]
    if field.allow_null and "enum" in schema:
        schema["enum"].append(NO_CHOICE)
    elif field.allow_null:
        schema["type"] = [schema["type"], "null"]
    if field.default is not empty and isinstance(field.default, str | int) and field.default != "":
        schema["default"] = field.default
    if isinstance(field, serializers.DateTimeField):
        notes.append("An RFC 3339 time.")
    if (description := " ".join(notes).strip()) and field.field_name not in SELF_EVIDENT:
        schema["description"] = description
    return schema
