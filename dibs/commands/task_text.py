"""A task as text for people."""

from typing import Any


def reasons(task: Any) -> list[str]:
    return [f"+{part['points']} {part['reason']}" for part in task["explain"]]


def describe_task(task: Any) -> str:
    return task["title"]
