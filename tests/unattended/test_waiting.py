"""claim_next_task with wait_seconds, over real connections."""

import json
import select
from contextlib import ExitStack, closing
from datetime import timedelta
from http.client import HTTPConnection

import pytest

from inbox import pool
from leases import waiting
from leases.waiting import watcher
from operations.fields import stamp
from tests.support.services import eventually, free_port


class Call:
    """A request whose answer is read later. Its wait is long, and its patience is shorter."""

    def __init__(self, url, key, **arguments):
        self.connection = HTTPConnection(url.removeprefix("http://"), timeout=40)
        body = json.dumps({"session_id": "waits", "wait_seconds": 50, **arguments})
        headers = {"Authorization": f"Bearer {key}"}
        self.connection.request("POST", "/api/v1/leases/next", body, headers)

    def close(self):
        self.connection.close()

    def is_answered(self):
        return bool(select.select([self.connection.sock], [], [], 0)[0])

    def reply(self):
        return json.load(self.connection.getresponse())

    def task(self):
        lease = self.reply()["lease"]
        return lease and lease["task_id"]


@pytest.fixture
def wait(monkeypatch, clock, live_url):
    """Starts a call, and returns once it waits."""
    monkeypatch.setattr(waiting, "LOOK_EVERY_SECONDS", 0.03)
    monkeypatch.setattr(waiting, "HEAD_START_SECONDS", 10)
    with ExitStack() as calls:

        def start(api, **arguments):
            before = len(watcher.waiters)
            call = calls.enter_context(closing(Call(live_url, api.key, **arguments)))
            eventually(lambda: len(watcher.waiters) > before or call.is_answered())
            return call

        yield start
    eventually(lambda: not watcher.waiters)


def test_an_empty_wait_ends_with_no_lease_and_a_bad_one_is_refused(wait, alpha):
    assert wait(alpha, wait_seconds=0.2).task() is None
    for seconds in (51, -1, "soon", "nan"):
        assert "wait_seconds" in wait(alpha, wait_seconds=seconds).reply()["errors"]


def test_a_waiter_gets_a_task_however_it_becomes_free(clock, wait, boss, alpha, beta):
    def lease(task):
        return alpha.claim_task(task_id=task, ttl_seconds=60)["lease"]

    def a_minute_passes(*_):
        clock.advance(minutes=1)

    def snooze(task):
        boss.update_task(task_id=task, snoozed_until=stamp(clock.now + timedelta(minutes=1)))

    def block(task):
        ref = boss.create_issue(project="WEB", title="For a person")["ref"]
        boss.update_issue(ref=task[4:], blocked_by=[ref])
        return ref

    def cancelling_claim(task):
        boss.request_release(claim_id=alpha.start_work(target=task[4:])["claim"]["claim_id"])

    ways = [
        (lease, lambda held: alpha.update(held, "release")),
        (lease, a_minute_passes),
        (snooze, a_minute_passes),
        (cancelling_claim, a_minute_passes),
        (block, lambda ref: boss.update_issue(ref=ref, status="done")),
        (
            lambda task: alpha.update(lease(task), "release", failed=True),
            lambda _: clock.advance(minutes=10),
        ),
        (
            lambda task: alpha.update(lease(task), "release", question="Which?")["lease"],
            lambda asked: boss.requeue_task(task_id=asked["task_id"], answer="That"),
        ),
        (
            lambda _: boss.update_project(project="WEB", paused=True),
            lambda _: boss.update_project(project="WEB", paused=False),
        ),
    ]
    for take_out, bring_back in ways:
        task = boss.pool_issue()
        taken = take_out(task)
        call = wait(beta, ttl_seconds=28_800)
        assert not call.is_answered()
        bring_back(taken)
        assert call.task() == task


def test_a_task_goes_to_the_longest_waiter_who_may_have_it(wait, boss, alpha, beta):
    labelled, first, second = wait(alpha, label="ui"), wait(alpha), wait(beta)
    assert boss.pool_issue(assignee="agent:beta") == second.task()
    last = wait(beta)
    assert boss.pool_issue() == first.task()
    assert boss.pool_issue(labels=["UI"]) == labelled.task()
    assert not last.is_answered()


