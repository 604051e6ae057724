"""Where each editor keeps its settings, and what Dibs puts there. No entry ever holds a key."""

import shlex
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# What `dibs mcp` reads from its environment. Codex and Gemini CLI pass on only what is named.
FORWARDED = [
    *("DIBS_URL", "DIBS_KEY", "DIBS_AGENT", "DIBS_SESSION", "DIBS_TASK_ID"),
    *("http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR"),
]
SERVER = "dibs"
# This very installation, whatever the PATH holds. -P keeps the repository's modules out of it.
OWN_PROGRAM = (sys.executable, "-P", "-m", "dibs")


@dataclass(frozen=True)
class Editor:
    name: str
    title: str
    servers_file: str
    hooks_file: str
    events: tuple[str, ...]
    afterwards: str
    servers_key: str = "mcpServers"
    server_options: dict[str, Any] = field(default_factory=lambda: {"type": "stdio"})
    servers_header: dict[str, int] = field(default_factory=dict)
    """Top-level settings of a TOML file, written unless its owner has chosen a value."""
    folder_argument: tuple[str, ...] = ()
    """For editors that may start a server outside the workspace."""
    hook_options: dict[str, Any] = field(default_factory=lambda: {"type": "command", "timeout": 5})
    grouped_hooks: bool = True
    hooks_header: dict[str, Any] = field(default_factory=dict)

    def server_entry(self, program: list[str], agent: str | None) -> dict[str, Any]:
        arguments = [*program[1:], "mcp", *self.folder_argument]
        arguments += ["--agent", agent] if agent else []
        return {**self.server_options, "command": program[0], "args": arguments}

    def updated_entry(self, earlier: dict[str, Any]) -> dict[str, Any]:
        """A server's entry with the options and variables that it lacks. Its own values stay."""
        entry = self.server_options | earlier
        for name, wanted in self.server_options.items():
            if isinstance(wanted, dict) and isinstance(entry[name], dict):
                entry[name] = wanted | entry[name]
            elif isinstance(wanted, list) and isinstance(entry[name], list):
                entry[name] = entry[name] + [each for each in wanted if each not in entry[name]]
        return entry

    def stripped_variables(self, entry: dict[str, Any]) -> list[str]:
        """Those that the editor would keep from a server with this entry."""
        for name in ("env", "env_vars"):
            if name in self.server_options:
                named = entry.get(name)
                named = named if isinstance(named, dict | list) else []
                return [variable for variable in FORWARDED if variable not in named]
        return []

    def hook_entry(self, program: list[str]) -> dict[str, Any]:
        """With no matcher: any tool call is a chance to pass on a request to stop."""
        command = f"{_quoted(program)} hook {self.name}"
        if self.name == "gemini" and sys.platform != "win32":
            # Gemini CLI takes the shell's "not found" as a veto, on a machine without Dibs too.
            command += " 2>/dev/null || true"
        hook = {"command": command, **self.hook_options}
        return {"hooks": [hook]} if self.grouped_hooks else hook


EDITORS = {
    editor.name: editor
    for editor in (
        Editor(
            "claude",
            "Claude Code",
            ".mcp.json",
            ".claude/settings.json",
            ("SessionStart", "PostToolUse", "PostToolUseFailure"),
            "Start Claude Code here, and approve the dibs server when it asks.",
        ),
        Editor(
            "codex",
            "Codex",
            ".codex/config.toml",
            ".codex/hooks.json",
            ("SessionStart", "PostToolUse"),
            "Start Codex here, trust the project, then trust the two hooks under /hooks.",
            servers_key="mcp_servers",
            server_options={"env_vars": FORWARDED, "startup_timeout_sec": 30},
            # Or it gives its servers one second, and then starts without their tools.
            servers_header={"mcp_optional_startup_grace_ms": 15_000},
        ),
        Editor(
            "cursor",
            "Cursor",
            ".cursor/mcp.json",
            ".cursor/hooks.json",
            ("sessionStart", "afterFileEdit", "postToolUse"),
            "Open this folder in Cursor, and switch the dibs server on in its MCP settings.",
            folder_argument=("--folder", "${workspaceFolder}"),
            hook_options={"timeout": 5},
            grouped_hooks=False,
            hooks_header={"version": 1},
        ),
        Editor(
            "gemini",
            "Gemini CLI",
            ".gemini/settings.json",
            ".gemini/settings.json",
            ("SessionStart", "AfterTool"),
            "Start Gemini CLI here, and trust the folder and its hooks when it asks.",
            server_options={"env": {name: f"${name}" for name in FORWARDED}},
            hook_options={"type": "command", "timeout": 5000},
        ),
        Editor(
            "vscode",
            "VS Code",
            ".vscode/mcp.json",
            ".github/hooks/dibs.json",
            ("SessionStart", "PostToolUse"),
            "Open this folder in VS Code, and trust the dibs server when it asks.",
            servers_key="servers",
            folder_argument=("--folder", "${workspaceFolder}"),
            grouped_hooks=False,
        ),
    )
}


def dibs_program() -> list[str]:
    """Plain `dibs` suits a whole team, but an editor will not find one in a virtual environment."""
    found = shutil.which("dibs")
    scripts = Path(sys.executable).parent
    if found and not (Path(found).parent == scripts and sys.prefix != sys.base_prefix):
        return ["dibs"]
    script = shutil.which("dibs", path=scripts)
    return [script] if script else [*OWN_PROGRAM]


def _quoted(program: list[str]) -> str:
    return shlex.join(part.replace("\\", "/") for part in program)
