import itertools
import json
from urllib.parse import urlencode

import pytest
from django.db import OperationalError
from django.test import Client

from intake.github import deliveries
from intake.github.closing_keywords import fixed_by
from tests.intake.files import counts, github
from tests.intake.hook import Hook
from tests.readers.samples import github_issue
from tracker import feed
from tracker.models import Commit, Deploy, Issue


@pytest.fixture
def hook(boss):
    return Hook(boss)


def statuses():
    return list(Issue.objects.order_by("pk").values_list("status", flat=True))


def test_connecting(boss, alpha, hook, settings):
    first = hook.connection
    assert first["webhook_url"].startswith("http://testserver/")
    again = boss.connect_github(project="WEB", repository="https://github.com/acme/shop.git")
    assert (again["webhook_url"], again["secret"]) == (first["webhook_url"], first["secret"])
    boss.connect_github(project="WEB", repository="acme/shop", new_secret=True)
    assert hook.post("ping", b"{}").status_code == 401
    settings.DIBS_PUBLIC_URL = "https://dibs.example"
    shown = boss.get_github_connection(project="WEB")
    assert shown["webhook_url"].startswith("https://dibs.example/hooks/")
    assert "secret" not in shown
    boss.refused("invalid").connect_github(project="WEB", repository="shop")
    alpha.refused("forbidden").connect_github(project="WEB", repository="acme/shop")
    boss.disconnect_github(project="WEB")
    assert hook.post("ping", b"{}").status_code == 404


def test_signatures_and_encodings(boss, hook):
    payload = {"action": "opened", "repository": {"full_name": "acme/shop"}}
    body = json.dumps({**payload, "issue": github_issue(title="a+b é")})
    assert hook.post("issues", body.encode(), secret="wrong").status_code == 401
    assert Client().post(hook.connection["webhook_url"]).status_code == 401
    assert hook.post("issues", b"{not json").status_code == 400
    listed = boss.list_github_deliveries(project="WEB")["items"]
    assert [row["outcome"] for row in listed] == ["refused"] * 2
    form = urlencode({"payload": body}).encode()
    assert hook.post("issues", form, type="application/x-www-form-urlencoded").status_code == 200
    assert Issue.objects.get().title == "a+b é"


def test_a_delivery_works_when_sent_again_after_the_mistake_is_put_right(boss):
    hook = Hook(boss, repository="acme/shpo")
    opened = {"action": "opened", "issue": github_issue()}
    for _ in range(deliveries.REFUSALS_KEPT + 1):
        hook.post("ping", b"{}", secret="wrong")
    assert hook.post("issues", b"{}", "d1", secret="wrong").status_code == 401
    assert hook.send("issues", "d1", **opened)["outcome"] == "ignored"
    corrected = boss.connect_github(project="WEB", repository="acme/shop")
    assert corrected["secret"] == hook.connection["secret"]
    replies = [hook.send("issues", "d1", **opened) for _ in range(2)]
    assert [(r["outcome"], r["duplicate"]) for r in replies] == [
        ("applied", False),
        ("applied", True),
    ]
    hook.post("issues", b"{}", "d1", secret="wrong")
    listed = boss.list_github_deliveries(project="WEB", limit=100)["items"]
    assert [row["outcome"] for row in listed] == ["applied"] + ["refused"] * 19


def test_what_is_ignored_is_listed_with_the_reason(boss, hook):
    hook.send("star")
    hook.send("issues", repository={"full_name": "acme/other"}, issue=github_issue())
    hook.issue("opened", labels=["agent"])
    listed = boss.list_github_deliveries(project="WEB")["items"]
    assert [(row["outcome"], row["summary"]) for row in listed] == [
        ("applied", "Created WEB-1, in the pool."),
        ("ignored", 'It is from "acme/other", not Acme/Shop.'),
        ("ignored", "Dibs has no use for this event."),
    ]


@pytest.mark.parametrize("odd", [None, 7, "\0\ud800", [[]], {"id": {}, "number": 1e99}], ids=ascii)
def test_no_payload_is_an_error(hook, odd):
    keys = ("issue", "pull_request", "commits", "deployment", "deployment_status", "label")
    keys += ("comment", "review", "check_run", "blocked_issue", "blocking_issue", "sub_issue")
    for event in deliveries.HANDLERS:
        reply = hook.send(event, action="closed", ref="refs/heads/a", **dict.fromkeys(keys, odd))
        assert reply["outcome"] == "ignored"