def test_a_task_that_arrives_during_a_look_goes_to_the_longest_waiter(monkeypatch, boss):
    labelled, anything = (
        waiting.Waiter(boss.agent, [wanted], {})
        for wanted in (pool.Filter(label="ui"), pool.Filter())
    )
    ranked = pool.ranked

    def arrives_between_their_queries(workspace, wanted, now, **options):
        if not wanted.label:
            monkeypatch.undo()
            boss.pool_issue(labels=["ui"])
        return ranked(workspace, wanted, now, **options)

    monkeypatch.setattr(pool, "ranked", arrives_between_their_queries)
    assert waiting.worth_waking([labelled, anything]) == [labelled]


def test_a_reserved_task_wakes_its_holder_and_the_rest_when_the_claim_lapses(
    clock, wait, boss, alpha, beta
):
    alpha.start_work(target="WEB", reserve=True)
    other, holder = wait(beta), wait(alpha, session_id=alpha.session_id)
    assert boss.pool_issue() == holder.task()
    boss.pool_issue()
    assert not other.is_answered()
    clock.advance(hours=48)
    assert other.task()


def test_a_session_waits_past_what_it_released_for_ten_minutes(clock, wait, alpha, task):
    alpha.update(alpha.claim_next_task()["lease"], "release")
    call = wait(alpha, session_id=alpha.session_id)
    assert not call.is_answered()
    clock.advance(minutes=10)
    assert call.task() == task


def test_a_caller_that_has_gone_is_granted_nothing(wait, boss, alpha, beta):
    gone, present = wait(alpha), wait(beta)
    gone.close()
    eventually(lambda: len(watcher.waiters) == 1)
    assert boss.pool_issue() == present.task()
    assert [lease["agent"] for lease in boss.list_holds()["leases"]] == ["beta"]


def test_refused_waiters_pass_the_task_on_without_a_pause_each(
    monkeypatch, wait, boss, alpha, beta
):
    boss.update_agent(name="alpha", max_leases=0)
    capped, last = [wait(alpha, session_id=f"s{n}") for n in range(3)], wait(beta)
    look = waiting.worth_waking

    def after_the_first_find_pause_for_good(waiters):
        if due := look(waiters):
            monkeypatch.setattr(waiting, "LOOK_EVERY_SECONDS", 45 if len(waiters) > 1 else 0.03)
        return due

    monkeypatch.setattr(waiting, "worth_waking", after_the_first_find_pause_for_good)
    assert boss.pool_issue() == last.task()
    assert [call.reply()["code"] for call in capped] == ["too_many_leases"] * 3


def test_an_agent_disabled_while_it_waits_is_granted_nothing(wait, boss, alpha):
    call = wait(alpha)
    boss.update_agent(name="alpha", disabled=True)
    task = boss.pool_issue()
    assert (call.reply()["code"], boss.inbox()) == ("unauthenticated", [task])


@pytest.mark.slow
def test_servers_share_their_work_and_answer_waiters_when_they_stop(installation):
    """Two servers on PostgreSQL, one of them with two workers; one server on SQLite."""
    key = installation.owner_key()
    servers = {installation.url: installation.serve()}
    if installation.env["DIBS_DATABASE_URL"]:
        installation.port = free_port()
        installation.url = f"http://127.0.0.1:{installation.port}"
        servers[installation.url] = installation.serve("--workers", "2")
    installation.request("POST", "/api/v1/projects", key, {"key": "WEB", "name": "Web"})
    calls = [Call(url, key, session_id=f"{url} {n}") for url in servers for n in range(3)]
    idle = [Call(url, key, label="none") for url in servers for _ in range(3)]
    for _ in calls:
        issue = {"title": "A fault", "assignee": "any_agent"}
        installation.request("POST", "/api/v1/projects/WEB/issues", key, issue)
    assert {call.task() for call in calls} == {f"bug:WEB-{n + 1}" for n in range(len(calls))}

    for server in servers.values():
        server.terminate()
    assert [call.task() for call in idle] == [None] * len(idle)
    assert [server.wait(30) for server in servers.values()] == [0] * len(servers)
    for call in calls + idle:
        call.close()


def test_the_reply_after_a_wait_has_the_headers_of_any_other(wait, boss, alpha, beta):
    def headers(call):
        response = call.connection.getresponse()
        json.load(response)
        return set(response.headers) - {"www-authenticate"}

    usual = headers(wait(alpha, wait_seconds=0))
    refused, granted = wait(alpha), wait(beta)
    boss.update_agent(name="alpha", disabled=True)
    boss.pool_issue()
    assert headers(refused) == headers(granted) == usual
    assert {"content-security-policy", "x-frame-options", "x-content-type-options"} <= usual
