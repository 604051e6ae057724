"""The part of `dibs verify` for what is kept about work: each record against its counterpart.

A check is one statement, or holds the lock that its writers take, so a live server passes too.
"""

from collections.abc import Iterator
from functools import partial

from django.db.models import Count, Exists, F, Max, OuterRef, Q, QuerySet, Sum
from django.db.models.functions import Length
from django.utils import timezone

from holds.costs import budgets
from holds.costs.models import AMOUNTS, Overrun, Spending, Usage
from holds.footprints.models import ChangedPath, Footprint, Overlap
from holds.models import Hold
from holds.output.models import Chunk
from inbox.models import Source
from intake.models import GitHubConnection, GitHubWrite, PullLink
from leases.models import Lease
from operations.transactions import in_transaction, pass_gate
from runners.models import Runner
from tracker.models import Comment, Issue, LandingAlert
from workspaces.models import Budgeted, LogEntry, Workspace

FOLLOWED_IN_THE_LOGS = ("title", "kind", "priority")


def faults(workspace: Workspace) -> Iterator[str]:
    for check in (_spending, _logs, _messages, _landings, _footprints, _github, _strays):
        yield from check(workspace)
    yield from in_transaction(partial(_budgets, workspace.pk))


def unlogged_edits(workspace_id: int, issue_ids: list[int]) -> list[str]:
    """The caller has locked these issues."""
    issues = Issue.objects.filter(pk__in=issue_ids).only("ref", "created_at", *FOLLOWED_IN_THE_LOGS)
    by_ref = {issue.ref: issue for issue in issues}
    edits = LogEntry.objects.filter(
        workspace=workspace_id, target__in=by_ref, action="issue.edited"
    )
    last_logged = {
        (entry.target, change["field"]): change["new"] or ""
        for entry in edits.order_by("pk").iterator()
        if entry.at >= by_ref[entry.target].created_at  # A deleted project's refs may return.
        for change in entry.details.get("changes", ())
        if change["field"] in FOLLOWED_IN_THE_LOGS
    }
    return [
        f"{ref}: Logs lack the last edit of its {name}"
        for (ref, name), value in last_logged.items()
        if getattr(by_ref[ref], name) != value
    ]


def _each(rows: QuerySet, fault: str) -> Iterator[str]:
    return (f"{row}: {fault}" for row in rows.iterator())


def _spending(workspace: Workspace) -> Iterator[str]:
    by_day = {f"{name}_by_day": Sum(f"hold__spending__{name}") for name in AMOUNTS}
    totals = Usage.objects.filter(hold__workspace=workspace).annotate(**by_day)
    for usage in totals.iterator():
        if any(getattr(usage, name) != getattr(usage, f"{name}_by_day") for name in AMOUNTS):
            yield f"{usage.hold}: its spending by day does not add up to its usage"
    unreported = Spending.objects.filter(workspace=workspace, hold__usage=None)
    yield from _each(unreported, "it has spending and no usage")


def _budgets(workspace_id: int) -> list[str]:
    pass_gate(budgets.SPENDING_GATE, workspace_id, alone=True)
    workspace, now, found = Workspace.objects.get(pk=workspace_id), timezone.now(), []
    last = Overrun.objects.filter(workspace=workspace).aggregate(last=Max("until"))["last"]
    if workspace.over_budget_until != last:
        found.append("its mark that a budget is spent is wrong")
    overruns = budgets.overruns_in([workspace], now)
    stopped = {each.project or each.agent or workspace: each.since for each in overruns}
    owners: list[Budgeted] = [workspace, *workspace.projects.all(), *workspace.agents.all()]
    for owner in owners:
        is_spent = bool(budgets.why_spent(owner, now))
        if is_spent and owner not in stopped:
            found.append(f"{owner}: its budget is spent, and grants go on")
        # By a clock that is ahead of this one it may be another day.
        elif owner in stopped and stopped[owner] <= now and not is_spent:
            found.append(f"{owner}: it is within its budget, and grants are stopped")
    return found