def test_the_pool_label(boss):
    hook = Hook(boss, pool_label="Robot")
    hook.issue("opened", labels=["agent"])
    assert boss.inbox() == []
    hook.issue("labeled", 1, labels=["robot"])
    assert boss.inbox() == ["bug:WEB-1"]
    hook.issue("unlabeled", 2)
    assert boss.inbox() == []
    hook.issue("labeled", 3, labels=["robot"])
    boss.update_issue(ref="WEB-1", assignee=None)
    hook.issue("edited", 4, labels=["robot"], title="New")
    assert (boss.inbox(), Issue.objects.get().title) == ([], "New")


@pytest.mark.parametrize("step", [0, 1], ids=["in one second", "seconds apart"])
@pytest.mark.slow
def test_any_order_ends_the_same(boss, hook, step):
    events = [
        ("opened", None, {}),
        ("labeled", "P1", {"labels": ["P1"]}),
        ("edited", None, {"labels": ["P1"], "title": "New"}),
        ("closed", None, {"labels": ["P1"], "title": "New", "state": "closed"}),
    ]
    for number, order in enumerate(itertools.permutations(range(4)), 1):
        for index in order:
            action, label, state = events[index]
            hook.issue(action, index * step, label, number=number, **state)
    found = list(Issue.objects.values_list("title", "priority", "status"))
    assert found == [("New", "high", "done")] * 24


def test_a_deleted_issue_is_cancelled_and_late_news_brings_none_back(hook):
    hook.issue("opened")
    hook.issue("deleted", 1)
    hook.issue("transferred", 1, number=2)
    hook.issue("opened", number=2)
    assert statuses() == ["cancelled"]


def test_webhook_and_import_share_their_issues(boss, hook):
    boss.import_issues(project="WEB", file=github({"number": 1, "title": "Old"}))
    hook.issue("edited")
    hook.issue("opened", number=2)
    reply = boss.import_issues(project="WEB", file=github(github_issue(1), github_issue(2)))
    assert counts(reply) == {"unchanged": 2}


def test_one_repository_feeds_several_projects(boss, hook):
    boss.create_project(key="API", name="API")
    for each in (hook, Hook(boss, "API")):
        each.send("issues", "one-delivery", action="opened", issue=github_issue())
    assert sorted(Issue.objects.values_list("ref", flat=True)) == ["API-1", "WEB-1"]


def test_a_merge_finishes_what_it_fixes_once(boss, alpha, hook):
    hook.issue("opened", number=7)
    for title in ("By ref", "Only mentioned"):
        boss.create_issue(project="WEB", title=title)
    alpha.start_work(target="WEB-2")
    text = "Fixes #7 and fixes WEB-2. See WEB-3; closes #3."
    hook.merge(text, merged=False)
    assert statuses() == ["open"] * 3
    assert hook.merge(text)["summary"] == "Marked WEB-1, WEB-2 done."
    boss.update_issue(ref="WEB-2", status="open")
    hook.merge(text)
    hook.issue("edited", 1, number=7, title="Late edit")
    assert statuses() == ["done", "open", "open"]


def test_a_merge_finishes_a_parent_only_with_its_children(boss, hook):
    for parent in (None, "WEB-1", "WEB-2"):
        boss.create_issue(project="WEB", title="x", parent=parent)
    assert "WEB-1 has unfinished children" in hook.merge("Fixes WEB-1, fixes WEB-2")["summary"]
    assert statuses() == ["open"] * 3
    hook.merge("Fixes WEB-1, fixes WEB-2, fixes WEB-3")
    assert statuses() == ["done"] * 3


@pytest.mark.parametrize(
    ("in_dibs", "on_github", "into", "status"),
    [
        (None, "main", "stack/part-1", "open"),
        (None, "develop", "main", "open"),
        (None, "develop", "develop", "done"),
        (None, None, "master", "done"),
        (None, None, "topic", "open"),
        ("develop", "main", "develop", "done"),
        ("develop", "main", "main", "done"),
        ("develop", "main", "master", "open"),
    ],
)
def test_only_a_merge_into_the_default_branch_finishes_issues(
    boss, hook, in_dibs, on_github, into, status
):
    boss.update_project(project="WEB", default_branch=in_dibs)
    hook.issue("opened")
    reply = hook.merge("Fixes WEB-1, fixes #2", into=into, default=on_github)
    hook.issue("opened", number=2)
    assert statuses() == [status, status]
    assert ("not the default branch" in reply["summary"]) is (status == "open")


