"""Checks a database against the promise: the history of holds, and the inbox from scratch.

Safe on a live server: each batch is compared under its rows' locks, and nothing is written.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from itertools import groupby, pairwise

from django.db.models import Exists, OuterRef, Q, Value
from django.db.models.functions import Concat
from django.utils import timezone

from claims.models import Claim
from holds.models import Hold, Outcome
from hosting import verify_records
from inbox import ranking, sources
from inbox.locking import locked
from inbox.models import GONE, Source, Task, TaskLabel
from inbox.sources.base import DERIVED_FIELDS
from leases.models import Lease
from operations.transactions import in_transaction
from tracker.locks import enter_project, lock_cases, lock_issues
from tracker.models import Case, Issue, Project
from tracker.search import indexing
from tracker.submissions import BUILDING
from workspaces.models import LogEntry, Workspace

BATCH = 300
STARTS = ("lease.granted", "claim.started")


def faults() -> Iterator[str]:
    for workspace in Workspace.objects.order_by("pk"):
        checks = [_lease_history(workspace), _claim_history(workspace), _unlogged(workspace)]
        checks += [_approvals(workspace), verify_records.faults(workspace)]
        checks += [_inbox(project) for project in workspace.projects.order_by("pk")]
        yield from (f"{workspace}: {fault}" for check in checks for fault in check)


def _lease_history(workspace: Workspace) -> Iterator[str]:
    leases = Lease.objects.filter(workspace=workspace).order_by("work_key", "pk")
    columns = ("work_key", "generation", "started_at", "expires_at", "ended_at", "outcome")
    for work_key, grants in groupby(
        leases.only(*columns).iterator(), key=lambda lease: lease.work_key
    ):
        history = list(grants)
        for lease in history:
            if lease.ended_at and lease.ended_at > lease.expires_at:
                yield f"{work_key}: generation {lease.generation} was written after its expiry"
        for earlier, later in pairwise(history):
            if later.generation <= earlier.generation:
                yield f"{work_key}: generation {later.generation} follows {earlier.generation}"
            end = earlier.ended_at or earlier.expires_at
            if later.started_at < end and not _in_turn(earlier, later):
                yield f"{work_key}: generations {earlier.generation} and {later.generation} overlap"


def _claim_history(workspace: Workspace) -> Iterator[str]:
    claims = Claim.objects.filter(workspace=workspace).order_by("target", "pk")
    for target, of_target in groupby(claims.iterator(), key=lambda claim: claim.target):
        history = list(of_target)
        for earlier, later in pairwise(history):
            if later.started_at < earlier.ends_at and not _in_turn(earlier, later):
                yield f"{target}: claims {earlier.pk} and {later.pk} overlap"
        leases = Lease.objects.filter(BUILDING, issue=history[0].issue_id or 0)
        for lease in leases:
            for claim in history:
                end = min(lease.ended_at or lease.expires_at, claim.ends_at)
                # A resume moves only what is live, so sessions may differ in hindsight.
                if (
                    lease.agent_id != claim.agent_id
                    and max(lease.started_at, claim.started_at) < end
                    and not (_in_turn(lease, claim) or _in_turn(claim, lease))
                ):
                    yield f"{target}: claim {claim.pk} overlaps generation {lease.generation}"


def _in_turn(earlier: Hold, later: Hold) -> bool:
    """Web processes' clocks may differ, but entries are numbered under the holds' own lock."""
    log = LogEntry.objects.filter(workspace=later.workspace_id).order_by("pk")
    starts = log.filter(target=later.target, at=later.started_at, action__in=STARTS).last()
    endings = log.filter(target=earlier.target, at=earlier.ends_at).exclude(action__in=STARTS)
    return bool(earlier.ended_at and starts and endings.filter(pk__lt=starts.pk).exists())


def _unlogged(workspace: Workspace) -> Iterator[str]:
    log = LogEntry.objects.filter(workspace=workspace, target=OuterRef("target"))
    grants = log.filter(action="lease.granted", at=OuterRef("started_at"))
    ended_as = Concat(Value("lease."), OuterRef("outcome"))
    endings = log.filter(action=ended_as, at=OuterRef("ended_at"))
    unlogged = ~Exists(grants) | Q(~Exists(endings), ended_at__isnull=False)
    for lease in Lease.objects.filter(unlogged, workspace=workspace):
        yield f"{lease}: Logs lack its grant or its ending"


def _approvals(workspace: Workspace) -> Iterator[str]:
    issues = Issue.objects.filter(workspace=workspace, approved_at__isnull=False)
    for issue in issues.filter(status__in=(Issue.Status.OPEN, Issue.Status.CANCELLED)):
        yield f"{issue}: it is {issue.status}, and still approved"
    logged = LogEntry.objects.filter(
        workspace=workspace,
        target=OuterRef("ref"),
        action="issue.approved",
        at=OuterRef("approved_at"),
    )
    for issue in issues.filter(~Exists(logged)):
        yield f"{issue}: Logs lack its approval"
    own = Hold.objects.filter(
        BUILDING, issue=OuterRef("issue"), agent=OuterRef("agent"), pk__lt=OuterRef("pk")
    )
    verdicts = Lease.objects.filter(workspace=workspace, outcome=Outcome.COMPLETED)
    for lease in verdicts.filter(Exists(own), target__startswith=f"{Source.REVIEW}:"):
        yield f"{lease}: {lease.agent} reviewed its own work"


def _inbox(project: Project) -> Iterator[str]:
    for model in (Issue, Case):
        ids = list(
            model.objects.filter(project=project).order_by("pk").values_list("pk", flat=True)
        )
        for start in range(0, len(ids), BATCH):
            yield from in_transaction(partial(_compare, project, model, ids[start : start + BATCH]))


def _compare(project: Project, model: type[Issue | Case], ids: list[int]) -> list[str]:
    lock, column = (lock_issues, "issue") if model is Issue else (lock_cases, "case")
    enter_project(project)
    lock(ids)
    stored = list(locked(Task.objects.filter(**{f"{column}__in": ids})))
    now = timezone.now()
    wanted = {task.task_id: task for task in sources.derive(model, ids, now)}
    leases = Lease.objects.filter(
        workspace=project.workspace_id, work_key__in={row.work_key for row in stored}, ended_at=None
    )
    open_until = dict(leases.values_list("work_key", "expires_at"))
    labels: dict[int, Counter[tuple[str, int]]] = defaultdict(Counter)
    for label in TaskLabel.objects.filter(task__in=stored):
        labels[label.task_id][label.name, label.score] += 1
    found = []
    for row in stored:
        wrong = _differences(row, wanted.pop(row.task_id, None), now)
        if row.held_until != open_until.get(row.work_key):
            wrong.append("held_until")
        names = set() if row.absence in GONE else {name.casefold() for name in row.labels}
        if labels[row.pk] != Counter((name, row.score) for name in names):
            wrong.append("label ranks")
        if wrong:
            found.append(f"{row}: its inbox row is wrong in {', '.join(wrong)}")
    found += [f"{task_id}: it has no inbox row" for task_id in wanted]
    if model is Issue:
        found += [f"{issue}: search has the wrong words for it" for issue in indexing.stale(ids)]
        found += verify_records.unlogged_edits(project.workspace_id, ids)
    return found


def _differences(row: Task, wanted: Task | None, now: datetime) -> list[str]:
    if row.recheck_at and row.recheck_at <= now:
        return []  # time has changed it, and the next read will see to that
    if wanted is None:
        return [] if row.absence in GONE else ["absence"]
    wrong = [name for name in DERIVED_FIELDS if getattr(row, name) != getattr(wanted, name)]
    wanted.since = row.since
    ranking.rescore(wanted, now)
    is_due = row.rescore_at is not None and row.rescore_at <= now
    scored = () if is_due else ranking.SCORE_FIELDS
    return wrong + [name for name in scored if getattr(row, name) != getattr(wanted, name)]
