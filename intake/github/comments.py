"""Comments on GitHub's issues join their threads."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime

from django.db.models import QuerySet

from inbox import news
from intake.github import people
from intake.github.arrival import (
    Arrival,
    Item,
    line,
    moment,
    number_in,
    origins_by_number,
    own_origins,
    values,
    whole_number,
)
from intake.models import GitHubConnection, GitHubFact
from intake.readers.comments import WRITTEN_BY_DIBS
from intake.readers.json_values import text_of
from intake.readers.limits import COMMENT_CHARS
from operations.bulk import insert_rows
from tracker.comments import MOST_COMMENTS
from tracker.editing import set_changed
from tracker.locks import lock_issues
from tracker.models import Comment, Issue

LISTING = "issues/comments"
SOURCE_ID = "github comment "


@dataclass(slots=True)
class RemoteComment:
    id: int
    number: int
    """Its issue's."""
    author: str
    text: str
    created_at: datetime | None
    edited_at: datetime | None
    may_write: bool = False

    @property
    def source_id(self) -> str:
        return f"{SOURCE_ID}{self.id}"


def read(item: Item, number: int = 0) -> RemoteComment | None:
    """None for a comment that Dibs wrote, or that is empty."""
    text = values().prose("comment", text_of(item.get("body")), COMMENT_CHARS)
    number = number or whole_number(line(item, "issue_url", most=2_000).rpartition("/")[2])
    its_id = whole_number(item, "id")
    if not (its_id and number and text.strip()) or text.startswith(WRITTEN_BY_DIBS):
        return None
    times = moment(item, "created_at"), moment(item, "updated_at")
    return RemoteComment(its_id, number, people.author_of(item), text, *times)


def store(arrival: Arrival, batch: Collection[RemoteComment], *, is_current: bool) -> int:
    """Returns how many were new or changed. `is_current`: this is no late news."""
    found = origins_by_number(arrival.connection, {each.number for each in batch})
    rows = {row.pk: row for row in lock_issues([o.row_id for o in found.values() if o.row_id])}
    issues = {number: rows[o.row_id] for number, o in found.items() if o.row_id in rows}
    facts = GitHubFact.objects.filter(project=arrival.project)
    deletions = facts.filter(name__in=[_deletion(each.id) for each in batch])
    deleted = set(deletions.values_list("name", flat=True))
    wanted = [each for each in batch if each.number in issues and _deletion(each.id) not in deleted]
    stored = _stored(wanted, issues)
    new: list[Comment] = []
    for_holders: dict[Issue, list[Comment]] = defaultdict(list)
    changed = 0
    for each in sorted(wanted, key=lambda each: each.id):
        issue, comment = issues[each.number], stored.get(each.id)
        was_heard = comment is not None and not comment.outsider
        if comment is None:
            new.append(comment := _new_comment(arrival, issue, each))
        else:
            changed += _edit(comment, each, is_current or not arrival.connection.has_token)
        if not (was_heard or comment.outsider):
            for_holders[issue].append(comment)
    insert_rows(new)
    newest = {issue: thread[-MOST_COMMENTS:] for issue, thread in for_holders.items()}
    news.tell_of_comments(newest, arrival.now)
    return len(new) + changed


def as_stored(connection: GitHubConnection, batch: Collection[RemoteComment]) -> set[int]:
    """The ids of those that hold no news, so that nobody need be asked about their authors."""
    found = origins_by_number(connection, {each.number for each in batch})
    by_id = {each.source_id: each for each in batch}
    stored = Comment.objects.filter(
        issue__in=[origin.row_id for origin in found.values()], source_id__in=by_id
    )
    return {
        by_id[source_id].id
        for source_id, *version in stored.values_list("source_id", "text", "source_updated_at")
        if version == [by_id[source_id].text, by_id[source_id].edited_at]
    }


def number_of_issue(connection: GitHubConnection, comment_id: int) -> int:
    commented = own_origins(connection).filter(row__comments__source_id=f"{SOURCE_ID}{comment_id}")
    return number_in(connection, commented.values_list("key", flat=True).first() or "")


def delete(arrival: Arrival, comment_id: int) -> int:
    arrival.is_first(_deletion(comment_id))
    return brought_by(arrival.connection).filter(source_id=f"{SOURCE_ID}{comment_id}").delete()[0]


def brought_by(connection: GitHubConnection) -> QuerySet[Comment]:
    """The thread of an issue that was deleted or transferred on GitHub stays."""
    issues = own_origins(connection).values("row")
    return Comment.objects.filter(issue__in=issues, source_id__startswith=SOURCE_ID)


def _deletion(comment_id: int) -> str:
    return f"comment {comment_id} deleted"


def _stored(batch: Iterable[RemoteComment], issues: dict[int, Issue]) -> dict[int, Comment]:
    """One that came in a file has another id, and is known by its author and time."""
    by_id = {each.source_id: each for each in batch}
    threads = Comment.objects.filter(issue__in=issues.values())
    found = {by_id[c.source_id].id: c for c in threads.filter(source_id__in=by_id)}
    times = {each.created_at for each in by_id.values() if each.id not in found}
    imported = threads.filter(created_at__in=times, source_id__gt="")
    alike: dict[object, list[Comment]] = defaultdict(list)
    for comment in imported.exclude(source_id__startswith=SOURCE_ID):
        alike[comment.issue_id, comment.author, comment.created_at].append(comment)
    for each in by_id.values():
        twins = alike[issues[each.number].pk, each.author, each.created_at]
        if twins and each.id not in found:
            found[each.id] = twins.pop(0)
    return found


def _new_comment(arrival: Arrival, issue: Issue, remote: RemoteComment) -> Comment:
    return Comment(
        project_id=issue.project_id,
        issue=issue,
        author=remote.author,
        text=remote.text,
        outsider=not remote.may_write,
        created_at=remote.created_at or arrival.now,
        source_id=remote.source_id,
        source_updated_at=remote.edited_at,
    )


def _edit(comment: Comment, remote: RemoteComment, wins_a_tie: bool) -> bool:
    at, last = remote.edited_at, comment.source_updated_at
    columns: dict[str, object] = {"source_id": remote.source_id}
    if not (at and last) or at > last or (at == last and wins_a_tie):
        columns |= {"text": remote.text, "source_updated_at": at}
    # Words that were said with write access stay so, until they are changed without it.
    is_reworded = columns.get("text", comment.text) != comment.text
    if remote.may_write or is_reworded or last is None:
        columns["outsider"] = not remote.may_write
    if old := set_changed(comment, columns):
        comment.save(update_fields=old)
    return bool(old.keys() & {"text", "outsider"})
