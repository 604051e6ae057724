"""GitHub issues, as the REST API, webhooks, GraphQL and `gh --json` write them."""

import re
from typing import Any

from . import comments, on_hold_words, vocabulary
from .json_values import dig, list_of, text_of
from .problems import BadRecord, quoted
from .records import IssueFields, IssueRecord, Mention, Skipped, Tally, Ties
from .text import fold
from .values import Values

_ISSUE_URL = re.compile(r"https?://[^/]+/(?:.*/)?([\w.-]+/[\w.-]+)/(issues|pulls?)/([0-9]{1,12})/?")
_OWN_KEYS = {"number", "html_url", "node_id", "stateReason", "createdAt", "updatedAt", "body"}
_FOREIGN_KEYS = {"description", "priority", "status"}
_PULL_REQUEST_KEYS = {"headRefName", "baseRefName", "isDraft", "mergedAt", "merged_at"}

_LINK_KEYS = {"parent", "parent_issue_url", "subIssues", "subIssuesSummary", "sub_issues_summary"}
_LINK_KEYS |= {"blockedBy", "issueDependenciesSummary", "issue_dependencies_summary"}


def recognises(item: dict[str, Any]) -> bool:
    if "github" in text_of(item.get("url")) or "html_url" in item:
        return True
    # Other lists have a "number" or a "body" too, beside fields that would be lost here.
    return _FOREIGN_KEYS.isdisjoint(item) and bool(
        _OWN_KEYS & item.keys()
        or item.get("state") in ("OPEN", "CLOSED")
        or any(dig(label, "color") for label in list_of(item.get("labels")))
    )


def issue_key(repository: str, number: int | str) -> str:
    """ "owner/name#12", or "#12" when the file does not name the repository."""
    return f"{repository.lower()}#{number}"


def key_in(url: str) -> str:
    located = _ISSUE_URL.fullmatch(url)
    return issue_key(located[1], int(located[3])) if located else ""


def read(item: dict[str, Any], values: Values) -> IssueRecord | Skipped:
    url = values.url(text_of(item.get("html_url") or item.get("url")))
    located = _ISSUE_URL.fullmatch(url)
    if _is_pull_request(item) or (located and located[2] != "issues"):
        return Skipped(values.line, "It is a pull request.")
    if "title" not in item and "documentation_url" in item:
        error = quoted(item.get("message"))
        raise BadRecord(f"it is GitHub's error {error}, so the export may be incomplete")
    fields: IssueFields = {"title": values.title(text_of(item.get("title")))}
    if "body" in item:
        fields["description"] = values.prose("description", text_of(item["body"]))
    if "labels" in item:
        fields["labels"] = values.labels(map(_name, list_of(item["labels"])))
        fields["priority"] = vocabulary.priority_from_labels(fields["labels"])
    issue_type = _name(item.get("type") or item.get("issueType"))[:100]
    stated_kind = vocabulary.kind_from_labels([issue_type])
    if kind := stated_kind or vocabulary.kind_from_labels(fields.get("labels", ())):
        fields["kind"] = kind
    if "milestone" in item:
        milestone = item["milestone"]
        values.set_due(fields, text_of(dig(milestone, "due_on") or dig(milestone, "dueOn")))
    record = IssueRecord(
        values.line,
        _key(item, located, values) or values.key_from_title(fields["title"]),
        fields,
        url=url,
        fixed_id=_node_id(item, values),
        created_at=values.date(text_of(item.get("created_at") or item.get("createdAt"))),
        updated_at=values.date(text_of(item.get("updated_at") or item.get("updatedAt"))),
        taken=_is_taken(item),
        inferred=() if stated_kind else ("kind",),
        comments=comments.from_json(item.get("comments"), values),
    )
    _set_status(record, item, values)
    if not _LINK_KEYS.isdisjoint(item):
        _set_links(record, item, values)
    return record


