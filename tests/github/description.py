"""GitHub's published OpenAPI description, which the stand-in's exchanges are held to."""

import base64
import hashlib
import json
import re
import subprocess
import sys
import tarfile
import tempfile
from functools import cache
from pathlib import Path

import jsonschema_rs

PACKAGE = "@octokit/openapi@24.0.0"
SHA512 = "KIpEIm6oND1tyTT3m/xyJZVJuduifs9BKLevaIjm+MBheg4ossTzLrx2leNgJoXccoIx5SjGGH/Esu/yecjirg=="
KEPT_IN = Path(sys.prefix, f"github-openapi-{PACKAGE.rpartition('@')[2]}.json")
REPOSITORY = "/repos/{owner}/{repo}"
AREAS = ("", "issues", "pulls", "commits", "compare", "statuses", "collaborators")
# Any route may answer so, though the description does not repeat that for each.
ANY_ROUTE = (301, 304, 401, 403, 429, 500)
BLANKS = {"string": "x", "integer": 1, "number": 1, "boolean": False, "array": []}


def download():
    """Keeps only the routes under a repository that Dibs could have a use for."""
    with tempfile.TemporaryDirectory(dir=sys.prefix) as folder:
        subprocess.run(["npm", "pack", "--silent", PACKAGE], cwd=folder, check=True)
        (packed,) = Path(folder).glob("*.tgz")
        digest = base64.b64encode(hashlib.sha512(packed.read_bytes()).digest()).decode()
        assert digest == SHA512
        with tarfile.open(packed, "r|gz") as archive:
            wanted = next(m for m in archive if m.name.endswith("/api.github.com.json"))
            whole = json.load(archive.extractfile(wanted))
        paths = {
            path.removeprefix(REPOSITORY): methods
            for path, methods in whole["paths"].items()
            if path.startswith(REPOSITORY) and f"{path}/".split("/")[4] in AREAS
        }
        draft = Path(folder, "draft")
        draft.write_text(json.dumps({"paths": paths, "components": whole["components"]}))
        draft.replace(KEPT_IN)


class Description:
    def __init__(self):
        self._whole = json.loads(KEPT_IN.read_text())
        self._routes = sorted(self._whole["paths"], key=lambda route: route.count("{"))
        self._schemas = {}

    def _resolved(self, node):
        while "$ref" in node:
            _, *steps = node["$ref"].split("/")
            node = self._whole
            for step in steps:
                node = node[step]
        return node

    def _plain(self, node):
        """As JSON Schema, with no references. A field that is not described is an error."""
        node = self._resolved(node)
        plain = {name: node[name] for name in ("type", "enum", "required") if name in node}
        if "properties" in node:
            plain["properties"] = {k: self._plain(v) for k, v in node["properties"].items()}
            plain["additionalProperties"] = False
        if "items" in node:
            plain["items"] = self._plain(node["items"])
        if choices := node.get("oneOf") or node.get("anyOf"):
            plain["anyOf"] = [self._plain(each) for each in choices]
        if parts := [self._plain(each) for each in node.get("allOf", ())]:
            plain["properties"] = {k: v for p in parts for k, v in p.get("properties", {}).items()}
            plain["required"] = [name for part in parts for name in part.get("required", ())]
        return {"anyOf": [plain, {"type": "null"}]} if node.get("nullable") else plain

    def _schema(self, name, holder):
        if name not in self._schemas:
            plain = self._plain(self._resolved(holder)["content"]["application/json"]["schema"])
            self._schemas[name] = plain, jsonschema_rs.Draft7Validator(plain)
        return self._schemas[name]

    def _operation(self, method, path):
        for route in self._routes:
            pattern = re.sub(r"\{\w+\}", "[^/]+", route)
            if re.fullmatch(pattern, path) and method.lower() in self._whole["paths"][route]:
                return self._whole["paths"][route][method.lower()]
        raise AssertionError(f"GitHub has no route {method} {path}")

    def check_request(self, method, path, query, body):
        """`path` is what follows the repository's name."""
        operation = self._operation(method, path)
        known = {p["name"]: p for p in map(self._resolved, operation.get("parameters", ()))}
        for name, value in query.items():
            assert name in known, f"{path} takes no {name}"
            assert value in known[name]["schema"].get("enum", [value]), f"{name} is never {value}"
        assert (body is not None) == ("requestBody" in operation)
        if body is not None:
            name = operation["operationId"], "request"
            self._schema(name, operation["requestBody"])[1].validate(body)

    def completed_reply(self, method, path, status, body):
        """The reply, checked, with a blank for each further field that GitHub always sends."""
        operation = self._operation(method, path)
        assert str(status) in operation["responses"] or status in ANY_ROUTE, (path, status)
        if status >= 300:
            return body
        name = operation["operationId"], status
        schema, validator = self._schema(name, operation["responses"][str(status)])
        validator.validate(completed := _completed(schema, body))
        return completed


def _completed(schema, value):
    if "anyOf" in schema:
        objects = [each for each in schema["anyOf"] if each.get("type", "object") != "string"]
        return (
            _completed(objects[0], value) if isinstance(value, dict | list) and objects else value
        )
    if isinstance(value, list):
        return [_completed(schema.get("items", {}), each) for each in value]
    if not isinstance(value, dict):
        return value
    fields = schema.get("properties", {})
    lacking = {
        name: _blank(fields.get(name, {}))
        for name in schema.get("required", ())
        if name not in value
    }
    return lacking | {name: _completed(fields.get(name, {}), each) for name, each in value.items()}


def _blank(schema):
    if "anyOf" in schema:
        return None if {"type": "null"} in schema["anyOf"] else _blank(schema["anyOf"][0])
    if "enum" in schema:
        return schema["enum"][0]
    return BLANKS[schema["type"]] if schema.get("type") in BLANKS else _completed(schema, {})


@cache
def load():
    if not KEPT_IN.exists():
        download()
    return Description()