def _logs(workspace: Workspace) -> Iterator[str]:
    chunks = Chunk.objects.filter(hold__workspace=workspace)
    yield from _each(chunks.exclude(stop=F("start") + Length("text")), "its length is wrong")


def _messages(workspace: Workspace) -> Iterator[str]:
    holds = Hold.objects.filter(workspace=workspace, ended_at=None).alias(kept=Count("messages"))
    yield from _each(holds.exclude(unheard=F("kept")), "its count of unheard messages is wrong")


def _landings(workspace: Workspace) -> Iterator[str]:
    merges = Lease.objects.filter(workspace=workspace, target__startswith=f"{Source.MERGE}:")
    landed = merges.filter(reason="landed", issue__isnull=False)
    log = LogEntry.objects.filter(workspace=workspace, target=OuterRef("issue__ref"))
    for action, what in (
        ("issue.approved", "an approval of its work"),
        ("issue.landed", "its landing"),
    ):
        yield from _each(landed.filter(~Exists(log.filter(action=action))), f"Logs lack {what}")
    unmarked = landed.filter(Q(issue__merged_at=None) | Q(issue__merged_commit=""))
    yield from _each(unmarked, "it landed, and its issue names no merged commit")


def _footprints(workspace: Workspace) -> Iterator[str]:
    footprints = Footprint.objects.filter(workspace=workspace)
    counted = footprints.alias(kept=Count("paths", filter=Q(paths__is_former_name=False)))
    yield from _each(counted.exclude(file_count=F("kept")), "its count of files is wrong")
    paths = ChangedPath.objects.filter(footprint=OuterRef("pk"))
    unseen = Q(Exists(paths.exclude(watched_in=workspace.pk)), is_watched=True)
    lingering = Q(Exists(paths.filter(watched_in__isnull=False)), is_watched=False)
    yield from _each(footprints.filter(unseen | lingering), "its paths are wrongly watched")
    overlaps = Overlap.objects.filter(workspace=workspace, is_over=False)
    mirror = overlaps.filter(
        footprint=OuterRef("other"),
        other=OuterRef("footprint"),
        path=OuterRef("other_path"),
        level=OuterRef("level"),
    )
    for overlap in overlaps.filter(~Exists(mirror)):
        yield f"{overlap.footprint}: the other side lacks its overlap in {overlap.path}"


def _github(workspace: Workspace) -> Iterator[str]:
    connections = GitHubConnection.objects.filter(project__workspace=workspace)
    with_token, with_sync = ~Q(sealed_token=""), Q(sync__isnull=False)
    yield from _each(connections.filter(with_token & ~with_sync), "it has a token and no sync")
    yield from _each(connections.filter(with_sync & ~with_token), "it has a sync and no token")


def _strays(workspace: Workspace) -> Iterator[str]:
    """Rows that join two projects or workspaces, and so would show one's work in the other."""
    comments = Comment.objects.filter(project__workspace=workspace)
    alerts = LandingAlert.objects.filter(project__workspace=workspace)
    runners = Runner.objects.filter(workspace=workspace)
    of_issues = Q(issue__workspace=workspace)
    for rows, one, other in (
        (comments, "issue__project", "project"),
        (comments, "case__project", "project"),
        (alerts, "issue__project", "project"),
        (runners, "agent__workspace", "workspace"),
        (runners, "project__workspace", "workspace"),
        (PullLink.objects.filter(of_issues), "issue__project", "pull__connection__project"),
        (GitHubWrite.objects.filter(of_issues), "issue__project", "connection__project"),
    ):
        strays = rows.filter(Q(**{f"{one}__lt": F(other)}) | Q(**{f"{one}__gt": F(other)}))
        link, _, place = one.partition("__")
        yield from _each(strays, f"its {link} is in another {place}")