def test_late_news_of_a_merge_leaves_a_reopened_issue_open(hook):
    hook.issue("reopened", 9)
    hook.merge("Fixes #1")
    assert statuses() == ["open"]


@pytest.mark.parametrize(
    ("names", "status"),
    [
        (("opened", "merged"), "done"),
        (("opened", "merged", "reopened"), "open"),
        (("opened", "merged", "closed", "reopened"), "open"),
        (("merged", "reopened", "edited"), "open"),
        (("opened", "closed before", "reopened before", "merged"), "done"),
    ],
)
@pytest.mark.slow
def test_a_merge_and_its_issues_events_end_the_same_in_any_order(hook, names, status):
    reopened = {"state_reason": "reopened"}
    events = {
        "opened": (0, {}),
        "closed": (6, {"state": "closed"}),
        "closed before": (2, {"state": "closed"}),
        "reopened before": (3, reopened),
        "reopened": (8, reopened),
        "edited": (9, reopened),
    }
    orders = list(itertools.permutations(names))
    for number, order in enumerate(orders, 1):
        for name in order:
            if name == "merged":
                hook.merge(f"Fixes #{number}")
            else:
                hook.issue(name.split()[0], events[name][0], number=number, **events[name][1])
    assert statuses() == [status] * len(orders)


def test_a_merge_does_not_finish_an_issue_that_was_filed_after_it(hook):
    hook.merge("Fixes #1")
    hook.issue("opened", 9, created_at="2025-03-01T00:00:09Z")
    assert statuses() == ["open"]


def test_a_reopening_that_comes_late_undoes_a_merge_once(boss, hook):
    hook.issue("opened")
    hook.merge("Fixes #1")
    hook.issue("edited", 9)
    assert statuses() == ["done"]
    assert hook.issue("reopened", 8)["summary"] == "Updated WEB-1: status."
    boss.update_issue(ref="WEB-1", status="done")
    hook.issue("reopened", 8)
    assert statuses() == ["done"]


@pytest.mark.parametrize(
    ("text", "refs", "numbers"),
    [
        ("Resolves: web-12, resolves #3", {"WEB-12"}, {3}),
        ("Fixes #2, #3 is for later. Closes WEB-4 and WEB-5 stays", {"WEB-4"}, {2}),
        ("**Fixes** acme/shop#4, closes acme/other#5", set(), {4}),
        ("fixed https://github.com/Acme/Shop/issues/6", set(), {6}),
        ("<!-- Fixes #1 --> `fixes #2` does not fix #3, prefixes #4", set(), set()),
        ('Revert "Fix #7: a "crash""\nReverts acme/shop#8. Fixes #9', set(), {9}),
        ("Fixes [#4](https://a.test/4), fixes [#5](https://a.test/5)", set(), {4, 5}),
    ],
)
def test_closing_keywords(text, refs, numbers):
    assert fixed_by(text, "acme/shop") == (refs, numbers)


def test_pushes_become_commits(boss, hook):
    commits = [{"id": sha, "message": "Pay\n\nMore", "author": {"name": "Kim"}} for sha in "ab"]
    hook.send("push", ref="refs/tags/v1", commits=[{"id": "c"}])
    hook.send("push", ref="refs/heads/fix/pay", commits=commits)
    hook.send("push", ref="refs/heads/main", commits=commits)
    assert set(Commit.objects.values_list("branch", "author")) == {("fix/pay", "Kim")}
    changes = boss.whats_changed_since(project="WEB")["changes"]
    assert [(c["ref"], c["summary"], c["actor"]) for c in changes] == [
        ("a", "Pay", "github"),
        ("b", "Pay", "github"),
    ]


def test_a_deploy_counts_once_and_a_failed_delivery_can_be_sent_again(hook, monkeypatch):
    def deployment(state):
        return {
            "repository": {"full_name": "acme/shop"},
            "deployment": {"id": 1, "sha": "abc", "environment": "live"},
            "deployment_status": {"state": state},
        }

    def lose_the_database(*_):
        raise OperationalError("gone")

    hook.send("deployment_status", **deployment("failure"))
    with monkeypatch.context() as patch:
        patch.setattr(feed, "publish", lose_the_database)
        body = json.dumps(deployment("success")).encode()
        assert hook.post("deployment_status", body, "d1").status_code == 503
    assert not Deploy.objects.exists()
    replies = [
        hook.send("deployment_status", d, **deployment("success")) for d in ("d1", "d1", "d2")
    ]
    assert [reply["duplicate"] for reply in replies] == [False, True, False]
    assert Deploy.objects.get().environment == "live"
