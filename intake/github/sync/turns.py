"""Which sync runs when, what a run does in which order, and what is said of it afterwards."""

import logging
import secrets
import time
from contextlib import closing
from datetime import datetime, timedelta

from django.conf import settings
from django.db import InterfaceError, OperationalError
from django.db.models import Q
from django.utils import timezone

from intake.github import tokens
from intake.github.sync import comments, commits, issues, people, pulls, repository
from intake.github.sync.outbox.sending import Sender
from intake.github.sync.pace import LONGEST_WAIT
from intake.github.sync.run import TURN, Overtaken, Run
from intake.github.sync.trouble import Away, Limited, Moved, Trouble, Unusable
from intake.models import GitHubSync
from operations.refusal import Refusal
from operations.transactions import in_transaction, pass_gate, return_connection
from tracker.models import Project
from workspaces import log
from workspaces.actors import Actor

logger = logging.getLogger(__name__)

EVERY = timedelta(minutes=1)
LONGEST_PAUSE = timedelta(minutes=15)
AWAY_TOO_LONG = timedelta(minutes=15)
WAIT_FOR_A_TURN_SECONDS = 60
LAST_PROBLEMS = "problems"
UNREADABLE_TOKEN = (
    "The token was stored under another secret key, and cannot be read. Give it again."
)


def run_those_due() -> None:
    due = GitHubSync.objects.filter(connection__project__status=Project.Status.ACTIVE)
    started = timezone.now()
    # A time further ahead was set before the clock was put back.
    due = due.filter(Q(next_at__lte=started) | Q(next_at__gt=started + 2 * LONGEST_PAUSE))
    for pk in list(due.order_by("next_at").values_list("pk", flat=True)):
        if sync := _take_turn(pk, Q(pk__in=due), most_at_once=settings.DIBS_GITHUB_SYNCS):
            _run(sync, is_thorough=False)


def run_now(sync_id: int) -> None:
    """After any run that is under way, which may have begun before what the caller has in mind."""
    deadline = time.monotonic() + WAIT_FOR_A_TURN_SECONDS
    while not (sync := _take_turn(sync_id, Q())):
        if not GitHubSync.objects.filter(pk=sync_id).exists():
            return
        if time.monotonic() > deadline:
            raise Refusal("busy", "A sync with this token is still running.", retry_after=10)
        return_connection()
        time.sleep(0.2)
    _run(sync, is_thorough=True)


def _take_turn(pk: int, which: Q, most_at_once: int | None = None) -> GitHubSync | None:
    """GitHub asks for one request at a time, so projects that share a token take turns too."""

    def take() -> GitHubSync | None:
        pass_gate("github turns", 0, alone=True)
        now = timezone.now()
        syncs = GitHubSync.objects.select_related("connection__project__workspace")
        running = syncs.filter(busy_until__gt=now, busy_until__lte=now + 2 * TURN).exclude(turn="")
        digests = list(running.values_list("connection__token_digest", flat=True))
        sync = syncs.filter(which, pk=pk).first()
        if not sync or sync.connection.token_digest in digests or running.filter(pk=pk).exists():
            return None
        if most_at_once and len(digests) >= most_at_once:
            return None
        turn = {"turn": secrets.token_hex(16), "busy_until": now + TURN, "is_outdated": False}
        GitHubSync.objects.filter(pk=pk).update(next_at=now + EVERY, **turn)
        return syncs.filter(pk=pk).first()  # A change before this line is in the run's settings.

    return in_transaction(take)


def _run(sync: GitHubSync, *, is_thorough: bool) -> None:
    ours, now = GitHubSync.objects.filter(pk=sync.pk, turn=sync.turn), timezone.now()
    try:
        if sync.wait_until and now < sync.wait_until <= now + LONGEST_WAIT:
            next_at = min(sync.wait_until, now + LONGEST_PAUSE)
            in_transaction(lambda: ours.update(next_at=next_at))
            return
        token = tokens.of(sync.connection)
        run = Run(sync, token or "", is_thorough=is_thorough)
        with closing(run.client):
            trouble = _attempt(run) if token else Unusable(UNREADABLE_TOKEN)
        in_transaction(lambda: _record(run, trouble))
    except Overtaken:
        pass
    finally:
        in_transaction(lambda: ours.update(turn=""))


def _attempt(run: Run) -> Trouble | None:
    try:
        try:
            _steps(run)
        except Moved:
            _steps(run)
        run.mark(LAST_PROBLEMS, list(run.problems))
    except Trouble as trouble:
        # It did not get far enough to tell whether those have been mended.
        run.problems |= dict.fromkeys(run.marks.get(LAST_PROBLEMS, ()))
        return trouble
    except (Overtaken, OperationalError, InterfaceError):
        raise
    except Exception:
        logger.exception("The sync of %s failed.", run.connection)
        return Away("The sync failed inside Dibs. The server's log has the cause.")
    return None


def _steps(run: Run) -> None:
    """Issues come first, since the rest is about them. Writing needs their news to be in."""
    repository.find(run)
    with run.needing("see who has write access", "Metadata (read)"):
        people.try_again(run)
    read = set()
    with run.needing("read issues", "Issues (read)"):
        issues.read(run)
        read.add(issues)
    with run.needing("read pull requests", "Pull requests (read)"):
        pulls.read(run)
        read.add(pulls)
    with run.needing("read comments", "Issues (read)"):
        comments.read(run)
        issues.reread(run)
    with run.needing("read commits", "Contents (read)"):
        commits.read(run)
    run.has_read = True
    if run.connection.write_back and read == {issues, pulls}:
        Sender(run).send()


def _record(run: Run, trouble: Trouble | None) -> None:
    sync, now = run.sync, timezone.now()
    counts = {"issues_created": len(run.created), "issues_updated": len(run.updated - run.created)}
    columns = {"tried_at": now, "did": {**counts, **run.did}, **_verdict(run, trouble, now)}
    if (limit := run.client.pace.limit) is not None:
        left = min(max(limit.remaining, 0), 2**31 - 1)
        columns |= {"limit_left": left, "limit_resets_at": limit.reset_datetime}
    if until := columns["wait_until"]:
        sync.others_with_its_token().exclude(wait_until__gt=until).update(wait_until=until)
    if run.own_row.update(**columns) and columns["needs_a_person"] and not sync.needs_a_person:
        project = run.connection.project
        details = {"title": run.connection.repository, "reason": columns["problem"]}
        log.record(Actor.server(project.workspace), "github.stuck", project.key, now, **details)


def _verdict(run: Run, trouble: Trouble | None, now: datetime) -> dict[str, object]:
    sync = run.sync
    problem = " ".join([*run.problems, *([str(trouble)] if trouble else [])])
    failures = sync.failures + 1 if trouble else 0
    back_off = now + min(EVERY * 2 ** min(max(failures - 1, 0), 10), LONGEST_PAUSE)
    since = (sync.troubled_since or now) if trouble and not isinstance(trouble, Limited) else None
    is_too_long = since is not None and now - since >= AWAY_TOO_LONG
    verdict: dict[str, object] = {
        "problem": problem,
        "failures": failures,
        "troubled_since": since,
        "wait_until": None,
        "needs_a_person": bool(run.problems) or isinstance(trouble, Unusable) or is_too_long,
    }
    if trouble is None:
        return verdict | {"synced_at": now} | ({"next_at": now} if run.has_more else {})
    if isinstance(trouble, Limited):
        until = trouble.until or back_off
        return verdict | {"wait_until": until, "next_at": min(until, now + LONGEST_PAUSE)}
    return verdict if run.has_read else verdict | {"next_at": back_off}
