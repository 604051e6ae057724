"""Proof that the checker can fail: one rule at a time is taken out of the server."""

from contextlib import closing
from urllib.parse import urlsplit

import pytest
from django.db.models import F

from holds.costs import budgets, recording
from holds.costs.models import Spending
from inbox.api import changes
from leases import granting, late_calls, picking, transitions
from leases.models import Lease
from tests.chaos.agents import SESSION, SHORTEST_TTL, quoted
from tests.chaos.checks import violations
from tests.chaos.history import History, Journal
from tests.chaos.run import Crowd, Plan
from tests.support.factories import make_api
from tracker import comments
from tracker.obstacles import Obstacles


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


def ignore_blockers(patch):
    patch.setattr(Obstacles, "blockers", lambda *arguments: [])


def store_comments_twice(patch):
    def add_twice(*arguments, add=comments.add, **options):
        add(*arguments, **options)
        return add(*arguments, **options)

    patch.setattr(comments, "add", add_twice)


def forget_comments(patch):
    def add_and_forget(*arguments, add=comments.add, **options):
        comment = add(*arguments, **options)
        type(comment).objects.filter(pk=comment.pk).update(text="")
        return comment

    patch.setattr(comments, "add", add_and_forget)


def book_every_report(patch):
    def book_whole(actor, attempt, report, record=recording.record):
        Spending.objects.update(output_tokens=F("output_tokens") + report.output_tokens)
        return record(actor, attempt, report)

    patch.setattr(recording, "record", book_whole)


def forget_later_reports(patch):
    def first_only(actor, attempt, report, record=recording.record):
        return record(actor, attempt, recording.Report() if Spending.objects.exists() else report)

    patch.setattr(recording, "record", first_only)


def grant_whatever_is_spent(patch):
    patch.setattr(budgets, "spent_for", lambda *arguments: budgets.Spent())


def tempt_each_rule(crowd):
    """The same few calls every time, so that no broken rule depends on luck to show."""
    first, second = crowd.agents
    crowd.begin()
    crowd.use_todays_features(crowd.first)
    first.file_issue()
    first.comment()
    first.follow_feed()
    first.push_commit()
    first.push_commit()
    task = {"task_id": "bug:WEB-1", "ttl_seconds": 600, **SESSION}
    claim = first.call("start_work", target="WEB-1", **SESSION).reply["claim"]
    lease = second.call("claim_task", **task).reply.get("lease")
    first.report(claim, "release")
    lease = lease or second.call("claim_task", **task).reply["lease"]
    second.set_budget("agent", 20)
    second.spend("report_usage", quoted(lease), [10, 20, 10])
    second.update(lease, "release")
    second.update(lease, "heartbeat")
    first.file_issue(blocker="WEB-1")
    for agent, task_id in ((second, "bug:WEB-1"), (first, "bug:WEB-2")):
        if lease := agent.call("claim_task", **task | {"task_id": task_id}).reply.get("lease"):
            agent.update(lease, "release")


@pytest.mark.only_on("sqlite")
@pytest.mark.slow
@pytest.mark.parametrize(
    ("sabotage", "broken"),
    [
        (None, []),
        (lease_despite_a_claim, ["two_holders"]),
        (write_to_any_lease, ["stale_write"]),
        (forget_notes, ["lost_write"]),
        (hand_out_cursors_past_the_page, ["skipped_change"]),
        (never_offer_a_task_twice, ["stranded_task"]),
        (ignore_blockers, ["grant_before_review"]),
        (store_comments_twice, ["miscounted_comment"]),
        (forget_comments, ["miscounted_comment"]),
        (book_every_report, ["miscounted_usage"]),
        (forget_later_reports, ["miscounted_usage"]),
        (grant_whatever_is_spent, ["grant_over_budget"]),
    ],
)
def test_the_checker_names_the_rule(live_url, monkeypatch, tmp_path, sabotage, broken):
    plan = Plan(agents=2, ttl_seconds=SHORTEST_TTL)
    keys = {name: make_api("manage", name=name, member__role="owner").key for name in plan.names}
    if sabotage:
        sabotage(monkeypatch)
    with (
        closing(Journal(tmp_path)) as journal,
        closing(Crowd(plan, keys, [urlsplit(live_url).port], journal)) as crowd,
    ):
        tempt_each_rule(crowd)
        crowd.settle()
    assert list(violations(History(tmp_path)))[:1] == broken
