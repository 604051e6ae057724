"""What the user docs show of Dibs, as text to review. Run this module to write it afresh."""

import inspect
import json
import re
from pathlib import Path
from typing import is_typeddict

import click

import dibs
from dibs.client import types
from dibs.commands import cli

SNAPSHOT = Path(__file__).with_name("interface.txt")
ROOT = Path(__file__).parents[2]
HEADING = """\
What a program that follows the user docs can rely on. `python -m tests.promises.interface`
writes this file. Review each line that a change removes or alters: it may break a program.
"""
LIMITS = {
    "minimum": "from {}",
    "maximum": "to {}",
    "maxLength": "{} characters",
    "maxItems": "{} items",
}


def interface():
    from drf_spectacular.generators import SchemaGenerator

    from operations.refusal import STATUS_BY_CODE
    from workspaces.webhooks.events import EVENTS, PING

    api = Api(SchemaGenerator().get_schema(public=True))
    sections = {
        "Operations": [*api.operations()],
        "Shapes": api.shapes(),
        "Error codes": [f"{status} {code}" for code, status in STATUS_BY_CODE.items()],
        "Webhook events": sorted([*EVENTS, PING]),
        "Commands": _commands(cli, "dibs"),
        "Settings": _settings(),
        "Python": _python(operations=api.by_name),
    }
    return HEADING + "".join(
        "\n".join([f"\n# {title}\n", *lines, ""]) for title, lines in sections.items()
    )


class Api:
    """The OpenAPI schema. A reply's shape is named where it is used, and listed once."""

    def __init__(self, schema):
        self.components = schema["components"]["schemas"]
        self.by_name = {
            entry["operationId"]: (f"{method.upper()} {path}", entry)
            for path, methods in schema["paths"].items()
            for method, entry in methods.items()
        }
        self.named = set()

    def operations(self):
        for name, (route, entry) in sorted(self.by_name.items()):
            taken = entry.get("parameters", [])
            parameters = [each for each in taken if each["in"] != "header"]
            headers = [each["name"] for each in taken if each["in"] == "header"]
            yield ", ".join([f"{name}: {route}", *headers, *["MCP tool"] * entry["x-mcp-tool"]])
            yield from self._fields(
                {each["name"]: each["schema"] for each in parameters},
                required=[each["name"] for each in parameters if each.get("required")],
            )
            for media, body in entry.get("requestBody", {}).get("content", {}).items():
                shape = self.components.get(_reference(body["schema"]), body["schema"])
                if "properties" in shape:
                    yield from self._fields(shape["properties"], shape.get("required", []))
                else:
                    yield f"  a body of {media}"
            for status, response in entry["responses"].items():
                for media, reply in response["content"].items():
                    shown = self._kind(reply["schema"]) if "json" in media else media
                    if status != "default":
                        yield f"  -> {status} {shown}"

    def shapes(self):
        """Those that `operations` named, and those that they name in turn."""
        listed = {}
        while unlisted := self.named - listed.keys():
            for name in unlisted:
                listed[name] = [name, *self._fields(self.components[name].get("properties", {}))]
        return [line for name in sorted(listed) for line in listed[name]]

    def _fields(self, shapes, required=()):
        for name, shape in sorted(shapes.items()):
            facts = [self._kind(shape), *["required"] * (name in required)]
            facts += [words.format(shape[key]) for key, words in LIMITS.items() if key in shape]
            if "default" in shape:
                facts.append(f"default {json.dumps(shape['default'])}")
            yield f"  {name}: {', '.join(facts)}"

    def _kind(self, shape):
        if name := _reference(shape):
            self.named.add(name)
            return name
        if parts := shape.get("allOf", shape.get("oneOf")):
            return " | ".join(map(self._kind, parts))
        if "enum" in shape:
            return " | ".join(map(json.dumps, shape["enum"]))
        kinds = shape.get("type", "any")
        return " | ".join(
            f"[{self._kind(shape['items'])}]" if kind == "array" else kind
            for kind in ([kinds] if isinstance(kinds, str) else kinds)
        )


def _reference(shape):
    return shape.get("$ref", "").rpartition("/")[2]


def _commands(command, name):
    """The docs send the reader to `--help`, so all that it lists counts."""
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    context = click.Context(command)
    yield " ".join([name, *(each.make_metavar(context) for each in arguments)])
    for option in command.params:
        if isinstance(option, click.Option) and not option.hidden:
            value = "" if option.is_flag or option.count else f" {option.make_metavar(context)}"
            spellings = ", ".join([*option.opts, *option.secondary_opts])
            yield f"  {spellings}{value}" + ", required" * option.required
    if isinstance(command, click.Group):
        for word in sorted(command.list_commands(context)):
            if not (inner := command.get_command(context, word)).hidden:
                yield from _commands(inner, f"{name} {word}")


def _found(pattern, *globs):
    paths = (path for glob in globs for path in ROOT.glob(glob))
    return {name for path in paths for name in re.findall(pattern, path.read_text("utf-8"))}


def _settings():
    shown = _found(r"DIBS_[A-Z_]+", "README.md", "docs/*.md")
    return sorted(shown & _found(r'"(DIBS_[A-Z_]+)"', "config/*.py", "dibs/**/*.py"))


def _python(operations):
    """The members that the client's page names, and the methods named after operations."""
    in_code = r"(?:(?<=`)|(?<=dibs\.)|(?<=held\.))[a-z_]+(?![\w.])"
    shown = _found(in_code, "docs/python-client.md") | set(operations)
    client = dibs.Client("https://dibs.example", "key")
    held = dibs.HeldLease(client, {"task": {}, "lease": {}})
    yield f"Client{_parameters(dibs.Client)}"
    for example in (client, held, dibs.DibsError(), dibs.Refused({}), dibs.Unreachable()):
        for name in sorted(shown.intersection(dir(example))):
            member = getattr(example, name)
            parameters = _parameters(member) if callable(member) else ""
            yield f"{type(example).__name__}.{name}{parameters}"
    for name, shape in inspect.getmembers(types, is_typeddict):
        yield f"types.{name}: {', '.join(sorted(shape.__annotations__))}"


def _parameters(function):
    parameters = inspect.signature(function).parameters.values()
    return inspect.Signature([each.replace(annotation=each.empty) for each in parameters])


if __name__ == "__main__":
    from dibs.server.launcher import load_django

    load_django()
    SNAPSHOT.write_text(interface(), "utf-8")
