import re

import pytest
from django.apps import apps
from django.contrib import admin
from django.db import connection
from django.test.utils import CaptureQueriesContext

from claims.models import Claim
from claims.sweep import sweep
from inbox.digest import history
from intake.models import GitHubConnection
from leases.models import Lease
from operations.admin import reading
from operations.models import Receipt
from tests.footprints.samples import edit, footprint
from tests.github.traces import leave_traces_of_a_sync
from tests.intake.hook import Hook
from tests.support.factories import make_api
from tracker.models import Issue
from workspaces import membership
from workspaces.models import Invitation, Key
from workspaces.webhooks.models import Webhook

LIBRARIES = ("django.", "axes.")
MODELS = [model for model in apps.get_models() if not model.__module__.startswith(LIBRARIES)]
EDITABLE = {
    *("User", "Workspace", "Member", "Agent"),
    *("Project", "Issue", "Case", "Assignment", "Feature", "Initiative"),
}


def fill(boss, key):
    """At least one more row in every table."""
    agent = make_api()
    boss.create_webhook(url="https://hooks.invalid/private-path")
    boss.create_project(key=key, name="<b>Shop</b>", lead="ana")
    boss.create_initiative(name=key, projects=[key])
    agent.claim_task(task_id=boss.pool_issue(key, labels=["ui"], feature="Cart"))
    agent.report_usage(task_id=f"bug:{key}-1", generation=1, cost_usd=2)
    agent.append_log(task_id=f"bug:{key}-1", generation=1, offset=0, text="<b>Shop</b>")
    agent.report_footprint(footprint=footprint(edit(f"{key}/<b>Shop</b>", 1)))
    rival = make_api()
    rival.start_work(target=boss.create_issue(project=key, title="Rival")["ref"])
    rival.reserve_paths(paths=[key])
    boss.pool_issue(key, blocked_by=[f"{key}-1"], assignee="user:ana")
    boss.add_comment(target=f"{key}-1", text="<b>Shop</b>")
    boss.update_project(project=key, agent_review=True)
    handed_in = boss.create_issue(project=key, title="Built")["ref"]
    agent.update_issue(ref=handed_in, status="in_review")
    boss.review_issue(ref=handed_in, verdict="approve", commit="1" * 40)
    landing = agent.claim_task(task_id=f"merge:{handed_in}")["lease"]
    agent.report_landing(task_id=landing["task_id"], generation=1, problem="push_refused")
    boss.create_case(project=key, title="Pays")
    boss.assign_case(ref=f"{key}-T1", assignee=f"agent:{agent.agent}")
    boss.record_test_result(ref=f"{key}-T1", status="failed", message="Boom")
    boss.record_commit(project=key, sha="abc")
    boss.record_deploy(project=key, sha="abc", environment="live")
    agent.whats_changed_since(
        project=key, cursor=agent.whats_changed_since(project=key)["next_cursor"]
    )
    agent.work(agent.start_work(target=key, request_id="r")["claim"], "update", note="Going well")
    boss.import_issues(project=key, file=b"Title,Comment\nImported,<b>Shop\n", progress="first")
    boss.import_cases(project=key, file=b"Title\nImported\n")
    boss.upload_report(project=key, file=b"<testsuite/>")
    agent.report_runner(runner_id=key, machine="box", client="claude", state="waiting")
    Hook(boss, key).send("ping")
    leave_traces_of_a_sync(boss, key)
    membership.invite(boss.agent.workspace, "qa", boss.agent.member)
    boss.update_project(project=key, daily_budget_usd=1)
    sweep()
    history.sample()


def pages_of(operator, model):
    listing = operator.url(model, "changelist")
    rows = [operator.url(row, "change") for row in model.objects.order_by("-pk")[:1]]
    return [listing, f"{listing}?q=a", *rows]


def test_every_model_has_an_admin():
    assert [model for model in MODELS if not admin.site.is_registered(model)] == []


@pytest.mark.slow
def test_every_model_can_be_listed_searched_and_read_without_its_secrets(operator, boss):
    fill(boss, "AA")
    secrets = [
        *Key.objects.values_list("digest", flat=True),
        Invitation.objects.get().digest,
        *GitHubConnection.objects.values_list("secret", "sealed_token", "token_digest").get(),
        *Webhook.objects.values_list("secret", "url").get(),
        *Claim.objects.values_list("resume_token", flat=True),
    ]
    assert Claim.objects.get(target="AA").resume_token in Receipt.objects.get().reply
    for model in MODELS:
        page = admin.site.get_model_admin(model)
        assert page.search_fields and page.list_filter and model.objects.exists(), model
        for url in pages_of(operator, model):
            response = operator.get(url)
            assert response.status_code == 200, url
            assert not [secret for secret in secrets if secret in response.text], url
            assert "<b>Shop" not in response.text, url
            # What the content security policy would block.
            assert not re.search(r"<script(?![^>]*src=)|<style| style=| on\w+=", response.text), url


def test_a_lease_keeps_its_runners_token_secret(operator, boss, alpha):
    alpha.claim_task(task_id=boss.pool_issue())
    Lease.objects.update(runner_token="only-the-runner-knows")
    assert "only-the-runner" not in operator.get(operator.url(Lease.objects.get(), "change")).text
    guess = f"{operator.url(Lease, 'changelist')}?runner_token__startswith=o"
    assert operator.get(guess).status_code == 400


def test_secrets_are_closed_to_filters(operator, boss):
    url = operator.url(Key, "changelist")
    assert operator.get(f"{url}?scope=manage").status_code == 200
    assert operator.get(f"{url}?digest__startswith=a").status_code == 400


@pytest.mark.slow
def test_the_rest_is_read_only(operator, boss):
    fill(boss, "AA")
    for model in (model for model in MODELS if model.__name__ not in EDITABLE):
        row = model.objects.first()
        urls = operator.url(model, "add"), operator.url(row, "change"), operator.url(row, "delete")
        assert [operator.post(url, {"post": "yes"}).status_code for url in urls] == [403] * 3, model
        assert "delete_selected" not in operator.get(operator.url(model, "changelist")).text


@pytest.mark.slow
def test_no_list_counts_a_whole_table_or_asks_more_for_more_rows(operator, boss):
    def queries(model):
        with CaptureQueriesContext(connection) as captured:
            operator.get(operator.url(model, "changelist"))
        sent = [query["sql"] for query in captured]
        assert all("LIMIT" in sql for sql in sent if "COUNT(" in sql or "DISTINCT" in sql), model
        return len(sent)

    fill(boss, "AA")
    few = {model: queries(model) for model in MODELS}
    fill(boss, "BB")
    assert {model: queries(model) for model in MODELS} == few


@pytest.mark.parametrize(("issues", "told"), [(2, False), (4, True)])
def test_a_list_says_when_it_stopped_counting(operator, boss, monkeypatch, issues, told):
    monkeypatch.setattr(reading, "MOST_ROWS_COUNTED", 3)
    for _ in range(issues):
        boss.pool_issue()
    assert ("Counting stops" in operator.get(operator.url(Issue, "changelist")).text) is told
