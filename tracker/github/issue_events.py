"""An issue event is a second import of one issue; a merge finishes the issues that it fixes."""

from dataclasses import dataclass
from typing import Any

from tracker import issues
from tracker.github.closing import fixed_by
from tracker.github.event import Effect, Event, ignored
from tracker.intake.issues import IssueImporter
from tracker.intake.plans import Plan
from tracker.locks import lock_issues
from tracker.models import Issue, IssueOrigin
from tracker.readers import github, vocabulary
from tracker.readers.dates import Dates
from tracker.readers.json_stream import dig, text_of
from tracker.readers.problems import BadRecord, Warnings
from tracker.readers.records import IssueRecord
from tracker.readers.values import Values

MOST_FIXED = 100


@dataclass(kw_only=True)
class EventImporter(IssueImporter):
    event: Event

    def find_origins(self, records: list[Any]) -> dict[str, Any]:
        """An issue that was imported without its repository is taken to be from this one."""
        key = records[0].key
        bare = key[key.rindex("#") :]
        found = self.origins_by_key([key, bare])
        return {key: found.get(key) or found[bare]} if found else {}

    def is_stale(self, plan: Plan) -> bool:
        said_at, last = plan.record.updated_at, plan.origin and plan.origin.said_at
        return bool(said_at and last and said_at < last and not plan.record.deleted)

    def wanted(self, plan: Plan) -> dict[str, Any]:
        wanted = super().wanted(plan)
        is_tie = plan.origin and plan.origin.said_at == plan.record.updated_at
        return self._only_its_own_change(wanted, plan.before) if is_tie else wanted

    def _only_its_own_change(self, wanted: dict[str, Any], said: dict[str, Any]) -> dict[str, Any]:
        """GitHub's clock counts seconds. Within one, an event may be older than what is stored,
        and is believed only about the thing that it reports."""
        action = self.event.line("action")
        if action in ("labeled", "unlabeled"):
            label, listed = self.event.line("label", "name"), wanted.get("labels", [])
            if action == "labeled":
                labels = list(dict.fromkeys([*said.get("labels", []), *listed]))
            elif label and label not in listed:
                labels = [other for other in said.get("labels", []) if other != label]
            else:
                labels = listed
            kind = vocabulary.kind_from_labels(labels)
            derived = {"labels": labels, "priority": vocabulary.priority_from_labels(labels)}
            return derived | ({"kind": kind} if kind else {})
        names = {
            "edited": ("title", "description"),
            **dict.fromkeys(("closed", "reopened", "deleted", "transferred"), ("status",)),
            **dict.fromkeys(("milestoned", "demilestoned"), ("due_at",)),
            "typed": ("kind",),
        }
        return {name: wanted[name] for name in names.get(action, ()) if name in wanted}

    def amend(self, plan: Plan) -> None:
        super().amend(plan)
        if plan.action == "skipped" or plan.stale:
            return
        if self.event.line("action") == "reopened" and plan.record.updated_at:
            plan.said["reopened_at"] = plan.record.updated_at.timestamp()
        labels = {label.casefold() for label in plan.said.get("labels", ())}
        if self.event.connection.pool_label.casefold() in labels:
            if not plan.said.get("pooled_by_label"):
                self.add_to_pool(plan, "pooled_by_label")
        elif plan.said.pop("pooled_by_label", False) and plan.row.any_agent:
            plan.changes["assignee"] = ""


def issue_changed(event: Event) -> Effect:
    item, number = event.payload.get("issue"), event.line("issue", "number")
    if not (isinstance(item, dict) and number.isascii() and number.isdigit() and len(number) < 13):
        return ignored("It holds no issue.")
    try:
        record = github.read(item, _values())
    except BadRecord:
        return ignored("Its issue cannot be read.")
    if not isinstance(record, IssueRecord):
        return ignored("It is about a pull request.")
    record.key = github.issue_key(event.connection.repository, int(number))
    record.deleted = event.line("action") in ("deleted", "transferred")
    importer = EventImporter(event.actor, event.connection.project, "github", event=event)
    (plan,) = importer.store([record])
    if plan.action == "skipped":
        return ignored(f"#{number} was deleted, here or on GitHub.")
    if plan.stale:
        return ignored(f"{plan.row.ref} has had newer news from GitHub.")
    if plan.action == "created":
        return Effect(f"Created {plan.row.ref}{', in the pool' * plan.row.any_agent}.")
    if plan.changes:
        return Effect(
            " ".join([f"Updated {plan.row.ref}: {', '.join(plan.changes)}.", *plan.warnings])
        )
    return ignored(" ".join(plan.warnings) or f"{plan.row.ref} is up to date.")


def pull_request_changed(event: Event) -> Effect:
    pull = event.payload.get("pull_request")
    if event.line("action") != "closed" or dig(pull, "merged") is not True:
        return ignored("It is not a merge.")
    text = "\n".join(text_of(dig(pull, name))[:70_000] for name in ("title", "body"))
    ids = _fixed_issues(event, text)
    subject = event.first_time("merge", event.line("pull_request", "number"), str(sorted(ids)))
    if subject is None:
        return ignored("This merge is recorded already.")
    unfinished = [issue for issue in lock_issues(ids) if not issue.is_closed]
    for issue in unfinished:
        issues.update(
            event.actor, issue, {"status": Issue.Status.DONE}, event.now, from_source=True
        )
    if not unfinished:
        return ignored("It fixes no unfinished issue of this project.")._replace(subject=subject)
    return Effect(f"Marked {', '.join(issue.ref for issue in unfinished)} done.", subject)


def _fixed_issues(event: Event, text: str) -> set[int]:
    project, repository = event.connection.project, event.connection.repository
    fixed = fixed_by(text, repository)
    refs = sorted(fixed.refs)[:MOST_FIXED]
    numbers = sorted(fixed.numbers)[:MOST_FIXED]
    named = Issue.objects.filter(workspace=project.workspace, project=project, ref__in=refs)
    ids = set(named.values_list("pk", flat=True))
    keys = [github.issue_key(where, n) for n in numbers for where in (repository, "")]
    origins = IssueOrigin.objects.filter(project=project, source="github").exclude(row=None)
    found = list(origins.filter(key__in=keys))
    qualified = {origin.key for origin in found if not origin.key.startswith("#")}
    ids |= {
        origin.row_id
        for origin in found
        if origin.row_id and f"{repository.lower()}{origin.key}" not in qualified
    }
    # News of a merge may come after news that the issue was reopened because it did not help.
    merged_at = _values().date(event.line("pull_request", "merged_at"))
    if merged_at:
        reopened = origins.filter(row__in=ids, said__reopened_at__gt=merged_at.timestamp())
        ids -= set(reopened.values_list("row", flat=True))
    return ids


def _values() -> Values:
    """GitHub writes ISO dates. With an order given, no other spelling can be refused."""
    return Values(Warnings(), Dates("mdy"))
