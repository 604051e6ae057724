"""What is announced, and how it reads."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from standardwebhooks import Webhook, WebhookVerificationError

from claims.sweep import sweep
from intake.models import GitHubConnection
from operations.fields import stamp
from runners.tasks import tell_of_gone
from tests.support.beat import run_upkeep
from tests.support.receiver import send_due
from workspaces.webhooks.events import EVENTS


def test_every_event_is_sent_in_order(clock, boss, alpha, receiver, hook):
    task, expected = boss.pool_issue(), []

    def lease(*events):
        expected.extend(["lease.granted", *events])
        return alpha.claim_task(task_id=task)["lease"]

    def start(*events):
        expected.extend(["claim.started", *events])
        return alpha.start_work(target="WEB")

    alpha.update(lease("lease.released", "task.question"), "release", question="Which?")
    boss.requeue_task(task_id=task, answer="That one")
    for _ in range(3):
        lease("lease.expired")
        clock.advance(minutes=15)
    expected.append("task.cooling")
    boss.requeue_task(task_id=task)
    boss.update_settings(max_expiries=1)
    alpha.update(lease("lease.expired", "task.parked"), "heartbeat")
    clock.advance(hours=1)
    run_upkeep()
    boss.requeue_task(task_id=task)
    boss.revoke_lease(task_id=task, generation=lease("lease.withdrawn")["generation"])
    clock.advance(hours=1)
    alpha.update(lease("lease.completed", "issue.in_review"), "complete")
    boss.update_issue(ref="WEB-1", status="done")

    alpha.work(start("claim.merged")["claim"], "merged", commit="abc")
    alpha.work(start("claim.stopped")["claim"], "release")
    started = start("claim.recovery_required", "claim.resumed", "claim.taken_over")
    alpha.work(started["claim"], "failure")
    alpha.session("s2").start_work(target="WEB", resume_token=started["resume_token"])
    clock.advance(hours=1)
    boss.start_work(target="WEB", take_over=True)
    clock.advance(hours=48)
    sweep()
    expected += ["claim.started", "claim.abandoned"]
    alpha.work(start("claim.closed")["claim"], "complete")

    boss.create_project(key="API", name="API")
    boss.pool_issue("API")
    alpha.report_runner(runner_id="r", machine="box", client="claude", state="waiting", stuck=True)
    for _ in range(2):
        clock.advance(minutes=1)
        tell_of_gone()
    expected += ["runner.stuck", "runner.gone"]
    boss.update_settings(daily_budget_usd=0)
    expected.append("budget.exceeded")

    origin = "API-1"
    for _ in range(4):
        origin = alpha.create_issue(project="API", title="More", discovered_from=origin)["ref"]
    expected.append("issue.chain_stopped")

    boss.update_settings(daily_budget_usd=None)
    for question in (False, True):
        alpha.add_comment(target="API", text="Why", question=question)
    expected += ["comment.added", "comment.question"]

    def hand_in(*events):
        lease = alpha.claim_task(task_id="bug:API-1")["lease"]
        alpha.update(lease, "complete", commit=f"{lease['generation']:040}")
        expected.extend(["lease.granted", "lease.completed", "issue.in_review", *events])

    def merge_lease(*events):
        boss.review_issue(ref="API-1", verdict="approve")
        expected.extend(["lease.granted", *events])
        return {"generation": alpha.claim_task(task_id="merge:API-1")["lease"]["generation"]}

    hand_in("issue.changes_requested")
    boss.review_issue(ref="API-1", verdict="request_changes", note="Add a test")
    hand_in("issue.approved")
    quoted = merge_lease("lease.released", "landing.stuck")
    alpha.report_landing(task_id="merge:API-1", problem="push_refused", **quoted)
    quoted = merge_lease("lease.completed", "issue.landing_failed")
    alpha.report_landing(task_id="merge:API-1", problem="conflict", **quoted)
    hand_in("issue.approved")
    boss.pool_issue("API", blocked_by=["API-1"])
    quoted = merge_lease("lease.completed", "issue.ready", "issue.landed")
    alpha.confirm_merge(ref="API-1", commit="b" * 40, **quoted)
    boss.update_issue(ref="API-2", status="cancelled")
    boss.confirm_merge(ref="API-2", commit="c" * 40)
    expected.append("issue.landed_late")

    boss.connect_github(project="API", repository="a/b", token="t", api_url="https://api.invalid")
    GitHubConnection.objects.update(sealed_token="unreadable, so nobody is called")
    boss.sync_github(project="API")
    expected.append("github.stuck")

    send_due()
    assert [event["type"] for event in receiver.events()] == expected
    assert set(expected) == set(EVENTS)


def test_a_delivery_is_signed_and_says_what_happened(settings, clock, boss, alpha, receiver):
    settings.DIBS_PUBLIC_URL = "https://dibs.invalid"
    hook = boss.create_webhook(url=f"{receiver.url}/in?team=wëb", events=["issue.in_review"])
    boss.pool_issue(title="Größe")
    alpha.update(alpha.claim_next_task()["lease"], "complete")
    send_due()
    [request] = receiver.received
    assert request.path == "/in?team=w%C3%ABb"
    assert Webhook(hook["secret"]).verify(request.body, request.headers) == {
        "type": "issue.in_review",
        "timestamp": stamp(clock.now),
        "data": {
            "workspace": "default",
            "target": "WEB-1",
            "actor": "agent:alpha",
            "url": "https://dibs.invalid/issues/WEB-1",
            "title": "Größe",
            "old": "open",
            "new": "in_review",
        },
    }

    secret = boss.update_webhook(webhook_id=hook["id"], rotate_secret=True)["secret"]
    boss.ping_webhook(webhook_id=hook["id"])
    send_due()
    ping = receiver.received[-1]
    assert Webhook(secret).verify(ping.body, ping.headers)["type"] == "ping"
    with pytest.raises(WebhookVerificationError):
        Webhook(hook["secret"]).verify(ping.body, ping.headers)


def test_slack_gets_users_text_as_plain_text(boss, alpha, receiver):
    boss.create_webhook(url=receiver.url, format="slack")
    boss.pool_issue(title="<!channel> & *all*")
    alpha.update(alpha.claim_next_task()["lease"], "release", question="Is a < b?")
    send_due()
    [message] = receiver.events()
    assert message["text"].splitlines() == [
        "bug:WEB-1 has a question (alpha)",
        "&lt;!channel&gt; &amp; *all*",
        "Is a &lt; b?",
    ]
    assert (message["mrkdwn"], message["unfurl_links"]) == (False, False)


def test_a_refused_or_repeated_call_announces_nothing(boss, alpha, beta, hook):
    boss.pool_issue()
    beta.claim_next_task()
    claim = alpha.start_work(target="WEB", request_id="one")["claim"]
    alpha.start_work(target="WEB", request_id="one")
    alpha.refused("forbidden").work(claim, "complete")  # its ending is logged, then rolled back
    deliveries = boss.list_deliveries(webhook_id=hook["id"])["items"]
    assert [delivery["event"] for delivery in deliveries] == ["claim.started", "lease.granted"]


@pytest.mark.parametrize("webhooks", [0, 3])
def test_a_grant_pays_at_most_one_query_for_any_number_of_webhooks(boss, alpha, receiver, webhooks):
    boss.pool_issue()
    for _ in range(webhooks):
        boss.create_webhook(url=receiver.url)
    with CaptureQueriesContext(connection) as queries:
        alpha.claim_next_task()
    assert sum("webhooks_delivery" in query["sql"] for query in queries) == bool(webhooks)
    send_due()
    assert len(receiver.received) == webhooks


def test_an_issue_filed_in_review_is_announced(boss, receiver, hook):
    for status in ("open", "in_review", "done"):
        boss.create_issue(project="WEB", title="A fault", status=status)
    send_due()
    sent = [(event["type"], event["data"]["target"]) for event in receiver.events()]
    assert sent == [("issue.in_review", "WEB-2")]
