from datetime import timedelta

import pytest

from claims.models import Claim
from hosting import verify
from inbox.models import Task, TaskLabel
from leases.models import Lease
from workspaces.models import LogEntry

HOUR = timedelta(hours=1)
DAMAGE = {
    "score": lambda now: Task.objects.update(score=99),
    "priority": lambda now: Task.objects.update(priority="low"),
    "held_until": lambda now: Task.objects.update(held_until=None),
    "label ranks": lambda now: TaskLabel.objects.all().delete(),
    "no inbox row": lambda now: Task.objects.all().delete(),
    "generations 1 and 2 overlap": lambda now: Lease.objects.filter(generation=2).update(
        started_at=now - HOUR
    ),
    "after its expiry": lambda now: Lease.objects.filter(generation=1).update(ended_at=now + HOUR),
    "overlaps generation 2": lambda now: Claim.objects.update(ended_at=now + HOUR),
    "Logs lack": lambda now: LogEntry.objects.filter(action="lease.released").delete(),
}


@pytest.mark.parametrize("fault", DAMAGE)
def test_each_kind_of_damage_is_found(clock, alpha, beta, fault):
    task = alpha.pool_issue(labels=["ui"])
    alpha.update(alpha.claim_next_task()["lease"], "release")
    alpha.work(alpha.start_work(target="WEB-1")["claim"], "release")
    beta.claim_task(task_id=task)
    assert list(verify.faults()) == []
    DAMAGE[fault](clock.now)
    assert fault in " ".join(verify.faults())
