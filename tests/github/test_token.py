"""The token stays secret and goes to one address; limits and troubles are obeyed and told."""

import gzip
import io
import threading
from functools import partial

import pytest

from hosting.backup import writing as backups
from hosting.logs import redacted
from intake.github.sync import turns
from intake.models import GitHubConnection, GitHubSync
from tests.github.connected import Connected
from tests.github.repository import Repository
from tests.github.stand_in import TOKEN, StandIn
from tests.support import races
from workspaces.models import LogEntry
from workspaces.webhooks import addresses


@pytest.fixture
def elsewhere(github):
    other = StandIn()
    yield other
    other.stop()


def connect(api, **arguments):
    return api.connect_github(project="WEB", repository="acme/shop", **arguments)


@pytest.mark.django_db(transaction=True)
def test_it_is_in_no_reply_log_or_backup(boss, github, caplog):
    replies = [connect(boss, token=TOKEN, api_url=github.url, request_id="once")]
    github.fail("GET /issues", 422, message=f"What is {TOKEN}?")
    replies += [boss.sync_github(project="WEB"), boss.get_github_connection(project="WEB")]
    replies += [connect(boss.refused("invalid"), token=f"token {TOKEN}")]
    assert "What is" in replies[1]["problem"] and replies[2]["has_token"]
    backups.write(backup := io.BytesIO())
    assert TOKEN not in f"{replies} {caplog.text} {gzip.decompress(backup.getvalue())}"
    assert TOKEN not in redacted(f"Sent {TOKEN}")


def test_another_address_needs_the_token_again(boss, web, github, elsewhere):
    assert "token" in connect(boss.refused("invalid"), api_url=elsewhere.url)["errors"]
    assert connect(boss, api_url=f"{github.url}/", pool_label="bots")["has_token"]
    web.sync()
    GitHubConnection.objects.update(api_url=elsewhere.url)
    assert "Give it again" in web.try_sync()["problem"]
    assert elsewhere.authorizations == []
    removed = connect(boss, token=None)
    assert (removed["has_token"], removed["sync"]) == (False, None)
    boss.refused("conflict").sync_github(project="WEB")
    connect(boss.refused("invalid"), write_back=True)


def test_another_server_is_not_asked_for_the_last_ones_id(boss, web, repo, elsewhere):
    web.sync()
    elsewhere.repo.id += 1
    elsewhere.others.append(Repository("staff/payroll", repo.id))
    connect(boss, token=TOKEN, api_url=elsewhere.url)
    web.sync()
    assert boss.get_github_connection(project="WEB")["repository"] == "acme/shop"


def test_projects_that_share_a_token_wait_together(boss, web, github):
    boss.create_project(key="API", name="API")
    other = Connected(boss, github, "API")
    github.fail("GET /issues", 429, retry_after=600)
    web.try_sync()
    asked = len(github.log)
    assert other.try_sync()["wait_until"] and len(github.log) == asked


def test_neither_a_link_nor_a_redirect_leads_it_elsewhere(web, github, repo, elsewhere):
    github.link_host, github.page_size = elsewhere.url, 1
    repo.open(), repo.open()
    assert web.sync() == {"issues_created": 2}
    for location in (f"{elsewhere.url}/repos/acme/shop", "/api/v3/../../other/repos/acme/shop"):
        github.fail("GET ", 301, location=location)
        assert "another address" in web.try_sync()["problem"]
        github.fail("GET /issues", 302, location=location, times=2)
        assert "moved" in web.try_sync()["problem"]
    assert elsewhere.authorizations == []
    assert len(github.authorizations) == len(github.log)


def test_the_address_passes_the_guard(boss, github, settings, monkeypatch):
    by_name = github.url.replace("127.0.0.1", "github.test")
    monkeypatch.setattr(addresses, "resolve", _resolving_to_loopback)
    connect(boss, token=TOKEN, api_url=by_name)
    assert boss.sync_github(project="WEB")["problem"] is None
    settings.DIBS_WEBHOOK_NETWORKS, asked = [], len(github.log)
    assert "DIBS_WEBHOOK_NETWORKS" in boss.sync_github(project="WEB")["problem"]
    assert len(github.log) == asked
    for url in (
        github.url,
        by_name,
        "https://localhost",
        "https://a:b@github.test",
        "https://github.com",
    ):
        assert "api_url" in connect(boss.refused("invalid"), token=TOKEN, api_url=url)["errors"]