def _set_links(record: IssueRecord, item: dict[str, Any], values: Values) -> None:
    """`gh` and GraphQL name the linked issues. The REST API names a parent, and counts the rest."""
    ties = record.ties = Ties()

    def keys(given: object) -> list[str]:
        found = {
            key: Mention(text_of(node.get("title")), fold(text_of(node.get("state"))) != "closed")
            for node in list_of(given)
            if isinstance(node, dict) and (key := _linked_key(node, record.key, values))
        }
        ties.mentions |= found
        return sorted(found)

    if "parent" in item:
        record.fields["parent"] = next(iter(keys(item["parent"])), "")
    elif "parent_issue_url" in item or "sub_issues_summary" in item:
        url = values.url(text_of(item.get("parent_issue_url")))
        record.fields["parent"] = _linked_key({"url": url}, record.key, values)
    if "blockedBy" in item:
        named = record.fields["blocked_by"] = keys(item["blockedBy"])
        total = _number(item["blockedBy"], "totalCount")
        ties.blockers_counted = Tally(max(total - len(named), 0), total)
    elif counts := item.get("issue_dependencies_summary") or item.get("issueDependenciesSummary"):
        still_open = _number(counts, "blocked_by", "blockedBy")
        total = _number(counts, "total_blocked_by", "totalBlockedBy")
        ties.blockers_counted = Tally(still_open, max(total, still_open))
    ties.children = keys(item.get("subIssues"))
    if counts := item.get("sub_issues_summary") or item.get("subIssuesSummary"):
        total = _number(counts, "total")
        ties.children_counted = Tally(total - _number(counts, "completed"), total)
    elif "subIssues" in item:
        still_open = sum(ties.mentions[key].is_open for key in ties.children)
        ties.children_counted = Tally(still_open, len(ties.children))


def _linked_key(node: dict[str, Any], own_key: str, values: Values) -> str:
    located = _ISSUE_URL.fullmatch(values.url(text_of(node.get("html_url") or node.get("url"))))
    key = _key(node, located, values)
    repository, found, _ = own_key.rpartition("#")
    return repository + key if found and key.startswith("#") else key


def _number(counts: object, *names: str) -> int:
    given = (text_of(dig(counts, name)) for name in names)
    return next((int(text) for text in given if re.fullmatch(r"[0-9]{1,12}", text)), 0)


def _is_pull_request(item: dict[str, Any]) -> bool:
    return bool(
        item.get("pull_request") is not None
        or item.get("isPullRequest")
        or not _PULL_REQUEST_KEYS.isdisjoint(item)
        or item.get("state") == "MERGED"
    )


def _is_taken(item: dict[str, Any]) -> bool | None:
    if item.keys().isdisjoint(("assignee", "assignees")):
        return None
    return bool(item.get("assignee") or list_of(item.get("assignees")))


def _key(item: dict[str, Any], located: re.Match[str] | None, values: Values) -> str:
    if located:
        return values.key(issue_key(located[1], int(located[3])))
    if "number" not in item:
        return ""
    number = values.key(text_of(item["number"]))
    if not re.fullmatch(r"[0-9]{1,12}", number):
        raise BadRecord(f"its number, {quoted(item['number'])}, is not a whole number")
    repository = (
        text_of(item.get("repository_url")).partition("/repos/")[2]
        or dig(item, "repository", "nameWithOwner")
        or dig(item, "repository", "full_name")
    )
    return values.key(issue_key(text_of(repository), int(number)))


def _node_id(item: dict[str, Any], values: Values) -> str:
    """`gh` calls it `id`, which in the REST API is a number."""
    node_id = item.get("node_id") or item.get("id")
    return values.key(node_id) if isinstance(node_id, str) else ""


def _set_status(record: IssueRecord, item: dict[str, Any], values: Values) -> None:
    state = fold(text_of(item.get("state")))
    if not state and isinstance(item.get("closed"), bool):
        state = "closed" if item["closed"] else "open"
    elif not state and not item.keys().isdisjoint(("closedAt", "closed_at")):
        closed_at = values.date(text_of(item.get("closed_at") or item.get("closedAt")))
        state = "closed" if closed_at else "open"
    if state == "closed":
        reason = fold(text_of(item.get("state_reason") or item.get("stateReason")))
        by_label = not reason and on_hold_words.says_dropped(record.fields.get("labels", ()))
        is_dropped = by_label or reason in ("not planned", "duplicate")
        record.fields["status"] = "cancelled" if is_dropped else "done"
        record.outcome_unknown = not reason
    elif state == "open":
        record.fields["status"] = "open"
    elif state:
        values.not_understood("state", state, "it is left out")


def _name(label: object) -> str:
    return text_of(label.get("name") if isinstance(label, dict) else label)
