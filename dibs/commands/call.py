"""`dibs call`: any operation, with routes and types from the server's schema."""

import json
import re
from pathlib import Path
from typing import Any

import click

from dibs.client.schema import Described, Schema
from dibs.commands.base import Invocation, client_command
from dibs.commands.output import say, say_file, say_json, table
from dibs.commands.sending import opened

BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@client_command()
@click.argument("operation", required=False)
@click.argument("pairs", metavar="[NAME=VALUE]...", nargs=-1)
@click.option("--describe", is_flag=True, help="Show the operation's arguments; call nothing.")
def call(this: Invocation, operation: str | None, pairs: tuple[str, ...], describe: bool) -> None:
    """Call any operation and print its reply. With none named, list them.

    \b
    dibs call create_issue project=WEB title="Login fails" labels=auth,ui
    dibs call update_issue ref=WEB-12 assignee=null
    dibs call upload_report project=WEB file=junit.xml

    Values take the argument's type; NAME:=JSON gives one exactly. This session's id, and the
    generation of a lease that it holds, are filled in.
    """
    if operation is None:
        listed = {name: each.description for name, each in sorted(this.client.operations.items())}
        this.show(listed, lambda _: table(("OPERATION", "WHAT IT DOES"), listed.items()))
        return
    described = this.client.describe(operation)
    if describe:
        facts = described._asdict() | {"route": described.route._asdict()}
        this.show(facts, lambda _: _describe(described))
        return
    arguments = parse_pairs(pairs, described.arguments)
    if described.takes_file:
        if "file" not in arguments:
            raise click.UsageError(f"{operation} takes a file: add file=PATH.")
        with opened(Path(arguments.pop("file"))) as file:
            say_json(this.client.upload(operation, file, **arguments))
    elif described.gives_file:
        say_file(this.client.download(operation, **arguments))
    else:
        say_json(this.send(operation, arguments))
        for remark in this.holder.remarks:
            say(remark, err=True)


def parse_pairs(pairs: tuple[str, ...], schemas: dict[str, Schema]) -> dict[str, Any]:
    arguments: dict[str, Any] = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals or not name:
            raise click.UsageError(f"Write each argument as NAME=VALUE, not {pair!r}.")
        if name.endswith(":"):
            name, value = name[:-1], _json(name[:-1], text)
        else:
            value = _typed(name, text, schemas.get(name, {}))
        if name not in arguments:
            arguments[name] = value
        elif isinstance(value, list) and isinstance(arguments[name], list):
            arguments[name] += value
        else:
            raise click.UsageError(f"{name} is given twice.")
    return arguments


def _typed(name: str, text: str, schema: Schema) -> Any:
    """Text that does not fit its type is sent as it is, and the server says what is wrong."""
    kinds = _kinds(schema)
    if text == "null" and (schema.get("nullable") or "null" in kinds):
        return None
    if "integer" in kinds and text.removeprefix("-").isdecimal() and len(text) < 30:
        return int(text)
    if "number" in kinds and re.fullmatch(r"-?\d{1,30}(\.\d+)?", text):
        return float(text)
    if "boolean" in kinds:
        return BOOLEANS.get(text.lower(), text)
    if "object" in kinds or ("array" in kinds and text.startswith("[")):
        return _json(name, text)
    if "array" in kinds:
        items = [text] if "://" in text else text.split(",")  # A URL may hold commas.
        return [item.strip() for item in items if item.strip()]
    return text


def _kinds(schema: Schema) -> list[str]:
    kinds = schema.get("type", [])
    return [kinds] if isinstance(kinds, str) else kinds


def _json(name: str, text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise click.UsageError(f"{name} is not valid JSON: {error}.") from None


def _describe(operation: Described) -> str:
    rows = [("file", "path, required", "The file to upload.")] if operation.takes_file else []
    for name, schema in operation.arguments.items():
        choices = schema.get("enum") or _kinds(schema)
        kind = "|".join("null" if each is None else str(each) for each in choices)
        required = ", required" if name in operation.required else ""
        rows.append((name, kind + required, schema.get("description", "")))
    heading = f"{operation.route.method} {operation.route.path}\n\n{operation.description}\n\n"
    return heading + table(("ARGUMENT", "TYPE", "MEANING"), rows)
