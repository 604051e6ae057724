"""What becomes of a footprint when its work lands, comes back, or was given up long ago."""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from functools import partial

from django.db.models import Q

from holds.footprints import news, recording
from holds.footprints.models import ChangedPath, Footprint, Overlap, Reservation, take_turn
from holds.models import MESSAGES_KEPT, Hold, Outcome
from operations.bulk import chunks
from operations.transactions import in_transaction
from tracker.models import Issue, Project
from tracker.submissions import BUILDING

WATCHED_ON = timedelta(days=1)
"""After its hold has ended, since a person may yet put its issue in review."""


def issues_landed(issues: Collection[Issue], now: datetime) -> None:
    by_id = {issue.pk: issue for issue in issues}
    for chunk in chunks(by_id):
        watched = Footprint.objects.filter(hold__issue__in=chunk, is_watched=True)
        for issue_id in set(watched.values_list("hold__issue", flat=True)):
            issue = by_id[issue_id]
            # A landing may be reported late, when the issue has its next holder.
            ended = issue.holds.filter(BUILDING, ended_at__isnull=False)
            if last := ended.order_by("pk").last():
                _landed(last, issue.merged_commit, now)


def issues_back_in_review(issues: Collection[Issue], now: datetime) -> None:
    """Work that is handed in as its hold ends has been compared all along."""
    for chunk in chunks([issue.pk for issue in issues]):
        waiting = Footprint.objects.at_stake(now).filter(hold__issue__in=chunk)
        for footprint in waiting.filter(hold__ended_at__lt=now).select_related("hold__agent"):
            take_turn(footprint.workspace_id)
            recording.compare_again(footprint, now)


def turned_on(project: Project) -> None:
    """With no stamp each is sent again, and compared with the project's."""
    Footprint.objects.filter(workspace=project.workspace_id, is_watched=True).update(stamp="")


def claim_merged(claim: Hold, now: datetime) -> None:
    _landed(claim, claim.commit, now)


def carry_over(expired: Hold, resumed: Hold) -> None:
    """With no stamp it is sent again, and compared with all that was changed meanwhile."""
    Footprint.objects.filter(hold=expired).update(hold=resumed, stamp="")


def stop_watching_the_given_up(now: datetime) -> None:
    resumable = Q(hold__outcome=Outcome.EXPIRED, hold__ended_at__gt=now - MESSAGES_KEPT)
    old = Footprint.objects.filter(~resumable, is_watched=True, hold__ended_at__lt=now - WATCHED_ON)
    given_up = old.exclude(hold__issue__status=Issue.Status.IN_REVIEW)
    for pk in list(given_up.values_list("pk", flat=True)):
        in_transaction(partial(_stop_watching, given_up.filter(pk=pk)))


def _landed(hold: Hold, commit: str, now: datetime) -> None:
    """The work of this hold, which its holder may have both leased and claimed."""
    same_work = Q(hold__issue=hold.issue_id) if hold.issue_id else Q(hold=hold)
    same_holder = Q(hold__agent=hold.agent_id, hold__session_id=hold.session_id)
    watched = Footprint.objects.filter(same_work, same_holder, is_watched=True)
    ended = watched.filter(hold__ended_at__isnull=False)
    if ended.exists():
        take_turn(hold.workspace_id)
        landed = list(ended)
        news.tell_of_landing(landed, commit, now)
        _stop_watching(landed)


def _stop_watching(which: Iterable[Footprint]) -> None:
    footprints = list(which)
    Footprint.objects.filter(pk__in=[each.pk for each in footprints]).update(is_watched=False)
    ChangedPath.objects.filter(footprint__in=footprints).update(watched_in=None)
    Reservation.objects.filter(footprint__in=footprints).delete()
    Overlap.objects.filter(Q(footprint__in=footprints) | Q(other__in=footprints)).end()
