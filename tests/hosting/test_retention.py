import pytest

from hosting import retention, verify
from intake.models import GitHubConnection, GitHubDelivery
from operations import bulk
from tests.support.beat import run_upkeep
from tracker.models import Change, Project, Result


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    for module in (retention, bulk):
        monkeypatch.setattr(module, "DELETE_BATCH", 3)


def record(api, status, times=1, **more):
    for _ in range(times):
        api.record_test_result(ref="WEB-T1", status=status, **more)


def test_old_results_go_but_for_each_cases_last_ten(clock, alpha):
    alpha.create_case(project="WEB", title="Checkout")
    for status in ["passed"] * 8 + ["failed", "passed", "failed"] + ["passed"] * 7:
        record(alpha, status)
    ids = list(Result.objects.order_by("pk").values_list("pk", flat=True))
    clock.advance(days=180)
    retention.prune(clock.now)
    assert Result.objects.count() == 18
    advice = alpha.what_should_i_test_next(project="WEB")["items"]
    assert [item["kind"] for item in advice] == ["flaky"]
    clock.advance(seconds=1)
    retention.prune(clock.now)
    assert sorted(Result.objects.values_list("pk", flat=True)) == ids[-10:]
    assert alpha.what_should_i_test_next(project="WEB")["items"] == advice


def test_what_the_inbox_depends_on_stays_however_short_the_retention(clock, alpha, settings):
    settings.DIBS_KEEP_RESULTS_DAYS = 1
    alpha.create_case(project="WEB", title="Checkout")
    alpha.pool_issue()
    record(alpha, "failed", message="Linked", trace="at line 3")
    alpha.triage_failure(ref="WEB-T1", bug="WEB-1")
    record(alpha, "failed", message="Judged long ago")
    alpha.triage_failure(ref="WEB-T1", failure_kind="flaky")
    record(alpha, "failed", message="Judged lately")
    clock.advance(days=20)
    alpha.triage_failure(ref="WEB-T1", failure_kind="environment")
    record(alpha, "failed", times=2, message="Untriaged")
    record(alpha, "passed", times=10)
    clock.advance(days=6)
    inbox = alpha.list_agent_inbox()["tasks"]
    retention.prune(clock.now)
    kept = Result.objects.filter(status="failed").values_list("message", flat=True)
    assert sorted(kept) == ["Judged lately", "Linked", "Untriaged", "Untriaged"]
    assert alpha.list_agent_inbox()["tasks"] == inbox
    assert list(verify.faults()) == []


def test_a_tasks_last_failure_stays_until_upkeep_has_seen_it_age_out(clock, alpha):
    alpha.create_case(project="WEB", title="Checkout")
    record(alpha, "failed", message="Boom")
    record(alpha, "passed", times=10)
    clock.advance(days=200)
    retention.prune(clock.now)
    assert Result.objects.count() == 11
    run_upkeep()
    retention.prune(clock.now)
    assert Result.objects.count() == 10


def test_changes_go_from_the_start_and_their_cursors_expire(clock, alpha):
    start = alpha.whats_changed_since(project="WEB")["next_cursor"]
    for number in range(9):
        alpha.record_commit(project="WEB", sha=f"abc000{number}")
    clock.advance(days=91)
    # Another machine's clock may date a change after the ones that follow it.
    Change.objects.filter(number=8).update(at=clock.now)
    retention.prune(clock.now)
    assert sorted(Change.objects.values_list("number", flat=True)) == [8, 9]
    problem = alpha.refused("cursor_expired").whats_changed_since(project="WEB", cursor=start)
    rest = alpha.whats_changed_since(project="WEB", cursor=problem["oldest_cursor"])
    assert [change["ref"] for change in rest["changes"]] == ["abc0007", "abc0008"]


def test_github_deliveries_go_unless_they_keep_a_merge_from_counting_twice(clock, boss):
    connection = GitHubConnection.objects.create(project=Project.objects.get(), url_token="t")
    for number in range(7):
        connection.deliveries.create(delivery_id=f"old{number}")
    connection.deliveries.create(delivery_id="merge", subject="merge 1")
    clock.advance(days=31)
    connection.deliveries.create(delivery_id="new")
    retention.prune(clock.now)
    assert sorted(GitHubDelivery.objects.values_list("delivery_id", flat=True)) == ["merge", "new"]


def test_zero_days_keeps_for_ever(clock, alpha, settings):
    settings.DIBS_KEEP_RESULTS_DAYS = settings.DIBS_KEEP_CHANGES_DAYS = 0
    alpha.create_case(project="WEB", title="Checkout")
    record(alpha, "failed", times=12)
    clock.advance(days=5000)
    retention.prune(clock.now)
    assert (Result.objects.count(), Change.objects.count()) == (12, 12)
