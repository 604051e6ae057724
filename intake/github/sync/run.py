"""One run of a connection's sync: its requests, its transactions, and its hold on the turn."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, Concatenate, ParamSpec, TypeVar

from django.utils import timezone

from intake.github.arrival import Arrival, Item
from intake.github.sync.client import Answer, Client
from intake.github.sync.trouble import Declined, Forbidden, Missing
from intake.models import GitHubConnection, GitHubSync
from operations.transactions import in_transaction, return_connection
from tracker.locks import enter_intake

P = ParamSpec("P")
T = TypeVar("T")

PAGE = 100
MOST_PAGES_OF_ONE_THING = 30
TURN = timedelta(seconds=50)
"""Longer than any one request, and short enough to wait out after a crash."""
RENEWED_EVERY = timedelta(seconds=3)


class Overtaken(Exception):
    """The connection was changed or removed, or another run has the turn."""


class Run:
    """`is_thorough`: someone waits for it, so it looks at all that beat's runs take in turns."""

    def __init__(self, sync: GitHubSync, token: str, *, is_thorough: bool) -> None:
        self.sync, self.connection, self.is_thorough = sync, sync.connection, is_thorough
        self.marks: dict[str, Any] = sync.marks
        self.client = Client(self.connection.api_url, token, self._before_request)
        self.did: Counter[str] = Counter()
        self.created: set[int] = set()
        self.updated: set[int] = set()
        self.problems: dict[str, None] = {}
        self.has_read = self.has_more = False
        self.hides_issues = False
        self.own_row = GitHubSync.objects.filter(pk=sync.pk, turn=sync.turn, is_outdated=False)
        """An update finds nothing here once the run is overtaken."""
        self._renewed_at = timezone.now()

    def get(self, path: str, etag: str = "") -> Answer:
        return self.client.get(f"repos/{self.connection.repository}/{path}", etag)

    def get_all(self, path: str, etag: str = "", under: str = "") -> Answer:
        """Every page of a short list. An ETag speaks for one page, so a full one gives none."""
        first = answer = self.get(f"{path}?per_page={PAGE}", etag)
        if first.is_unchanged:
            return first
        items = first.items(under)
        for _ in range(MOST_PAGES_OF_ONE_THING):
            if not answer.next_query:
                break
            answer = self.get(f"{path}?{answer.next_query}")
            items += answer.items(under)
        return Answer(items, first.etag if len(items) < PAGE and answer is first else "")

    def write(self, method: str, path: str, body: Item) -> Item:
        item = self.client.write(method, f"repos/{self.connection.repository}/{path}", body)
        self.did["writes"] += 1
        return item

    def store(
        self, work: Callable[Concatenate[Arrival, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """In a transaction that takes turns with the webhook's."""

        def in_turn() -> T:
            project = self.connection.project
            enter_intake(project)
            self._change()
            self.connection = GitHubConnection.objects.get(pk=self.connection.pk)
            self.connection.project = project
            return work(Arrival(self.connection, timezone.now()), *args, **kwargs)

        return in_transaction(in_turn)

    def mark(self, name: str, value: Any) -> None:
        """Set one only once all that it stands for is stored."""
        if self.marks.get(name) != value:
            self.marks[name] = value
            in_transaction(lambda: self._change(marks=self.marks))

    @contextmanager
    def needing(self, doing: str, permission: str) -> Iterator[None]:
        """What the token may not do is told to a person, and the rest goes on."""
        try:
            yield
        except Declined as declined:
            self.problems[explain(declined, doing, permission)] = None

    def _before_request(self, is_write: bool) -> None:
        if is_write or abs(timezone.now() - self._renewed_at) > RENEWED_EVERY:
            in_transaction(self._change)
        return_connection()

    def _change(self, **columns: Any) -> None:
        now = self._renewed_at = timezone.now()
        if not self.own_row.update(busy_until=now + TURN, **columns):
            raise Overtaken


def explain(declined: Declined, doing: str, permission: str) -> str:
    if isinstance(declined, Forbidden | Missing):
        return f"The token may not {doing}: it needs the permission {permission}. {declined}"
    return f"Dibs could not {doing}. {declined}"
