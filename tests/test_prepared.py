"""The claim path's short cuts are held to what the ORM and DRF answer."""

from datetime import timedelta
from functools import partial

import pytest
from django.db import IntegrityError, connection, transaction
from django.utils import timezone

from config.operations import OPERATIONS
from operations.prepared import insert, prepared, update
from tests.api.examples import HOLDER, NO_KEY, furnish
from workspaces.models import LogEntry


def entries(action, since, limit_to_one):
    rows = LogEntry.objects.filter(at__gte=since).select_related("workspace").order_by("pk")
    rows = rows.filter(action=action) if action else rows
    return rows[:1] if limit_to_one else rows


def test_they_read_and_write_what_the_orm_does(clock, boss):
    workspace, odd = boss.agent.workspace, "100% 'odd' %s"
    clock.advance(days=1)
    entry = insert(LogEntry(workspace=workspace, at=clock.now, action=odd, details={"é": [1]}))
    assert update(LogEntry, {"pk": entry.pk, "action": "other"}, target="x") == 0
    assert update(LogEntry, {"pk": entry.pk, "at__lte": clock.now}, details={"é": [2]}) == 1
    quick = prepared(entries)
    for since in (clock.now, clock.now - timedelta(days=2)):
        for arguments in ((odd, since, False), ("", since, False), ("", since, True)):
            got, expected = (
                [(row.pk, row.at, row.details, row.workspace.created_at) for row in rows]
                for rows in (quick(*arguments), entries(*arguments))
            )
            assert got == expected != []
    assert quick(odd, clock.now, False)[0].details == {"é": [2]}


def test_a_failed_statement_raises_djangos_error_and_undoes_its_transaction(transactional_db, boss):
    def entry(**more):
        return LogEntry(workspace=boss.agent.workspace, **{"at": timezone.now(), **more})

    with pytest.raises(IntegrityError), transaction.atomic():
        insert(entry(action="first"))
        insert(entry(at=None))
    insert(entry(action="second"))
    kept = LogEntry.objects.filter(action__in=["first", "second"])
    assert [row.action for row in kept] == ["second"]


def test_every_reply_is_what_drf_would_make(monkeypatch, clock, boss):
    examples, holder = furnish(boss, clock)
    compared = []

    def both(op, quick, result):
        compared.append(quick(result) == op.output().to_representation(result))
        return quick(result)

    for name, (needs, arguments) in examples.items():
        op = OPERATIONS[name]
        if op.output and needs != NO_KEY:
            monkeypatch.setitem(vars(op), "presenter", partial(both, op, op.presenter))
            with transaction.atomic():
                (holder if needs == HOLDER else boss).call(name, **arguments)
                transaction.set_rollback(True)
            assert compared.pop(), name


@pytest.mark.parametrize(("step", "most"), [("claim", 11), ("heartbeat", 5), ("release", 6)])
def test_the_claim_path_keeps_its_query_count(clock, alpha, step, most):
    alpha.pool_issue(), alpha.pool_issue()
    lease, statements = alpha.claim_next_task()["lease"], []

    def note(execute, sql, *more):
        statements.append(sql)
        return execute(sql, *more)

    with connection.execute_wrapper(note):
        alpha.claim_next_task() if step == "claim" else alpha.update(lease, step)
    assert len([sql for sql in statements if "SAVEPOINT" not in sql]) <= most
