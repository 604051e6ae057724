"""News that is being stored, and reading GitHub's JSON without insisting on any field."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import Q, QuerySet

from intake.models import GitHubConnection, GitHubFact, IssueOrigin
from intake.readers import github
from intake.readers.dates import Dates
from intake.readers.json_values import dig, text_of
from intake.readers.problems import Warnings
from intake.readers.text import one_line
from intake.readers.values import Values
from tracker.models import Project
from workspaces.actors import Actor

Item = dict[str, Any]
SOURCE = "github"


@dataclass(frozen=True)
class Arrival:
    """It lasts for one transaction, which has passed `enter_intake`."""

    connection: GitHubConnection
    now: datetime

    @property
    def project(self) -> Project:
        return self.connection.project

    @property
    def actor(self) -> Actor:
        return Actor.server(self.project.workspace, SOURCE)

    def is_first(self, fact: str) -> bool:
        """True once for each fact."""
        return GitHubFact.objects.get_or_create(project=self.project, name=fact)[1]


def line(item: object, *path: str, most: int = 200) -> str:
    """The text at a path, or "" if it is missing or of the wrong kind."""
    return one_line(text_of(dig(item, *path))[:most])[:most]


def whole_number(item: object, *path: str) -> int:
    """0 if there is none."""
    digits = line(item, *path)
    return int(digits) if digits.isascii() and digits.isdigit() and len(digits) < 19 else 0


def moment(item: object, *path: str) -> datetime | None:
    """A push gives seconds, and all else an ISO date."""
    if 0 < (seconds := whole_number(item, *path)) < 2**33:
        return datetime.fromtimestamp(seconds, UTC)
    return values().date(line(item, *path))


def values() -> Values:
    """With an order of dates given, no other spelling can be refused."""
    return Values(Warnings(), Dates("mdy"))


def key_of(connection: GitHubConnection, number: int) -> str:
    return github.issue_key(connection.repository, number)


def number_in(connection: GitHubConnection, key: str) -> int:
    """Of an issue of this repository, under any of its names; otherwise 0."""
    name, _, number = key.rpartition("#")
    return whole_number(number) if name in connection.known_names else 0


def origins(connection: GitHubConnection, source: str = SOURCE) -> QuerySet[IssueOrigin]:
    return IssueOrigin.objects.filter(project=connection.project_id, source=source)


def own_origins(connection: GitHubConnection) -> QuerySet[IssueOrigin]:
    """Of the issues that came from this repository, and that both sides still have."""
    named = reduce(or_, (Q(key__startswith=f"{name}#") for name in connection.known_names))
    return origins(connection).filter(named, row__isnull=False).exclude(remembered__has_key="gone")


def origin_of(connection: GitHubConnection, number: int) -> IssueOrigin | None:
    return origins_by_number(connection, {number}).get(number)


def origins_by_number(connection: GitHubConnection, numbers: set[int]) -> dict[int, IssueOrigin]:
    return {number: found[0] for number, found in all_origins_of(connection, numbers).items()}


def all_origins_of(connection: GitHubConnection, numbers: set[int]) -> dict[int, list[IssueOrigin]]:
    """Under the present name first. An import may have left the repository out of the key."""
    names = [*connection.known_names, ""]
    keys = {github.issue_key(name, number): number for name in names for number in numbers}
    stored = {origin.key: origin for origin in origins(connection).filter(key__in=keys)}
    found: dict[int, list[IssueOrigin]] = {}
    for key, number in keys.items():
        if key in stored:
            found.setdefault(number, []).append(stored[key])
    return found
