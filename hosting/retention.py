"""Pruning old results, changes, deliveries and logs, in batches too short to hold up a claim."""

from datetime import datetime, timedelta
from functools import partial
from itertools import takewhile

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db.models import Exists, OuterRef, Q, Subquery

from holds.footprints.endings import stop_watching_the_given_up
from holds.footprints.models import Footprint
from holds.models import MESSAGES_KEPT, Message
from holds.output.models import Chunk
from inbox.advice import RESULTS_LOOKED_AT
from inbox.api.changes import FIRST_READ_GOES_BACK
from inbox.models import Task
from intake.models import GitHubDelivery, GitHubPerson, Progress
from operations.bulk import DELETE_BATCH, delete_in_batches
from operations.transactions import in_transaction
from runners.models import Runner
from tracker.models import Project, Result
from tracker.models.cases import TRIAGE_WINDOW
from tracker.verdicts import KIND_INHERITED_FOR
from workspaces.webhooks.models import Delivery

GONE_RUNNERS_KEPT = timedelta(days=7)
GITHUB_REDELIVERS_FOR = timedelta(days=7)
GITHUB_PEOPLE_KEPT = timedelta(days=1)
PROGRESS_KEPT = timedelta(days=1)


def prune(now: datetime) -> None:
    if days := settings.DIBS_KEEP_RESULTS_DAYS:
        _prune_results(now - max(timedelta(days), TRIAGE_WINDOW), now)
    if days := settings.DIBS_KEEP_CHANGES_DAYS:
        for project in Project.objects.all():
            _prune_changes(project, now - max(timedelta(days), FIRST_READ_GOES_BACK))
    if days := settings.DIBS_KEEP_DELIVERIES_DAYS:
        _prune_deliveries(now - timedelta(days), now)
    delete_in_batches(Runner.objects.gone(now - GONE_RUNNERS_KEPT))
    stop_watching_the_given_up(now)
    _prune_logs(now)
    delete_in_batches(Message.objects.filter(hold__ended_at__lt=now - MESSAGES_KEPT))
    delete_in_batches(GitHubPerson.objects.filter(asked_at__lt=now - GITHUB_PEOPLE_KEPT))
    delete_in_batches(Progress.objects.filter(updated_at__lt=now - PROGRESS_KEPT))
    delete_in_batches(Session.objects.filter(expire_date__lt=now))


def _prune_results(before: datetime, now: datetime) -> None:
    """Keeps what tasks, inherited verdicts and the search for flaky cases are computed from."""
    newer = Result.objects.filter(case=OuterRef("case"), pk__gt=OuterRef("pk"))
    shown = Task.objects.filter(case=OuterRef("case"), last_failure_id=OuterRef("pk"), absence="")
    # These name the row's own columns, so the delete checks them again if a triage races it.
    unused = Result.objects.filter(received_at__lt=before, bug=None).exclude(
        triaged_at__gt=now - KIND_INHERITED_FOR
    )
    superseded = unused.alias(
        tenth_newer=Subquery(newer.values("pk")[RESULTS_LOOKED_AT - 1 : RESULTS_LOOKED_AT])
    ).filter(~Exists(shown), tenth_newer__isnull=False)
    # Ids rise with time, so the old results are at the start, and need no index of their own.
    oldest_first, last = Result.objects.order_by("pk").values_list("pk", "received_at"), 0
    while batch := [
        pk for pk, at in oldest_first.filter(pk__gt=last)[:DELETE_BATCH] if at < before
    ]:
        if ids := list(superseded.filter(pk__in=batch).values_list("pk", flat=True)):
            in_transaction(unused.filter(pk__in=ids).delete)
        last = batch[-1]


def _prune_changes(project: Project, before: datetime) -> None:
    """Strictly from the start: a reader is told of a gap only if it lies right after its cursor."""
    oldest_first = project.changes.order_by("number").values_list("number", "at")
    old_ones = partial(takewhile, lambda change: change[1] < before)
    while batch := list(old_ones(oldest_first.all()[:DELETE_BATCH])):
        in_transaction(project.changes.filter(number__lte=batch[-1][0]).delete)


def _prune_logs(now: datetime) -> None:
    """Logs and footprints go some days after their attempt, and soon after its work is deleted."""
    its_task = Task.objects.filter(
        workspace=OuterRef("hold__workspace"), task_id=OuterRef("hold__target")
    )
    unwanted = Q(~Exists(its_task), hold__project=None, hold__issue=None, hold__case=None)
    if days := settings.DIBS_KEEP_LOGS_DAYS:
        unwanted |= Q(hold__ended_at__lt=now - timedelta(days))
    delete_in_batches(Chunk.objects.filter(unwanted))
    delete_in_batches(Footprint.objects.filter(unwanted, is_watched=False))


def _prune_deliveries(before: datetime, now: datetime) -> None:
    delete_in_batches(Delivery.objects.filter(created_at__lt=before))
    before = min(before, now - GITHUB_REDELIVERS_FOR)
    # One with a subject is what keeps a deploy from counting twice.
    delete_in_batches(GitHubDelivery.objects.filter(received_at__lt=before, subject=""))
