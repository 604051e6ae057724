"""The plain SQL of the hot steps is held to what the ORM does."""

import random
from datetime import timedelta

import pytest
from django.db import IntegrityError, connection, transaction
from django.utils import timezone

from holds.holder import Holder
from hosting import verify
from inbox import pool
from inbox.models import Task
from leases import picking
from operations import sql
from tracker.models import Issue, Project
from workspaces.models import LogEntry

pytestmark = pytest.mark.on_both


def test_it_reads_and_writes_what_the_orm_does(clock, boss):
    boss.pool_issue(title="100% 'odd' %s", labels=["é"], due_at="2031-01-02T03:04:05.000678Z")
    columns, stored = sql.Columns(Issue, "issue"), Issue.objects.values().get()
    sql.insert(Issue(**stored | {"id": None, "ref": "WEB-2"}))
    copy = columns.first(
        f"SELECT {columns} FROM tracker_issue issue WHERE ref = %(ref)s", ref="WEB-2"
    )
    assert Issue.objects.values().get(pk=copy.pk) == stored | {"id": copy.pk, "ref": "WEB-2"}
    read = {name: getattr(copy, name) for name in stored}
    assert read == Issue.objects.values().get(pk=copy.pk)
    assert (type(copy.any_agent), copy.due_at.utcoffset()) == (bool, timedelta(0))


def test_a_failed_statement_raises_djangos_error_and_undoes_its_transaction(transactional_db, boss):
    def entry(**more):
        return LogEntry(workspace=boss.agent.workspace, **{"at": timezone.now(), **more})

    with pytest.raises(IntegrityError), transaction.atomic():
        sql.insert(entry(action="first"))
        sql.insert(entry(at=None))
    sql.insert(entry(action="second"))
    kept = LogEntry.objects.filter(action__in=["first", "second"])
    assert [row.action for row in kept] == ["second"]


def test_claim_next_takes_the_top_of_the_list_under_every_filter(clock, boss, alpha):
    dice = random.Random(1)
    boss.create_project(key="API", name="API")
    boss.create_case(project="API", title="Pay", automation="automated")
    for _ in range(16):
        boss.pool_issue(
            dice.choice(["WEB", "API"]),
            priority=dice.choice(["high", "low"]),
            labels=dice.choice([[], ["ui"]]),
            assignee=dice.choice(["any_agent", "agent:alpha"]),
        )
    workspace, holder, tops = alpha.agent.workspace, Holder(alpha.agent, "s1"), set()
    for project in (None, *Project.objects.values_list("pk", flat=True)):
        for source in ("", "spec_gap"):
            for label in ("", "ui"):
                for agent in (None, alpha.agent.pk):
                    wanted = pool.Filter(project, source, label, agent)
                    best = picking.lock_best(workspace, wanted, holder, clock.now, skip_locked=True)
                    assert best == pool.ranked(workspace, wanted, clock.now).first()
                    tops.add(best)
    assert len(tops) > 5


@pytest.mark.parametrize("is_linked", [False, True])
def test_completing_leaves_the_inbox_as_deriving_it_afresh_would(clock, boss, alpha, is_linked):
    boss.update_project(project="WEB", review_unblocks=True)
    first = boss.pool_issue(priority="high", labels=["ui"], due_at="2031-01-01T00:00:00Z")
    second = boss.pool_issue(blocked_by=["WEB-1"] if is_linked else [])
    alpha.update(alpha.claim_task(task_id=first)["lease"], "complete")
    assert (boss.inbox(), list(verify.faults())) == ([second], [])
    assert Task.objects.filter(task_id=first, rescore_at=None, recheck_at=None).exists()
    [entry] = boss.list_log(action="issue.status_changed")["items"]
    assert entry["details"] == {"old": "open", "new": "in_review", "title": "A fault"}


@pytest.mark.parametrize(
    ("step", "most"), [("claim", 12), ("heartbeat", 6), ("release", 7), ("complete", 13)]
)
def test_the_hot_steps_keep_their_statement_counts(clock, alpha, step, most):
    alpha.pool_issue(), alpha.pool_issue()
    lease, statements = alpha.claim_next_task()["lease"], []

    def note(execute, sql, *more):
        statements.append(sql)
        return execute(sql, *more)

    with connection.execute_wrapper(note):
        if step == "claim":
            alpha.claim_next_task(request_id="r")
        else:
            alpha.update(lease, step, request_id="r")
    assert len([sql for sql in statements if "SAVEPOINT" not in sql]) <= most
