"""Closing keywords, and all that GitHub may send or answer."""

import copy
import json
from ipaddress import ip_network

import pytest

from hosting import verify
from intake.github import deliveries
from intake.github.closing_keywords import MOST_FIXED, fixed_by
from intake.github.sync import pace
from tests.fuzz import inputs
from tests.fuzz.stored import every_row, undone
from tests.github.connected import Connected
from tests.github.stand_in import LIMIT, StandIn

WORDS = ["fixes", "Closes:", "**resolved**", "#", "#1", "WEB-1", "ıİ-1", "a/b#2", "not", "`", "٣"]
ODD_HEADERS = {
    "link": ["<", '<http://[>; rel="next"', '<?page=1>; rel="next"', '<?é= %>; rel="next"'],
    "etag": ["é", "x" * 9_000],
    "content-type": ["", "text/html", "application/json; charset=none", "a;b;=;"],
    "content-encoding": ["gzip"],
    "location": ["http://[", "", "//", "?"],
    "retry-after": ["-1", "²", "9" * 30],
    "x-ratelimit-remaining": ["", "-5", "9" * 30],
    "x-ratelimit-reset": ["nan", "inf", "-1e11", "9" * 30],
}


def test_closing_keywords(trials):
    random = trials.random
    for _ in trials.rounds(100):
        parts = random.choices([*WORDS * 6, *inputs.ODD_TEXTS], k=random.choice([3, 30, 3_000]))
        text = " ".join([*parts, inputs.long_run(random) if random.random() < 0.3 else ""])
        with trials.of(text):
            fixed = fixed_by(text, "a/b")
            assert len(fixed.refs) + len(fixed.numbers) <= MOST_FIXED
            assert all(number < 2**63 for number in fixed.numbers)


@pytest.fixture
def github(settings, monkeypatch):
    settings.DIBS_WEBHOOK_NETWORKS = [ip_network("127.0.0.1/32")]
    monkeypatch.setattr(pace, "WRITE_PAUSE_SECONDS", 0)
    monkeypatch.setattr(pace, "POINTS_A_MINUTE", 10**6)
    stand_in = StandIn()
    yield stand_in
    stand_in.stop()


def news_of_every_kind(web, agent):
    repo = web.github.repo
    for _ in range(4):
        repo.open(labels=["agent"], body="It fails.")
    web.hear()
    commit = web.hand_in(agent, web.row(1).ref)
    reviewed, merged = repo.propose("fix", head=commit), repo.propose("other", "Fixes #4")
    repo.set_status(commit, "ci", "failure", "It failed")
    repo.run_check(commit, "lint", "success")
    repo.review(reviewed, "CHANGES_REQUESTED", "Again", remarks=[("cart.py", 3, "Here")])
    repo.merge(merged)
    repo.block(2, 1)
    repo.adopt(3, 2)
    repo.assign(3, "mia")
    repo.reword(repo.say(2, "Seen it"), "Seen it twice")
    repo.push("Fixes #2")
    repo.open("New", labels=["agent", "P1"])
    deploy = {"deployment": {"id": 1, "sha": commit, "environment": "live"}}
    deploy |= {"deployment_status": {"state": "success"}, "repository": repo.as_json()}
    repo.events.append(("deployment_status", deploy))


def check_all_can_be_read(boss):
    assert list(verify.faults()) == []
    boss.get_github_connection(project="WEB")
    boss.list_log()
    for issue in boss.list_issues(project="WEB")["items"]:
        boss.get_issue(ref=issue["ref"])


@pytest.mark.on_both
def test_webhook_payloads(trials, boss, alpha, github):
    web = Connected(boss, github, has_token=False)
    news_of_every_kind(web, alpha)
    assert {name for name, _ in github.repo.events} >= deliveries.HANDLERS.keys()
    for name, payload in github.repo.events:
        before = every_row()
        for _ in trials.rounds(3):
            body, changes = inputs.with_odd_values(trials.random, payload, 6)
            with trials.of(name, changes), undone():
                status = web.hook.post(name, body).status_code
                assert status in (200, 400)
                if status == 400:
                    assert every_row() == before
                elif trials.random.random() < 0.15:
                    check_all_can_be_read(boss)
        web.deliver([(name, payload)])


@pytest.mark.on_both
def test_api_replies(trials, boss, alpha, github, caplog, monkeypatch):
    """The sync says what was wrong with a reply, and never that it failed inside."""
    random, changes, answer = trials.random, [], github.exchange
    web = Connected(boss, github, write_back=True)
    news_of_every_kind(web, alpha)
    web.hand_in(alpha, boss.pool_issue().partition(":")[2], "more")

    def spoilt(method, address, *rest):
        status, body, headers = answer(method, address, *rest)
        if (kind := random.random()) < 0.03:
            name = random.choice(sorted(ODD_HEADERS))
            headers[name] = random.choice(ODD_HEADERS[name])
            status = random.choice([status, status, 301, 403, 422])
            changes.append((address[22:60], status, name, headers[name][:30]))
        elif kind < 0.5 and body:
            spoilt, made = inputs.with_odd_values(random, [body], 5)
            body = json.loads(spoilt)[0] if spoilt.count(b"[") < 700 else body
            changes.append(made)
        return status, body, headers

    original = github.repo
    for _ in trials.rounds(6):
        github.repo, github.left = copy.deepcopy(original), LIMIT
        changes.clear()
        caplog.clear()
        with trials.of("sync", changes), undone():
            with monkeypatch.context() as patch:
                patch.setattr(github, "exchange", spoilt)
                web.try_sync()
            web.try_sync()
            for record in caplog.records:
                if record.exc_info:
                    raise record.exc_info[1]
            check_all_can_be_read(boss)
