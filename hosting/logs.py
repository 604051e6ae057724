"""Log lines with the request's id and without secrets. Loaded before Django's apps are."""

import json
import logging
import re
from datetime import UTC, datetime

from operations import trace

SECRETS = re.compile(
    "|".join(
        (
            r"(/join/|/hooks/github/|hooks\.slack\.com/)[^\s\"'?]+",
            r"(\bdibs_)[\w-]{40,}",
            r"(\bgh[opsur]_|\bgithub_pat_)[\w.-]{10,}",
            r"(\bwhsec_|\bBearer )[\w+/=-]{16,}",
            r"(://[^\s/:@]*:)[^\s/]+(?=@)",
            # PostgreSQL quotes the whole row that broke a constraint.
            r"(Failing row contains ).*",
        )
    )
)


def redacted(text: str) -> str:
    return SECRETS.sub(lambda found: f"{found[found.lastindex or 0]}[hidden]", text)


class Formatter(logging.Formatter):
    """Redacts the finished text, so that tracebacks and libraries' messages are covered too."""

    def __init__(self, as_json: bool = False) -> None:
        super().__init__()
        self.as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        request = trace.current.get()
        line = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "request": request.id if request else None,
            "message": redacted(super().format(record)),
        }
        if self.as_json:
            return json.dumps(line)
        return " ".join(part or "-" for part in line.values())
