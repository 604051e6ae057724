"""Issues from a table: Jira, Linear, GitLab, Dibs' own export, or anybody's spreadsheet.

They differ in little but their column names, so one reader serves them all.
"""

import re
from collections.abc import Set

from . import cells, comments, limits, on_hold_words, own_columns, vocabulary
from .columns import JIRA_KEY, Row
from .problems import BadRecord, quoted
from .records import IssueFields, IssueRecord, OnHold
from .text import fold, one_line
from .values import Values

_TRACKERS = ("jira", "linear", "gitlab")
_JIRA_KEYS = set(map(fold, JIRA_KEY.split(",")))
_GITLAB_PATH = re.compile(r"https?://(.+?)(?:/-)?/(?:issues|work_items)/(\d+)")
_NOBODY = {"", "unassigned", "none", "nobody", "n a", "tbd", "no one"}
_YES = {"yes", "true", "x", "y", "1", "done", "checked"}
_NO = {"no", "false", "n", "0", "unchecked"}
_EXPLAIN_A_STATUS = ("status_category", "resolution", "closed_at")
_TICKS = ("✓", "✔", "✅", "☑")


def format_of(names: Set[str]) -> str:
    """Which tool wrote a table with these folded column names."""
    # An export is known even when someone has deleted some of its telling columns.
    telling = names & {"kind", "repro command", "repro links", "source url", "due at"}
    if {"ref", "title"} <= names and (len(telling) > 2 or {"kind", "repro command"} <= telling):
        return "dibs"
    if names & _JIRA_KEYS or {"key", "summary", "issue type"} <= names:
        return "jira"
    if {"id", "title"} <= names and (
        names & {"cycle number", "cycle name", "parent issue"} or {"team", "creator"} <= names
    ):
        return "linear"
    if {"url", "title"} <= names and names & {"issue id", "iid", "confidential"}:
        return "gitlab"
    return "csv"


def read(row: Row, values: Values, format: str) -> IssueRecord:
    cell = {field: given[0] for field, given in row.items()}
    title = values.title(cell.get("title", ""))
    url = values.url(cell.get("url", ""))
    record = IssueRecord(
        values.line,
        _key(cell, title, url, values, format),
        {"title": title},
        url=url,
        fixed_id=values.own_id(cell.get("fixed_id", "")) if format in ("jira", "linear") else "",
        created_at=values.date(cell.get("created_at", "")),
        updated_at=values.date(cell.get("updated_at", "")),
        taken=_is_taken(cell, format),
        confidential=_is_confidential(cell, format),
        comments=comments.from_row(row, values, format),
    )
    fields = record.fields
    if "description" in cell:
        fields["description"] = values.prose("description", cell["description"])
    _set_labels(record, row, values)
    if "priority" in cell:
        fields["priority"] = values.priority(cell["priority"])
    values.set_kind(fields, cell.get("kind", ""))
    if "due_at" in cell:
        values.set_due(fields, cell["due_at"])
    if "feature" in cell:
        fields["feature"] = values.name("feature", cell["feature"])
    if "blocked_by" in row:
        keys = cells.split(row["blocked_by"])
        fields["blocked_by"] = sorted({values.key(key) for key in keys if fold(key) not in _NOBODY})
    # Other tools' assignees are their users, not ours.
    if "assignee" in cell and (format == "dibs" or cell["assignee"] == "any_agent"):
        fields["assignee"] = one_line(cell["assignee"])
    _set_repro(fields, row, values)
    _set_status(record, cell, values, format)
    _set_family(record, cell, values, format)
    _set_on_hold(record, cell, values, format)
    if format == "dibs":
        record.source_id = values.key(cell["source_id"]) if "source_id" in cell else None
        record.place_in_chain = own_columns.place_in_chain(cell.get("place_in_chain", ""))
        record.handed_in = own_columns.handed_in(cell, values)
        record.features = own_columns.features(row, fields.get("feature", ""), values)
    else:
        _set_on_hold_by_status(record, cell, format)
    return record


def _set_family(record: IssueRecord, cell: dict[str, str], values: Values, format: str) -> None:
    def key(field: str) -> str:
        given = cell.get(field, "")
        return "" if fold(given) in _NOBODY else values.own_id(given)

    fields = record.fields
    if "parent" in cell or "epic" in cell:
        fields["parent"] = key("parent") or key("epic")
        record.alias = key("key") if format == "gitlab" else record.fixed_id
    if "discovered_from" in cell:
        fields["discovered_from"] = key("discovered_from")
    if "duplicate_of" in cell:
        # In a tracker the link alone closes nothing.
        if key("duplicate_of") and format not in _TRACKERS:
            fields["status"] = "cancelled"
        fields["duplicate_of"] = key("duplicate_of") if fields.get("status") == "cancelled" else ""


def _set_on_hold(record: IssueRecord, cell: dict[str, str], values: Values, format: str) -> None:
    until = values.date(cell.get("on_hold_until", ""))
    if "on_hold" in cell:
        reason = cell["on_hold"] if format == "dibs" else _reason(cell["on_hold"], "On hold.")
        reason = record.fields["on_hold"] = values.name("hold", reason, limits.HOLD_CHARS)
        holds_children = fold(cell.get("holds_children", "")) not in _NO
        record.on_hold["stated"] = OnHold(reason, until, holds_children) if reason else None
    if "on_hold_until" in cell and format != "dibs":
        record.on_hold["date"] = on_hold_words.until(until)
    # Outside Jira, a flag only asks for attention.
    for field in ("blocked", "flagged") if format == "jira" else ("blocked",):
        if field in cell:
            is_set = bool(_reason(cell[field], "yes"))
            record.on_hold[field] = (
                OnHold(f"It is marked as {field} at its source.") if is_set else None
            )


