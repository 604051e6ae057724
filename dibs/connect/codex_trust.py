"""Codex skips, without a word, a project and each hook that its user has not trusted."""

import hashlib
import json
import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dibs.connect.editors import EDITORS
from dibs.connect.settings import Settings
from dibs.plugin.checkout import Checkout

CODEX = EDITORS["codex"]


def trust_faults(root: Path) -> Iterator[str]:
    path = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex", "config.toml")
    try:
        settings = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
    except (OSError, ValueError) as error:
        yield f"Cannot tell what Codex trusts: {path} cannot be read ({error})."
        return
    main = _main_worktree(root)
    levels = [_at(settings, "projects", str(each), "trust_level") for each in (root, main)]
    if next(filter(None, levels), None) != "trusted":
        yield "Codex ignores the settings of a project until it is trusted. Start it here to do so."

    # In a linked worktree Codex runs the main one's hooks.
    trusted = set()
    for event, key, digest in _our_hooks(main):
        state = _at(settings, "hooks", "state", key)
        if _at(state, "trusted_hash") == digest and _at(state, "enabled") is not False:
            trusted.add(event)
    if skipped := " and ".join(event for event in CODEX.events if event not in trusted):
        yield (
            f"Codex never runs the hooks for {skipped} in {main / CODEX.hooks_file}: they are not "
            "trusted, or have changed since. Start Codex here and trust them under /hooks."
        )


def _main_worktree(root: Path) -> Path:
    repository = Path(Checkout(str(root)).repository)
    return repository.parent if repository.name == ".git" else root


def _our_hooks(root: Path) -> Iterator[tuple[str, str, str]]:
    """Each of Dibs's hooks: its event, and the key and hash under which Codex stores its trust."""
    source = root / CODEX.hooks_file
    for path, group, hook in Settings(root, CODEX).hook_definitions():
        event = str(path[1])
        yield event, f"{source}:{label_of(event)}:{path[2]}:{path[-1]}", hash_of(event, group, hook)


def label_of(event: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", event).lower()


def hash_of(event: str, group: dict[str, Any], hook: dict[str, Any]) -> str:
    identity = {"event_name": label_of(event), "hooks": [{"async": False, "timeout": 600, **hook}]}
    identity |= {"matcher": group["matcher"]} if "matcher" in group else {}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()}"


def _at(value: Any, *names: str) -> Any:
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value
