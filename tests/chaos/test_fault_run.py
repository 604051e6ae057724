"""The fault run's short form, and proof that its checker can fail."""

import shutil
from urllib.parse import urlsplit

import pytest

from inbox.api import changes
from leases import granting, late_calls, picking, transitions
from leases.models import Lease
from tests.chaos.agents import SESSION, SHORTEST_TTL
from tests.chaos.checker import violations
from tests.chaos.cluster import Cluster
from tests.chaos.run import Plan, Run
from tests.conftest import skip_without
from tests.support.factories import make_api


@pytest.mark.parametrize(
    "database",
    [pytest.param(name, marks=pytest.mark.only_on(name)) for name in ("sqlite", "postgresql")],
)
@pytest.mark.slow
def test_every_promise_holds_through_each_kind_of_fault(database, tmp_path):
    if database == "postgresql" and not shutil.which("redis-server"):
        skip_without("Redis")
    with Cluster() as cluster:
        cluster.start(tmp_path, database, web_processes=2)
        plan = Plan(agents=10, operations=400, faults=len(cluster.faults) + 2, ttl_seconds=5)
        run = Run(plan, cluster.serve(plan.names), cluster.ports)
        run.work_under(cluster.faults, cluster.wait_until_whole)
        run.settle()
        cluster.site.run("verify")
    assert violations(run.history) == {}
    assert set(run.mishaps.suffered) == {"dropped reply", "frozen agent"}
    assert any(call.refusal == "held" for call in run.history.calls)


def lease_despite_a_claim(patch):
    patch.setattr(granting, "_pass_claim", lambda *arguments: None)


def write_to_any_lease(patch):
    def change_live(lease, now, **columns):
        Lease.objects.filter(pk=lease.pk).update(**columns)
        vars(lease).update(columns)

    patch.setattr(late_calls, "is_already_done", lambda *arguments: False)
    patch.setattr(transitions, "_change", change_live)


def forget_notes(patch):
    patch.setattr(transitions, "_added", lambda lease, handoff: {})


def hand_out_cursors_past_the_page(patch):
    position = changes._position
    patch.setattr(changes, "_position", lambda *given: min(position(*given) + 1, given[-1]))


def never_offer_a_task_twice(patch):
    def best_if_new(*arguments, lock_best=picking.lock_best, **options):
        task = lock_best(*arguments, **options)
        return None if task and task.generation else task

    patch.setattr(picking, "lock_best", best_if_new)


def tempt_each_rule(run):
    """The same few calls every time, so that no broken rule depends on luck to show."""
    first, second = run.agents
    run.call("create_project", key="WEB", name="Web")
    first.file_issue()
    first.follow_feed()
    first.push_commit()
    first.push_commit()
    task = {"task_id": "bug:WEB-1", "ttl_seconds": SHORTEST_TTL, **SESSION}
    claim = first.call("start_work", target="WEB-1", **SESSION).reply["claim"]
    lease = second.call("claim_task", **task).reply.get("lease")
    first.report(claim, "release")
    lease = lease or second.call("claim_task", **task).reply["lease"]
    second.update(lease, "release")
    second.update(lease, "heartbeat")


@pytest.mark.only_on("sqlite")
@pytest.mark.parametrize(
    ("sabotage", "broken"),
    [
        (None, []),
        (lease_despite_a_claim, ["two_holders"]),
        (write_to_any_lease, ["stale_write"]),
        (forget_notes, ["lost_write"]),
        (hand_out_cursors_past_the_page, ["skipped_change"]),
        (never_offer_a_task_twice, ["stranded_task"]),
    ],
)
def test_the_checker_fails_when_a_rule_is_taken_out(live_url, monkeypatch, sabotage, broken):
    plan = Plan(agents=2, ttl_seconds=SHORTEST_TTL)
    keys = {name: make_api("manage", name=name, member__role="owner").key for name in plan.names}
    if sabotage:
        sabotage(monkeypatch)
    run = Run(plan, keys, [urlsplit(live_url).port])
    tempt_each_rule(run)
    run.settle()
    assert list(violations(run.history))[:1] == broken
