"""A merge into the default branch finishes the issues that it fixes, in any order of the news."""

from collections.abc import Collection
from datetime import datetime

from django.db.models import QuerySet

from intake.github.closing_keywords import fixed_by
from intake.github.event import Effect, Event, ignored
from intake.models import IssueOrigin
from intake.readers import github
from intake.readers.json_values import dig, text_of
from intake.readers.problems import quoted
from tracker import issues
from tracker.locks import lock_issues
from tracker.models import Issue
from tracker.obstacles import finishable_together

MOST_FIXED = 100
AWAITING_ITS_ISSUE = "merged on github"
"""The source under which a merge waits for an issue that Dibs has not heard of yet."""


def pull_request_changed(event: Event) -> Effect:
    pull = event.payload.get("pull_request")
    if event.line("action") != "closed" or dig(pull, "merged") is not True:
        return ignored("It is not a merge.")
    if (base := event.line("pull_request", "base", "ref", most=255)) not in _trunks(event):
        return ignored(f"It was merged into {quoted(base)}, which is not the default branch.")
    text = "\n".join(text_of(dig(pull, name))[:70_000] for name in ("title", "body"))
    merged_at = event.values().date(event.line("pull_request", "merged_at"))
    ids, unheard_of = _fixed_issues(event, text)
    if merged_at:
        _await_issues(event, unheard_of, merged_at)
        # News of a merge may come after news that the issue was reopened because it did not help.
        reopened = _origins(event).filter(
            row__in=ids, remembered__reopened_at__gt=merged_at.timestamp()
        )
        ids -= set(reopened.values_list("row", flat=True))
        _note_merge(_origins(event).filter(row__in=ids), merged_at)
    subject = event.first_time("merge", event.line("pull_request", "number"), str(sorted(ids)))
    if subject is None:
        return ignored("This merge is recorded already.")
    unfinished = [issue for issue in lock_issues(ids) if not issue.is_closed]
    fixed = finishable_together(unfinished)
    issues.update_many(event.actor, {row: {"status": "done"} for row in fixed}, event.now)
    if not unfinished:
        return ignored("It fixes no unfinished issue of this project.")._replace(subject=subject)
    told = [f"Marked {', '.join(issue.ref for issue in fixed)} done."] if fixed else []
    told += [f"{issue.ref} has unfinished children." for issue in unfinished if issue not in fixed]
    return Effect(" ".join(told), subject)


def take_early_merge(event: Event, key: str) -> float | None:
    """When the issue was fixed, if news of that came before any news of the issue."""
    waiting = _origins(event, AWAITING_ITS_ISSUE).filter(key=key).first()
    if waiting is None:
        return None
    waiting.delete()
    return float(waiting.remembered["merged_at"])


def _trunks(event: Event) -> list[str]:
    """The project's default branch, and the repository's, where GitHub itself closes issues."""
    project = event.connection.project
    on_github = event.line("repository", "default_branch", most=255)
    if on_github and not project.default_branch:
        return ["", on_github]
    return [*project.default_branches, on_github]


def _fixed_issues(event: Event, text: str) -> tuple[set[int], set[str]]:
    """The ids of those that the project has, and the keys of the others."""
    project, repository = event.connection.project, event.connection.repository
    fixed = fixed_by(text, repository)
    refs = sorted(fixed.refs)[:MOST_FIXED]
    named = Issue.objects.filter(workspace=project.workspace, project=project, ref__in=refs)
    ids = set(named.values_list("pk", flat=True))
    # An import may have left the repository out of the key.
    bare_keys = {
        github.issue_key(repository, number): github.issue_key("", number)
        for number in sorted(fixed.numbers)[:MOST_FIXED]
    }
    found = _origins(event).filter(key__in=[*bare_keys, *bare_keys.values()])
    rows = dict(found.values_list("key", "row"))
    ids |= {row for key, bare in bare_keys.items() if (row := rows.get(key) or rows.get(bare))}
    return ids, {key for key, bare in bare_keys.items() if key not in rows and bare not in rows}


def _await_issues(event: Event, keys: Collection[str], merged_at: datetime) -> None:
    project = event.connection.project
    waiting = [IssueOrigin(project=project, source=AWAITING_ITS_ISSUE, key=key) for key in keys]
    IssueOrigin.objects.bulk_create(waiting, ignore_conflicts=True)
    _note_merge(_origins(event, AWAITING_ITS_ISSUE).filter(key__in=keys), merged_at)


def _note_merge(origins: QuerySet[IssueOrigin], merged_at: datetime) -> None:
    for origin in origins:
        origin.remembered["merged_at"] = max(
            merged_at.timestamp(), origin.remembered.get("merged_at", 0)
        )
        origin.save(update_fields=["remembered"])


def _origins(event: Event, source: str = "github") -> QuerySet[IssueOrigin]:
    return IssueOrigin.objects.filter(project=event.connection.project, source=source)
