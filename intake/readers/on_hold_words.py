"""Other tools' words for work that is not to be started, as reasons to put it on hold."""

import re
from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache

from . import vocabulary
from .problems import quoted
from .records import OnHold
from .text import fold

_PARKED = re.compile(r"(?:blocked|on hold|(?:a?waiting|wait) (?:for|on)|awaiting)\b")
_LABEL_PARTS = re.compile(r"::?|/")
_STATUS_PREFIX = re.compile(r"^(?:status|state|s|resolution) ")
# "area: duplicate" is a part of the product, and "type: task" a kind.
_TOPICS = {"area", "a", "component", "comp", "module", "topic", "feature", "scope", "team", "epic"}
_TOPICS |= {"priority", "api", "lang", "package", "pkg"}
# As labels these mostly mean something else: "lifecycle/frozen" only keeps an issue open.
_VAGUE_LABELS = {"archived", "removed", "dropped", "hooked", "pinned", "started", "frozen"}
_STATE_SCOPES = {"status", "state", "workflow"}
_HAS_STATUS = "Its status at its source is {}."


def of_status(status: str) -> OnHold | None:
    return _on_hold(fold(status), _HAS_STATUS.format(quoted(status)))


def in_hand(status: str) -> OnHold:
    """Work goes on in an epic that is in progress, so its children stay free."""
    return OnHold(_HAS_STATUS.format(quoted(status)), holds_children=False)


def until(moment: datetime | None) -> OnHold | None:
    return OnHold(f"Deferred until {moment:%Y-%m-%d %H:%M} UTC.", moment) if moment else None


def of_labels(labels: Iterable[str]) -> list[OnHold]:
    return [hold for label in labels if (hold := _of_label(label))]


def says_dropped(labels: Iterable[str]) -> bool:
    return any(vocabulary.STATUSES.get(_state_in(label)) == "cancelled" for label in labels)


def _on_hold(folded: str, reason: str) -> OnHold | None:
    meaning = vocabulary.ON_HOLD.get(folded)
    if meaning == "in_hand":
        return OnHold(reason, holds_children=False)
    is_parked = _PARKED.match(folded) and vocabulary.STATUSES.get(folded) != "in_review"
    return OnHold(reason) if meaning or is_parked else None


@lru_cache(maxsize=1024)
def _of_label(label: str) -> OnHold | None:
    reason = f"It has the label {quoted(label)} at its source."
    return OnHold(reason) if says_dropped([label]) else _on_hold(_state_in(label), reason)


@lru_cache(maxsize=1024)
def _state_in(label: str) -> str:
    """ "blocked" from "workflow::blocked", "S-blocked" and "blocked: upstream"."""
    parts = [part for part in map(fold, _LABEL_PARTS.split(label)) if part] or [""]
    if _PARKED.match(parts[0]):
        return parts[0]
    if parts[0] in _TOPICS or (parts[-1] in _VAGUE_LABELS and parts[0] not in _STATE_SCOPES):
        return ""
    return _STATUS_PREFIX.sub("", parts[-1])