def _reason(text: str, if_ticked: str) -> str:
    if text.startswith(_TICKS) or fold(text) in _YES:
        return if_ticked
    return "" if fold(text) in _NO or fold(text) in _NOBODY else text


def _set_on_hold_by_status(record: IssueRecord, cell: dict[str, str], format: str) -> None:
    status, category = cell.get("status", ""), cell.get("status_category", "")
    if "status" in cell:
        record.on_hold["status"] = on_hold_words.of_status(status)
    if (resolution := cell.get("resolution")) is not None:
        is_dropped = vocabulary.STATUSES.get(fold(resolution)) == "cancelled"
        reason = f"Its resolution at its source is {quoted(resolution)}."
        record.on_hold["resolution"] = OnHold(reason) if is_dropped else None
    # A status of the team's own needs another column to say whether work has begun.
    is_known = fold(status) in vocabulary.STATUSES
    if on_hold_words.of_status(category) or (
        format == "linear" and cell.get("started_at") and not is_known
    ):
        # "To Do" alone would not say why, where a team has put it in a category that has begun.
        is_telling = status and (not is_known or on_hold_words.of_status(status))
        record.on_hold["begun"] = on_hold_words.in_hand(status if is_telling else category)
    elif is_known or "status_category" in cell or "started_at" in cell:
        record.on_hold["begun"] = None


def _is_taken(cell: dict[str, str], format: str) -> bool | None:
    if format in _TRACKERS and "assignee" not in cell:
        return None
    return fold(cell.get("assignee", "")) not in _NOBODY


def _is_confidential(cell: dict[str, str], format: str) -> bool:
    if format == "jira":
        return fold(cell.get("security_level", "")) not in ("", "none", "public")
    return fold(cell.get("confidential", "")) in _YES


def _key(cell: dict[str, str], title: str, url: str, values: Values, format: str) -> str:
    if format == "gitlab" and (path := _GITLAB_PATH.match(url)):
        return values.key(f"{path[1].lower()}#{path[2]}")
    if key := values.own_id(cell.get("key", "")):
        return key
    # Only a tracker's link is the issue's own. A sheet's rows may share one, or gain one later.
    if format in _TRACKERS:
        if url:
            return values.key(url)
        raise BadRecord("it has no issue key")
    if fold(title) in ("total", "totals", "grand total"):
        raise BadRecord("it is a row of totals")
    return values.key_from_title(title)


def _set_labels(record: IssueRecord, row: Row, values: Values) -> None:
    fields = record.fields
    names = cells.split(row["labels"]) if "labels" in row else None
    if record.confidential:
        names = [*(names or []), "confidential"]
    if names is None:
        return
    fields["labels"] = labels = values.labels(names)
    if "priority" not in row:
        fields["priority"] = vocabulary.priority_from_labels(labels)
        record.inferred += ("priority",)
    if kind := vocabulary.kind_from_labels(labels):
        fields["kind"] = kind
        if "kind" not in row:
            record.inferred += ("kind",)


def _set_repro(fields: IssueFields, row: Row, values: Values) -> None:
    for name in ("repro_command", "repro_steps"):
        if name in row:
            fields[name] = values.prose(name.replace("_", " "), row[name][0], limits.REPRO_CHARS)
    if "repro_links" in row:
        links = map(values.url, cells.split(row["repro_links"]))
        fields["repro_links"] = [link for link in links if link]


def _set_status(record: IssueRecord, cell: dict[str, str], values: Values, format: str) -> None:
    """Teams name their own statuses, so the category and the closing dates have a say too."""
    given_status, is_jira = cell.get("status", ""), format == "jira"
    status, category, resolution = (
        vocabulary.STATUSES.get(fold(word)) if word else None
        for word in (given_status, cell.get("status_category"), cell.get("resolution"))
    )
    is_done, is_cancelled, is_archived = (
        _is_ticked_or_dated(cell.get(field, ""), values)
        for field in ("closed_at", "cancelled_at", "archived_at")
    )
    if given_status.startswith(_TICKS) and not fold(given_status):
        status = "done"
    if category == "done" and status != "cancelled":
        status = "done"
    elif category == "open" and status != "in_review":
        status = "open"
    if status is None and is_cancelled:
        status = "cancelled"
    if status is None and (is_done or resolution in ("done", "cancelled")):
        status = "done"
    if status == "done" and resolution == "cancelled":
        status = "cancelled"
    if status != "done" and is_archived:
        status = "cancelled"
    if status is None and on_hold_words.of_status(given_status):
        status = "open"
    if (
        status == "done"
        and format == "gitlab"
        and on_hold_words.says_dropped(record.fields.get("labels", ()))
    ):
        status = "cancelled"
    if status is None and given_status.strip():
        # Jira exports only the columns on screen, which may lack all that explain a status.
        is_a_guess = is_jira and cell.keys().isdisjoint(_EXPLAIN_A_STATUS)
        record.inferred += ("status",) * is_a_guess
        outcome = "a new issue counts as open" if is_a_guess else "it counts as open"
        values.not_understood("status", given_status, outcome)
    record.outcome_unknown = is_jira and status == "done" and "resolution" not in cell
    if status or "status" in cell or "closed_at" in cell:
        record.fields["status"] = status or "open"


def _is_ticked_or_dated(text: str, values: Values) -> bool:
    if not text or fold(text) in _NO or text == "☐":
        return False
    return text.startswith(_TICKS) or fold(text) in _YES or bool(values.date(text))
