"""Sums of what attempts used. Each sum counts the attempts whose share of it is unknown."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any, NamedTuple, TypeVar

from django.db.models import Exists, OuterRef, Q, QuerySet

from holds.costs.models import AMOUNTS, Spending, all_tokens, day_of
from holds.models import Hold
from tracker.models import Issue
from workspaces.models import Workspace

Key = TypeVar("Key")

FINISHED = (Issue.Status.IN_REVIEW, Issue.Status.DONE)
ABOUT = ("pk", "agent__name", "project_key", "target", "title")
TOTALS = tuple(f"usage__{name}" for name in AMOUNTS)
OF_AN_ISSUE = ("", "bug:", "review:", "merge:")
"""What comes before an issue's ref in the targets of its holds."""
USES_NO_MODEL = Q(target__startswith="merge:")
"""A landing that reports nothing leaves no part of a cost unknown."""


class Share(NamedTuple):
    """What one attempt used in one day, in the order of `AMOUNTS`."""

    day: date
    amounts: list[Any]
    attempt: int
    agent: str
    project: str
    target: str
    title: str

    @property
    def issue(self) -> str | None:
        """From the target's name, which outlives the issue."""
        ref = self.target.rpartition(":")[2]
        return ref if "-" in ref and self.target.removesuffix(ref) in OF_AN_ISSUE else None


@dataclass
class Tally:
    cost_usd: Decimal | None = None
    input_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None
    attempts: set[int] = field(default_factory=set)
    without_cost: set[int] = field(default_factory=set)
    without_tokens: set[int] = field(default_factory=set)

    def add(self, share: Share) -> None:
        for name, amount in zip(AMOUNTS, share.amounts, strict=True):
            if amount is not None:
                setattr(self, name, (getattr(self, name) or 0) + amount)
        cost, *tokens = share.amounts
        self.attempts.add(share.attempt)
        if cost is None:
            self.without_cost.add(share.attempt)
        if tokens.count(None) == len(tokens):
            self.without_tokens.add(share.attempt)

    @property
    def tokens(self) -> int | None:
        return all_tokens(self)

    @property
    def size(self) -> tuple[Decimal | int, int]:
        """To sort by. What is unknown comes below nothing."""
        cost, tokens = self.cost_usd, self.tokens
        return -1 if cost is None else cost, -1 if tokens is None else tokens


@dataclass(frozen=True)
class Scope:
    """Some of a workspace's attempts, from one day up to and including another."""

    workspace: Workspace
    holds: dict[str, Any] = field(default_factory=dict)
    """Lookups on `Hold`."""
    since: date = date.min
    until: date = date.max

    def shares(self) -> Iterator[Share]:
        totals, about = ([f"hold__{name}" for name in names] for names in (TOTALS, ABOUT))
        count = len(AMOUNTS)
        for day, *values in self._spending().values_list("day", *AMOUNTS, *totals, *about):
            # A total that is known, and did not rise that day, rose by nothing.
            pairs = zip(values[:count], values[count : 2 * count], strict=True)
            amounts = [None if total is None else rise or 0 for rise, total in pairs]
            yield Share(day, amounts, *values[2 * count :])
        for silent in self._silent():
            for started_at, *values in silent.values_list("started_at", *ABOUT):
                yield Share(day_of(started_at), [None] * count, *values)

    def finished_issues(self) -> list[Tally]:
        """For each issue that these attempts were at and that is finished, all that it cost."""
        worked_on = Q(pk__in=self._spending().values("hold__issue"))
        for silent in self._silent():
            worked_on |= Q(pk__in=silent.values("issue"))
        finished = Issue.objects.filter(worked_on, status__in=FINISHED)
        shares = Scope(self.workspace, {"issue__in": finished}).shares()
        return list(tallies(shares, lambda share: share.issue).values())

    def _spending(self) -> QuerySet[Spending]:
        if self.since == date.min:
            return Spending.objects.filter(hold__in=self._holds(), day__lte=self.until)
        of_holds = {f"hold__{lookup}": value for lookup, value in self.holds.items()}
        days = (self.since, self.until)
        return Spending.objects.filter(workspace=self.workspace, day__range=days, **of_holds)

    def _silent(self) -> list[QuerySet[Hold]]:
        """The attempts that began in these days, and have reported nothing."""
        first = datetime.combine(self.since, time.min, UTC)
        last = datetime.combine(self.until, time.max, UTC)
        reported = Exists(Spending.objects.filter(hold=OuterRef("pk")))
        silent = self._holds().filter(~reported, resumed_from=None, started_at__range=(first, last))
        silent = silent.exclude(USES_NO_MODEL)
        if self.since == date.min:
            return [silent]
        # Holds are indexed by their end, not their start.
        ended = silent.filter(kind__in=Hold.Kind.values, ended_at__gte=first)
        return [ended, silent.filter(ended_at=None)]

    def _holds(self) -> QuerySet[Hold]:
        return Hold.objects.filter(workspace=self.workspace, **self.holds)


def tally(shares: Iterable[Share]) -> Tally:
    total = Tally()
    for share in shares:
        total.add(share)
    return total


def tallies(shares: Iterable[Share], by: Callable[[Share], Key | None]) -> dict[Key, Tally]:
    """The largest first."""
    found: defaultdict[Key, Tally] = defaultdict(Tally)
    for share in shares:
        if (key := by(share)) is not None:
            found[key].add(share)
    return dict(sorted(found.items(), key=lambda item: item[1].size, reverse=True))
