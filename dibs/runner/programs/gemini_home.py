"""A home for one run of Gemini CLI, which takes MCP servers from settings files alone.

It links to what the user's own home has, such as the login, beside a copy of the settings.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomlkit

from dibs.client import DibsError
from dibs.connect.editors import SERVER
from dibs.connect.jsonc import Document
from dibs.plugin import MESSAGES, ONE_TASK
from dibs.runner.programs.base import Assignment
from dibs.runner.programs.coding_client import SPARE_SERVER, hooks_for, server_entry

SETTINGS = ".gemini/settings.json"
# Its records of sessions stay in this home, where they can only be of this run.
NOT_LINKED = ("settings.json", "tmp", "history", "projects.json")
BESIDE_ITS_FOLDER = (".env", ".agents")


def furnish(home: Path, assignment: Assignment, commands: Sequence[str]) -> None:
    users = Path(assignment.environment.get("GEMINI_CLI_HOME") or Path.home()).absolute()
    (home / ".gemini").mkdir()
    shared = [path for path in users.glob(".gemini/*") if path.name not in NOT_LINKED]
    for path in shared + [users / name for name in BESIDE_ITS_FOLDER]:
        if path.exists():
            (home / path.relative_to(users)).symlink_to(path)

    # The repository's entry would win, and may name another machine's program or another key.
    is_taken = bool(_document(assignment.folder / SETTINGS).get(["mcpServers", SERVER]))
    server = SPARE_SERVER if is_taken else SERVER
    policy = home / "dibs-policy.toml"
    policy.write_text(tomlkit.dumps({"rule": _rules(server, commands)}), "utf-8")

    settings = _document(users / SETTINGS)
    settings.set(["mcpServers", server], server_entry(assignment))
    if is_taken:
        _append(settings, ["mcp", "excluded"], SERVER)
    if settings.get(["mcp", "allowed"]):
        _append(settings, ["mcp", "allowed"], server)
    # In GitHub Actions, hooks get only the variables that are named here.
    for name in (ONE_TASK, MESSAGES):
        _append(settings, ["security", "environmentVariableRedaction", "allowed"], name)
    for event, (hook,) in hooks_for("gemini").items():
        _append(settings, ["hooks", event], hook)
    if not settings.get(["policyPaths"]):  # Naming any path turns the usual one off.
        _append(settings, ["policyPaths"], str(users / ".gemini/policies"))
    _append(settings, ["policyPaths"], str(policy))
    (home / SETTINGS).write_text(json.dumps(settings.get([])), "utf-8")


def _rules(server: str, commands: Sequence[str]) -> list[dict[str, Any]]:
    """At the lowest priority, so that the user's own rules come first."""
    allow = {"decision": "allow", "priority": 0}
    shell = {"toolName": "run_shell_command", "commandPrefix": commands, "allowRedirection": True}
    return [{"mcpName": server, "toolName": "*", **allow}, shell | allow]


def _document(path: Path) -> Document:
    try:
        return Document(path.read_text("utf-8-sig").strip() or "{}")
    except FileNotFoundError:
        return Document("{}")
    except ValueError as error:
        raise DibsError(f"Cannot start gemini: {path} is not valid JSON. {error}.") from None


def _append(settings: Document, path: list[str], value: object) -> None:
    settings.set(path, [*(settings.get(path) or []), value])