def _resolving_to_loopback(host, flags=0):
    if flags and host != "127.0.0.1":
        raise OSError("It is a name.")
    return ["127.0.0.1"]


def test_a_bad_token_needs_a_person_until_it_is_replaced(boss, web, github):
    github.token = "ghp_" + "new" * 12
    for _ in range(2):
        reply = web.try_sync()
    assert reply["needs_a_person"] and "does not accept the token" in reply["problem"]
    assert LogEntry.objects.filter(action="github.stuck").count() == 1
    assert not connect(boss, token=github.token)["sync"]["needs_a_person"]
    web.sync()


def test_a_missing_permission_is_named_and_the_rest_goes_on(web, github, repo):
    repo.say(repo.open(), "Look")
    github.fail("GET /pulls", 403, message="Resource not accessible by personal access token")
    reply = web.try_sync()
    assert reply["needs_a_person"] and "Pull requests (read)" in reply["problem"]
    assert len(web.thread(1)) == 1
    assert not web.try_sync()["needs_a_person"]


@pytest.mark.parametrize(
    ("status", "headers", "seconds"),
    [
        (429, {"retry_after": 90}, 90),
        (403, {"retry_after": 30}, 30),
        (429, {}, 60),
        (None, {}, 600),
    ],
    ids=["429", "403", "not said", "the hour's limit"],
)
def test_limits_are_waited_out(clock, web, github, repo, status, headers, seconds):
    repo.open()
    if status:
        github.fail("GET /issues", status, **headers)
    else:
        github.left, github.resets_at = 101, clock.now.timestamp() + seconds
    reply = web.try_sync()
    assert "rate limit" in reply["problem"] and not reply["needs_a_person"]
    github.left, asked = 5_000, len(github.log)
    clock.advance(seconds=seconds - 1)
    web.try_sync()
    turns.run_those_due()
    assert len(github.log) == asked
    clock.advance(seconds=1)
    turns.run_those_due()
    assert web.row(1)


def test_beat_polls_each_minute_backs_off_and_tells_of_a_long_outage(clock, boss, web, github):
    def runs_within(minutes):
        before = sum(each.path == "" for each in github.log)
        for _ in range(minutes * 2):
            turns.run_those_due()
            clock.advance(seconds=30)
        return sum(each.path == "" for each in github.log) - before

    assert runs_within(3) == 3
    github.fail("GET ", 500, times=99)
    assert runs_within(14) == 4
    assert not GitHubSync.objects.get().needs_a_person
    assert runs_within(2) == 1
    assert GitHubSync.objects.get().needs_a_person
    github.mend()
    boss.update_project(project="WEB", status="archived")
    assert runs_within(20) == 0


def test_the_turn_of_a_run_that_died_lapses(clock, web, repo):
    repo.open()
    GitHubSync.objects.update(turn="of a dead run", busy_until=clock.now + turns.TURN)
    turns.run_those_due()
    assert not web.github.log
    clock.advance(seconds=51)
    turns.run_those_due()
    assert web.row(1)


@pytest.mark.django_db(transaction=True)
def test_while_github_is_slow_work_goes_on_and_no_second_run_starts(boss, alpha, web, github, repo):
    repo.open(labels=["agent"])
    web.sync()
    boss.create_project(key="API", name="API")
    Connected(boss, github, "API")
    is_asked, may_answer = threading.Event(), threading.Event()
    github.before_answer = lambda _, path: (
        path == "/issues" and (is_asked.set(), may_answer.wait(60))
    )

    def meanwhile():
        try:
            assert is_asked.wait(60)
            asked = len(github.authorizations)
            alpha.claim_task(task_id="bug:WEB-1")
            web.deliver()
            turns.run_those_due()
            assert len(github.authorizations) == asked
            boss.connect_github(project="WEB", repository="acme/shop", token=None)
            repo.open("After the token was taken away")
        finally:
            may_answer.set()

    refusal, fault = races.together(
        [partial(boss.refused("conflict").sync_github, project="WEB"), meanwhile]
    )
    assert (refusal["code"], fault) == ("conflict", None)
    assert len(boss.list_issues(project="WEB")["items"]) == 1
