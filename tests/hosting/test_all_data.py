"""`dibs verify`, retention and /metrics, on a workspace with a row in every table."""

from decimal import Decimal

import pytest
from django.db.models import F

from claims.sweep import sweep
from holds.costs.models import Overrun, Usage
from holds.footprints.models import ChangedPath, Footprint, Overlap
from holds.models import Message
from holds.output.models import Chunk
from hosting import metrics, retention, verify
from intake.models import GitHubConnection, GitHubDelivery, GitHubSync, GitHubWrite, PullLink
from runners.models import Runner
from tests.admin.test_every_model import MODELS, fill
from tests.footprints.samples import edit, footprint
from tests.fuzz.stored import undone
from tests.intake.hook import Hook
from tests.support.beat import run_upkeep
from tests.support.factories import make_api
from tracker.models import Comment, Issue, LandingAlert, Project
from workspaces.models import LogEntry, Workspace

pytestmark = [pytest.mark.on_both, pytest.mark.slow]

PRUNED = {
    *("Chunk", "Footprint", "ChangedPath", "Reservation", "Overlap", "Message", "Runner"),
    *("Change", "Delivery", "GitHubDelivery", "GitHubPerson", "Progress"),
}


@pytest.fixture
def full(clock, boss, alpha, beta):
    fill(boss, "AA")
    for number, api in enumerate((alpha, beta), 1):
        api.claim_task(task_id=boss.pool_issue())
        api.report_footprint(footprint=footprint(edit("cart.py", 1, f"aaa{number}")))
    alpha.report_usage(task_id="bug:WEB-1", generation=1, cost_usd=0.5, output_tokens=7)
    alpha.append_log(task_id="bug:WEB-1", generation=1, offset=0, text="é🎉\n")
    alpha.add_comment(target="WEB-1", text="Which currency?", question=True)
    boss.update_issue(ref="WEB-2", title="Renamed", priority="high")
    boss.update(boss.claim_task(task_id=boss.pool_issue())["lease"], "complete", commit="abc")
    boss.review_issue(ref="WEB-3", verdict="approve")
    boss.claim_task(task_id="merge:WEB-3")
    boss.confirm_merge(ref="merge:WEB-3", generation=1, commit="def")
    boss.create_issue(project="WEB", title="Built by hand", status="in_review")


def test_verify_names_each_kind_of_damage(full):
    web, issue = Project.objects.get(key="WEB"), Issue.objects.get(ref="WEB-1")
    stranger = make_api(member__workspace__slug="other").agent
    budgets, log = Project.objects.filter(key="AA"), LogEntry.objects.filter(target="WEB-3")
    damage = {
        "spending and no usage": Usage.objects.all().delete,
        "its mark that a budget": lambda: Workspace.objects.update(over_budget_until=None),
        "is spent, and grants go on": Overrun.objects.all().delete,
        "grants are stopped": lambda: budgets.update(daily_budget_usd=Decimal(9)),
        "its length is wrong": lambda: Chunk.objects.update(stop=F("stop") + 1),
        "lack an approval of its work": log.filter(action="issue.approved").delete,
        "lack its landing": log.filter(action="issue.landed").delete,
        "names no merged commit": lambda: Issue.objects.update(merged_commit=""),
        "count of files": ChangedPath.objects.all().delete,
        "paths are wrongly watched": lambda: ChangedPath.objects.update(watched_in=None),
        "its paths are wrongly": lambda: Footprint.objects.update(is_watched=False),
        "lacks its overlap": Overlap.objects.filter(footprint__lt=F("other")).delete,
        "a token and no sync": GitHubSync.objects.all().delete,
        "a sync and no token": lambda: GitHubConnection.objects.update(sealed_token=""),
        "UTC: its issue is in another project": lambda: Comment.objects.update(project=web),
        "refused: its issue is in another": lambda: LandingAlert.objects.update(issue=issue),
        "its agent is in another workspace": lambda: Runner.objects.update(agent=stranger),
        "for WEB-1: its issue is in another": lambda: PullLink.objects.update(issue=issue),
        "Writes for WEB-1: its issue": lambda: GitHubWrite.objects.update(issue=issue),
        "last edit of its title": lambda: Issue.objects.update(title="Unlogged"),
    }
    assert list(verify.faults()) == []
    for fault, do_damage in damage.items():
        with undone():
            do_damage()
            assert fault in " ".join(verify.faults())


def test_in_a_year_these_tables_empty_and_no_other_loses_a_row(full, clock):
    def counts():
        return {model.__name__: model.objects.count() for model in MODELS}

    clock.advance(days=4)
    run_upkeep()
    sweep()
    before = counts()
    clock.advance(days=365)
    retention.prune(clock.now)
    after = counts()
    assert {name: after[name] for name in after if after[name] != before[name]} == dict.fromkeys(
        PRUNED, 0
    )
    assert list(verify.faults()) == []


@pytest.mark.parametrize(("days", "kept"), [(0, 3), (90, 3), (30, 2)])
def test_only_retention_removes_githubs_deliveries(clock, boss, settings, days, kept):
    settings.DIBS_KEEP_DELIVERIES_DAYS = days
    hook = Hook(boss)
    deploy = {"deployment": {"id": 1, "sha": "abc", "environment": "live"}}
    deploy |= {"deployment_status": {"state": "success"}}
    hook.send("ping")
    hook.send("deployment_status", **deploy)
    clock.advance(days=31)
    hook.send("ping")
    retention.prune(clock.now)
    assert GitHubDelivery.objects.count() == kept
    assert hook.send("deployment_status", **deploy)["outcome"] == "ignored"


def test_a_delivery_is_known_for_as_long_as_github_can_repeat_it(clock, boss, settings):
    settings.DIBS_KEEP_DELIVERIES_DAYS = 1
    hook = Hook(boss)
    hook.send("ping", "first")
    clock.advance(days=7)
    retention.prune(clock.now)
    assert hook.send("ping", "first")["duplicate"]


def test_metrics_count_each_kind_of_data_in_its_own_workspace(full, clock):
    make_api(member__workspace__slug="other")
    Runner.objects.update(stuck=True)
    GitHubSync.objects.update(problem="The token is revoked.", needs_a_person=True)
    GitHubWrite.objects.update(refused={"comment": {}}, is_settled=False)

    def gauges(workspace):
        samples = (each for family in metrics.Work().collect() for each in family.samples)
        ours = (each for each in samples if each.labels.get("workspace") == workspace)
        return {each.name.removeprefix("dibs_"): each.value for each in ours}

    expected = {
        **dict.fromkeys(["issues_to_review", "issues_to_land", "issues_landed_today"], 1),
        **dict.fromkeys(["landing_alerts", "questions_open", "overlaps_same_lines"], 1),
        **dict.fromkeys(["runners_alive", "runners_stuck", "budgets_spent"], 1),
        **dict.fromkeys(["github_syncs_failing", "github_syncs_stuck"], 1),
        **dict.fromkeys(["github_writes_refused", "github_pulls_open"], 1),
        "messages_unheard": Message.objects.filter(hold__ended_at=None).count(),
        "log_characters_live": len("<b>Shop</b>é🎉\n"),
        "footprints_watched": 4,
        "spent_today_dollars": 2.5,
        "spent_today_tokens": 7,
    }
    ours = gauges("default")
    assert {name: ours[name] for name in expected} == expected and all(expected.values())
    assert set(gauges("other").values()) == {0}
    clock.advance(days=1)
    of_today = ("spent_today_dollars", "budgets_spent", "issues_landed_today", "runners_alive")
    assert [gauges("default")[name] for name in of_today] == [0] * 4
