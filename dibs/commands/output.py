"""Printing for people. What the server sends is users' text, and must not drive the terminal."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

import click

# Control characters but for tab and newline, the bidirectional overrides, and lone surrogates.
UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# A refusal's advice names operations. In a terminal it should name what can be typed.
COMMANDS_FOR = {
    "claim_next_task": "dibs next",
    "claim_task": "dibs claim",
    "list_agent_inbox": "dibs inbox",
    "list_holds": "dibs status",
    "request_release": "dibs stop --request",
    "start_work with take_over": "dibs start --take-over",
    "start_work": "dibs start",
    "update_work with release": "dibs stop",
    "with merged": "dibs merged",
    "complete again": "dibs merged --close",
    **{
        f"{operation} with your session_id and generation": f"dibs call {operation}"
        for operation in ("attach_spec", "record_test_result", "triage_failure")
    },
}


def say(text: str = "", *, err: bool = False, nl: bool = True) -> None:
    encoding = (sys.stderr if err else sys.stdout).encoding or "utf-8"
    safe = UNSAFE.sub("\ufffd", text.replace("\r\n", "\n"))
    click.echo(safe.encode(encoding, "replace").decode(encoding), err=err, nl=nl)


def say_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))


def say_file(content: bytes) -> None:
    """Byte for byte into a file or a pipe, but as safe text onto a terminal."""
    if sys.stdout.isatty():
        say(content.decode("utf-8-sig", "replace").rstrip())
    else:
        click.echo(content, nl=False)


def read_secret(prompt: str) -> str:
    """From a pipe, or typed unseen, so that it stays out of the shell's history."""
    if sys.stdin.isatty():
        return str(click.prompt(prompt, hide_input=True, err=True)).strip()
    return sys.stdin.buffer.readline(4096).decode(errors="replace").strip()


def one_line(value: Any, width: int = 100) -> str:
    text = " ".join(str("" if value is None else value).split())
    return text if len(text) <= width else text[: width - 1] + "…"


def table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    cells = [list(headings), *([one_line(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def span(seconds: float) -> str:
    for limit, size, unit in ((100, 1, "s"), (6000, 60, "min"), (172_800, 3600, "h")):
        if seconds < limit:
            return f"{round(seconds / size)} {unit}"
    return f"{round(seconds / 86_400)} days"


def relative(timestamp: str) -> str:
    """Such as `in 15 min` or `3 h ago`."""
    seconds = (datetime.fromisoformat(timestamp) - datetime.now(UTC)).total_seconds()
    return f"in {span(seconds)}" if seconds > 0 else f"{span(-seconds)} ago"


def holder_name(hold: Any) -> str:
    client = f" ({hold['client']})" if hold.get("client") else ""
    return f"{hold.get('agent')}{client}"


def explain_problem(problem: dict[str, Any]) -> str:
    lines = [f"dibs: {problem['detail']}"]
    if problem["code"] not in ("error", "unreachable"):
        lines[0] += f" [{problem['code']}]"
    for field, messages in problem.get("errors", {}).items():
        lines += [f"  {field}: {text}" for text in messages if text not in problem["detail"]]
    if holder := problem.get("holder"):
        # A claim's deadline moves with every call, so it says little about when the work is free.
        until = f", expiring {relative(holder['expires_at'])}" if holder["kind"] == "lease" else ""
        lines.append(f"  Held by {holder_name(holder)} in session {holder['session_id']}{until}.")
    elif problem.get("available_at"):
        lines.append(f"  It is back {relative(problem['available_at'])}.")
    if problem.get("next"):
        lines.append(f"  {_as_commands(problem['next'])}")
    return "\n".join(lines)


def _as_commands(advice: str) -> str:
    for words, command in COMMANDS_FOR.items():
        advice = advice.replace(words, f"`{command}`")
    return advice.replace("Call `dibs", "Run `dibs").replace("call `dibs", "run `dibs")
