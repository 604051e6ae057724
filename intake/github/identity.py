"""Knowing a repository and its issues by their ids, whatever they are called today."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from django.db.models import Value
from django.db.models.functions import Left, StrIndex

from intake.github.arrival import Arrival, Item, line, origins, values, whole_number
from intake.models import GitHubConnection, GitHubSync, IssueOrigin
from intake.readers import github
from intake.readers.records import IssueRecord
from tracker.editing import set_changed
from workspaces import log

FULL_NAME = r"(?!\.+/)[\w.-]{1,99}/(?!\.\.?$)[\w.-]{1,100}"


def recognise(arrival: Arrival, repository: Item, *, is_current: bool, was: str = "") -> bool:
    """Whether it is the connected repository. If so, note its id, name and default branch.

    `is_current`: this is no late news. `was`: a name that it is known to have had.
    """
    connection = arrival.connection
    name, its_id = line(repository, "full_name"), whole_number(repository, "id")
    if not re.fullmatch(FULL_NAME, name, re.ASCII):
        return False
    if its_id and connection.is_identified:
        if its_id != connection.repository_id:
            return False
    elif not {name.lower(), was.lower()} & set(connection.known_names):
        return False
    columns: dict[str, Any] = {}
    if its_id:
        if connection.repository_id not in (None, its_id):
            forget_repository(connection)
        names = dict.fromkeys([*connection.names, connection.repository.lower(), name.lower()])
        columns = {"repository_id": its_id, "names": list(names)}
        if is_current or name.lower() not in connection.known_names:
            columns["repository"] = name
    if branch := line(repository, "default_branch", most=255):
        columns["default_branch"] = branch
    if home := values().url(line(repository, "html_url", most=300)):
        columns["site"] = urlsplit(home).scheme + "://" + home.split("/")[2]
    if old := set_changed(connection, columns):
        connection.save(update_fields=old)
    if old.get("repository", name).lower() != name.lower():
        details = {"old": old["repository"], "new": name}
        log.record(arrival.actor, "github.renamed", arrival.project.key, arrival.now, **details)
    return True


def forget_repository(connection: GitHubConnection) -> None:
    """It is another one now. The issues that the last one brought stay."""
    connection.names, connection.repository_id, connection.default_branch = [], None, ""
    connection.pulls.all().delete()
    connection.writes.all().delete()
    for sync in GitHubSync.objects.filter(connection=connection):
        for rows in (sync.pages, sync.rereads, sync.people):
            rows.all().delete()
        GitHubSync.objects.filter(pk=sync.pk).update(marks={})


def names_stored_under(
    connection: GitHubConnection, records: Mapping[int, IssueRecord], but: list[str]
) -> set[str]:
    """The other repository names under which the project has any of these issues, by number."""
    others = origins(connection).filter(key__regex=r"^[^#]+#")
    for name in but:
        others = others.exclude(key__startswith=f"{name}#")
    homes = others.annotate(home=Left("key", StrIndex("key", Value("#")) - 1))
    keys = {
        github.issue_key(home, number): record
        for home in homes.values_list("home", flat=True).distinct()
        for number, record in records.items()
    }
    found = origins(connection).filter(key__in=keys).select_related("row") if keys else []
    return {o.key.rpartition("#")[0] for o in found if is_same_issue(o, keys[o.key])}


def learn_former_names(connection: GitHubConnection, records: Mapping[int, IssueRecord]) -> None:
    """A repository may have been renamed before it was connected under this name."""
    if found := names_stored_under(connection, records, but=connection.known_names):
        connection.repository_id = connection.repository_id if connection.is_identified else None
        connection.names = [*connection.known_names, *sorted(found)]
        connection.save(update_fields=["names", "repository_id"])


def is_same_issue(origin: IssueOrigin, record: IssueRecord) -> bool | None:
    """Of two with one number. None if nothing tells.

    An origin may lack the id, and GitHub has two spellings of it, so the second of creation serves.
    """
    known_id = origin.remembered.get("fixed_id")
    if known_id and known_id == record.fixed_id:
        return True
    is_same_second = bool(origin.row and origin.row.created_at == record.created_at)
    if known_id and record.fixed_id:
        return None if is_same_second else False
    return (is_same_second and bool(record.fixed_id)) or None
