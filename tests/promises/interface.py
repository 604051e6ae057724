"""The public interface as a set of facts. Run this module to add today's facts to the snapshot."""

import inspect
import re
from pathlib import Path

import click

import dibs
from dibs.commands import cli

SNAPSHOT = Path(__file__).with_name("interface.txt")
ROOT = Path(__file__).parents[2]
LIMITS = {"maximum": "<=", "maxLength": "<=", "maxItems": "<=", "minimum": ">="}
LIMIT = re.compile(r"(.*) (<=|>=) (-?[\d.]+)")


def facts():
    return {*_api(), *_commands(cli, "dibs"), *_settings(), *_python()}


def stored():
    return set(SNAPSHOT.read_text().splitlines())


def breaks(promised, now):
    """The promised facts that no longer hold, and the demands that are new to an old caller."""
    limits = {found.group(1, 2): float(found[3]) for found in map(LIMIT.fullmatch, now) if found}
    broken = []
    for fact in promised - now:
        if limit := LIMIT.fullmatch(fact):
            old = float(limit[3])
            new = limits.get(limit.group(1, 2), old)
            if new < old if limit[2] == "<=" else new > old:
                broken.append(f"tightened: {fact}")
        elif " needs " not in fact and not fact.endswith(" may be null"):
            broken.append(f"gone: {fact}")
    for fact in now - promised:
        subject = re.split(r" needs | may be null$", fact)
        if len(subject) > 1 and subject[0] in promised:
            broken.append(f"new demand: {fact}")
    return sorted(broken)


def _api():
    from drf_spectacular.generators import SchemaGenerator

    from operations.refusal import STATUS_BY_CODE

    schema = SchemaGenerator().get_schema(public=True)
    components = schema["components"]["schemas"]
    yield from (f"error {code} is {status}" for code, status in STATUS_BY_CODE.items())
    for path, methods in schema["paths"].items():
        for method, op in methods.items():
            name = op["operationId"]
            yield from (name, f"{name} is {method.upper()} {path}")
            if op["x-mcp-tool"]:
                yield f"{name} is a tool"
            body = op.get("requestBody", {}).get("content", {}).get("application/json", {})
            body = _resolved(body.get("schema", {}), components)
            arguments = {p["name"]: p["schema"] for p in op.get("parameters", [])}
            needed = [p["name"] for p in op.get("parameters", []) if p.get("required")]
            yield from (
                f"{name} needs {argument}" for argument in needed + body.get("required", [])
            )
            for argument, shape in (arguments | body.get("properties", {})).items():
                yield from _argument(f"{name} takes {argument}", shape)
            for status, response in op["responses"].items():
                if status != "default":
                    yield f"{name} answers {status}"
                    reply = response["content"].get("application/json", {}).get("schema", {})
                    yield from _reply(reply, components, f"{name} answers")


def _resolved(shape, components):
    for inner in shape.get("allOf", []) + shape.get("oneOf", []):
        if "$ref" in inner:
            return {**_resolved(inner, components), "nullable": "oneOf" in shape}
    return components[shape["$ref"].rpartition("/")[2]] if "$ref" in shape else shape


def _types(shape):
    kinds = shape.get("type", [])
    return [kinds] if isinstance(kinds, str) else kinds


def _argument(subject, shape):
    values = [value for value in shape.get("enum", []) if value is not None]
    yield f"{subject} as {'/'.join(kind for kind in _types(shape) if kind != 'null')}"
    yield from (f"{subject} = {value}" for value in values + ["null"] * ("null" in _types(shape)))
    yield from (f"{subject} {sign} {shape[key]}" for key, sign in LIMITS.items() if key in shape)
    if "default" in shape:
        yield f"{subject}, {shape['default']} unless given"


def _reply(shape, components, subject):
    """A shape that several replies share is listed once, under its own name."""
    for name, field in _resolved(shape, components).get("properties", {}).items():
        item = field.get("items", field)
        inner = _resolved(item, components)
        kind = "list of " * ("items" in field) + "/".join(k for k in _types(inner) if k != "null")
        shared = re.search(r"schemas/(\w+)", str(item))
        fact = f"{subject} {name} as {kind}{f' {shared[1]}' if shared else ''}"
        yield fact
        if "null" in _types(field) or inner.get("nullable"):
            yield f"{fact} may be null"
        if shared:
            yield from _reply(item, components, f"{shared[1]} has")


def _commands(command, name):
    yield name
    for parameter in command.params:
        spellings = [*parameter.opts, *parameter.secondary_opts]
        yield from (f"{name} takes {spelling}" for spelling in spellings)
        choices = getattr(parameter.type, "choices", ())
        yield from (f"{name} takes {spellings[0]} = {choice}" for choice in choices)
        if parameter.required:
            yield f"{name} needs {spellings[0]}"
    if isinstance(command, click.Group):
        context = click.Context(command)
        for inner in command.list_commands(context):
            yield from _commands(command.get_command(context, inner), f"{name} {inner}")


def _settings():
    for path in [*ROOT.glob("config/*.py"), *ROOT.glob("dibs/**/*.py")]:
        yield from (f"setting {name}" for name in re.findall(r'"(DIBS_[A-Z_]+)"', path.read_text()))


def _python():
    for public in dibs.__all__:
        yield f"dibs.{public}"
        for name, member in inspect.getmembers(getattr(dibs, public)):
            if name.startswith("_") and name != "__init__":
                continue
            subject = f"dibs.{public}.{name}"
            if isinstance(member, property) or inspect.isfunction(member):
                yield subject
            parameters = inspect.signature(member).parameters if inspect.isfunction(member) else {}
            for place, parameter in enumerate(list(parameters.values())[1:], 1):
                at = f" at {place}" if parameter.kind < parameter.VAR_POSITIONAL else ""
                yield f"{subject} takes {parameter.name}{at}"
                is_named = parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
                if is_named and parameter.default is parameter.empty:
                    yield f"{subject} needs {parameter.name}"


if __name__ == "__main__":
    from dibs.server.launcher import load_django

    load_django()
    promised, now = stored() if SNAPSHOT.exists() else set(), facts()
    if found := breaks(promised, now):
        raise SystemExit("\n".join(["These would break callers:", *found]))
    SNAPSHOT.write_text("".join(f"{fact}\n" for fact in sorted(promised | now)))
