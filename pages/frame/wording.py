"""Refusals are worded for programs. Pages say them in the words of their forms."""

import re
from collections.abc import Mapping

from operations.refusal import Refusal

FOR_PEOPLE = {
    r", or null to wake the task": "",
    r"Give a failure_kind or a bug\.": "Choose a cause or a bug.",
    r"Give any_agent, agent:NAME, user:NAME or null\.": "Choose an assignee from the list.",
    r", and use a key of scope `manage`": "",
    r"; a key needs the scope `manage`, and no limit to one project": "",
    r"This field may not be (?:null|blank)\.": "This field is required.",
    r"A valid integer is required\.": "Enter a whole number.",
    r"Datetime has wrong format\..*": "Enter a date and a time.",
    r"Give date_order: dmy, mdy or ymd\.": "Choose their order under Dates.",
    r"Import it with import_cases\.": "Upload it under Test cases.",
    r"Import it with import_issues\.": "Upload it under Issues.",
    r"give match_by=(\w+) \(--match-by \w+\)": r"choose “\1” under Match by",
    r"give sheet \(--sheet\)": "type its name under Sheet",
    r"with sheet \(--sheet\)": "under Sheet",
    r"with source \(--source\)": "under Source",
    r"pass encoding \(--encoding\), such as windows-1252 or windows-1250": (
        "choose it under Encoding"
    ),
    r"pass encoding utf-16le or utf-16be \(--encoding\)": "choose UTF-16 under Encoding",
    r"include_confidential \(--include-confidential\)": "Ticking “Include confidential issues”",
    r"which has no updated_at": "which has no time of update",
    r"until default_branch is set": "until the project names another",
}
LABELS = {
    "snoozed_until": "Snooze until",
    "until": "Snooze until",
    "due_at": "Due",
    "failure_kind": "Cause",
    "max_leases": "Lease cap",
    "daily_budget_usd": "Daily budget in US dollars",
    "daily_budget_tokens": "Daily budget in tokens",
    "bug": "Known bug",
    "task_ids": "Selected tasks",
    "abandon_after_hours": "Idle time",
    "max_leases_per_agent": "Lease cap",
    "max_expiries": "Expiry limit",
    "holds_children": "Holds its sub-issues",
    "repository_url": "Repository",
    "reverify_cause": "Needs another run",
    "source_url": "Link back",
}
"""Of the arguments and logged fields whose name alone would not do."""


def in_plain_words(text: str) -> str:
    for pattern, words in FOR_PEOPLE.items():
        text = re.sub(pattern, words, text)
    return re.sub(r"^Item (\d+):", lambda item: f"Item {int(item[1]) + 1}:", text)


def label_of(name: str) -> str:
    return LABELS.get(name) or name.removesuffix("_id").replace("_", " ").capitalize()


def labelled(name: str, message: str) -> str:
    """A field's error, for where the field is not beside it."""
    return f"{label_of(name)}: {in_plain_words(message)}"


def why(refusal: Refusal) -> str:
    errors: Mapping[str, list[str]] = refusal.fields.get("errors", {})
    if refusal.code != "invalid" or not errors:
        return in_plain_words(refusal.detail)
    return " ".join(labelled(name, messages[0]) for name, messages in list(errors.items())[:5])
