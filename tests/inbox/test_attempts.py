"""However long a task's history, its handoff stays small."""

import json
from datetime import timedelta

import pytest

from holds.models import Update
from inbox.models import Task
from leases.models import Lease


@pytest.mark.parametrize("take", ["claim_task", "start_work"])
def test_many_long_notes_give_a_short_handoff(clock, boss, alpha, beta, take):
    task_id = boss.pool_issue()
    alpha.update(alpha.claim_task(task_id=task_id)["lease"], "release", question="Euros?")
    boss.requeue_task(task_id=task_id, answer="Yes")
    first = Lease.objects.values().get()
    Lease.objects.bulk_create(
        Lease(
            **first
            | {"id": None, "generation": n, "question": "", "answer": ""}
            | {"started_at": clock.now + timedelta(seconds=n), "note": f"{n} " + "x" * 9_000}
        )
        for n in range(2, 401)
    )
    Task.objects.update(generation=400)
    clock.advance(hours=1)
    if take == "claim_task":
        attempts = beta.claim_task(task_id=task_id)["task"]["attempts"]
    else:
        attempts = beta.start_work(target="WEB-1")["attempts"]
    generations = [attempt["generation"] for attempt in attempts]
    assert generations[-100:] == list(range(301, 401)) and len(generations) <= 120
    assert (attempts[0]["answer"], attempts[-1]["note"]) == ("Yes", "400 " + "x" * 9_000)
    assert attempts[-100]["note"].startswith("301 x")
    assert len(json.dumps(attempts)) < 200_000


def test_a_claims_newest_notes_are_handed_on(clock, boss, alpha, beta):
    claim = alpha.start_work(target="WEB")["claim"]
    Update.objects.bulk_create(
        Update(hold_id=claim["claim_id"], at=clock.now, action="update", note="x" * 9_000)
        for _ in range(200)
    )
    alpha.work(claim, "release", note="The last word")
    [attempt] = beta.start_work(target="WEB")["attempts"]
    assert attempt["note"].endswith("The last word") and len(attempt["note"]) <= 65_536
