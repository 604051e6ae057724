"""People, keys, tests and connections, with awkward names, made through the API."""

from datetime import timedelta

from django.utils import timezone

from intake.models import GitHubConnection
from tests.github.traces import leave_traces_of_a_sync
from tests.pages.busy_day import AWKWARD_TITLES, DESCRIPTION, attempt, fail_together
from tests.support.factories import make_api
from workspaces import membership
from workspaces.webhooks.models import Delivery

EMPTY_PAGES = {
    **{name: f"/{name}" for name in ("agents", "cases", "triage", "settings")},
    **{name: f"/settings/{name}" for name in ("members", "keys", "github", "webhooks", "logs")},
    **{name: f"/projects/WEB/{name}" for name in ("features", "test-next", "upload")},
    "github-project": "/settings/github/WEB",
}
FORMS = {
    "password": "/settings/password",
    "new-key": "/settings/keys/new",
    "new-webhook": "/settings/webhooks/new",
    "new-case": "/cases/new",
    "new-feature": "/projects/WEB/features/new",
    "upload-report": "/projects/WEB/upload?kind=report",
    "assign": "/cases/WEB-T1/assign",
    "record": "/cases/WEB-T1/record",
}


def fill(boss, agent, prefix="A"):
    """Adds rows to every list, and returns the address of each page. A second call adds more."""
    boss.create_project(key=f"{prefix}X", name=AWKWARD_TITLES[0])
    make_api(
        name=f"{prefix}代理" + "W" * 60, member__user__username=f"{prefix}-Ярослава" + "w" * 99
    )
    membership.invite(boss.agent.workspace, "qa", boss.agent.member)
    if not (hooks := boss.list_webhooks()["items"]):
        hooks = [boss.create_webhook(url="https://hooks.example.com/in", description="Alerts")]
    boss.create_webhook(
        url=f"https://{'w' * 60}.example.com/{prefix}", format="slack", enabled=False
    )
    _tests(boss, agent, prefix)
    group = fail_together(boss, error=f"{prefix} refused the connection").partition(":")[2]
    _work(boss, agent, prefix)
    leave_traces_of_a_sync(boss, "WEB")
    GitHubConnection.objects.get().deliveries.create(
        delivery_id=prefix * 36,
        event="issues",
        action="opened",
        outcome="applied",
        summary="Made it",
    )
    later = timezone.now() + timedelta(days=9)
    Delivery.objects.update(attempts=2, error="HTTP 503", next_attempt_at=later)
    return EMPTY_PAGES | {
        "agent": f"/agents/{agent.agent}",
        "key": f"/settings/keys/{agent.agent.keys.get().pk}",
        "webhook": f"/settings/webhooks/{hooks[0]['id']}",
        "case": "/cases/WEB-T1",
        "failure": "/triage/WEB-T1",
        "group": f"/triage/{group}",
    }


def _tests(boss, agent, prefix):
    boss.create_feature(project="WEB", name=f"{prefix} Search", description=AWKWARD_TITLES[2])
    for title, priority in zip(AWKWARD_TITLES, ["critical", "high", "low", None], strict=True):
        fields = {"title": title, "priority": priority, "feature": prefix + title[:150]}
        ref = boss.create_case(project="WEB", steps=DESCRIPTION, automation="hybrid", **fields)[
            "ref"
        ]
        boss.record_test_result(ref=ref, status="failed", message=title, trace=DESCRIPTION)
        boss.assign_case(ref=ref, assignee="any_agent")
        boss.update_case(ref=ref, needs_reverify=True)
    bug = boss.create_issue(project="WEB", title="Known", feature=f"{prefix} Search")["ref"]
    boss.triage_failure(ref="WEB-T1", bug=bug, failure_kind="product_bug", note="Seen before")
    for status in ("passed", "skipped", "passed", "failed"):
        failure = {"message": f"{prefix} broke", "trace": DESCRIPTION} if status == "failed" else {}
        where = {
            "commit": "9f2c" * 10,
            "branch": "main",
            "links": ["https://example.com/" + "a" * 99],
        }
        boss.record_test_result(ref="WEB-T1", status=status, **failure, **where)
    boss.assign_case(ref="WEB-T1", assignee=f"agent:{agent.agent}", due_at="2031-01-01T00:00:00Z")
    agent.claim_task(task_id=f"failure_triage:{ref}", client="codex")


def _work(boss, agent, prefix):
    attempt(agent, boss.pool_issue(title=AWKWARD_TITLES[0]), "complete", note=AWKWARD_TITLES[2])
    attempt(agent, boss.pool_issue(title=AWKWARD_TITLES[1]), "release", failed=True)
    agent.work(agent.start_work(target=f"{prefix}X")["claim"], "merged", commit="abc")
    agent.start_work(target=boss.create_issue(project="WEB", title="Claimed")["ref"])
