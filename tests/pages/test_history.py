"""Every change is in the Logs and on the timeline, with who, and the old and the new value."""

import json

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.pages.looking import text_of
from workspaces.models import LogEntry, User

pytestmark = pytest.mark.usefixtures("clock")


def changes(target):
    entries = LogEntry.objects.filter(target=target, action__endswith="edited").order_by("pk")
    return [
        (change["field"], change["old"], change["new"])
        for entry in entries
        for change in entry.details["changes"]
    ]


def timeline(client, path):
    return text_of(client.get(path)).partition("Timeline")[2]


def sheet(rows, title="Fault", blocker=1):
    lines = [f"A-{n},{title} {n},{f'A-{blocker}' if n > 2 else ''}" for n in range(1, rows + 1)]
    return "\n".join(["id,title,blocked by", *lines]).encode()


def test_an_issues_edits_are_logged_and_shown_to_every_member(signed_in, boss, alpha):
    boss.pool_issue(title="Old", description="First")
    boss.pool_issue()
    edit = {"title": "<b>New</b>", "priority": "high", "blocked_by": ["WEB-2"], "feature": "Cart"}
    edit |= {"assignee": "user:dev", "description": "Second", "due_at": "2030-05-01T00:00Z"}
    for _ in range(2):
        alpha.update_issue(ref="WEB-1", **edit)
    assert sorted(changes("WEB-1")) == [
        ("assignee", "any_agent", "user:dev"),
        ("blocked_by", [], ["WEB-2"]),
        ("description", "First", "Second"),
        ("due_at", None, "2030-05-01T00:00:00Z"),
        ("feature", None, "Cart"),
        ("priority", None, "high"),
        ("title", "Old", "<b>New</b>"),
    ]
    response = signed_in("dev").get("/issues/WEB-1")
    assert "<b>New" not in response.text
    for part in (
        "alpha edited it · 4 Mar, 09:00",
        "Priority None → High",
        "Assignee Any agent → dev",
        "Blocked by None → WEB-2",
        "Due None → 1 May",
        "Before First After Second",
        "Created by boss",
    ):
        assert part in text_of(response)


def test_a_case_and_a_project_have_their_history_too(ana, boss):
    boss.create_case(project="WEB", title="Pay")
    boss.update_case(ref="WEB-T1", status="draft", needs_reverify=True)
    boss.assign_case(ref="WEB-T1", assignee="any_agent")
    boss.update_assignment(ref="WEB-A1", assignee="user:ana")
    boss.record_test_result(ref="WEB-T1", status="passed")
    case = timeline(ana, "/cases/WEB-T1")
    assert "Status Accepted → Draft" in case and "assigned it as WEB-A1 to Any agent" in case
    assert "Assignee Any agent → ana" in case and "Someone flagged it → None" in case

    edit = {"name": "Shop", "lead": "ana", "agent_review": True, "daily_budget_usd": 5}
    boss.update_project(project="WEB", **edit)
    project = timeline(ana, "/projects/WEB")
    assert project.count("edited it") == 1
    for part in ("Web shop → Shop", "Nobody → ana", "Agent review No → Yes", "dollars None → 5"):
        assert part in project


def test_what_a_write_does_to_other_work_is_in_that_works_history(boss):
    for _ in range(3):
        boss.pool_issue()
    links = {"blocked_by": ["WEB-1"], "parent": "WEB-3", "discovered_from": "WEB-3"}
    boss.pool_issue(feature="Cart", **links)
    boss.update_issue(ref="WEB-1", duplicate_of="WEB-2")
    boss.delete_issue(ref="WEB-2")
    boss.delete_issue(ref="WEB-3")
    boss.delete_feature(feature_id=boss.list_features(project="WEB")["items"][0]["id"])
    assert changes("WEB-1") == [("duplicate_of", None, "WEB-2"), ("duplicate_of", "WEB-2", None)]
    assert changes("WEB-4") == [
        ("blocked_by", ["WEB-1"], ["WEB-2"]),
        ("blocked_by", ["WEB-2"], []),
        ("parent", "WEB-3", None),
        ("discovered_from", "WEB-3", None),
        ("feature", "Cart", None),
    ]


@pytest.mark.on_both
def test_a_first_import_logs_one_entry_and_a_second_logs_its_changes_in_bulk(boss):
    before = LogEntry.objects.count()
    boss.import_issues(project="WEB", file=sheet(30), pool=True)
    assert LogEntry.objects.count() == before + 1
    with CaptureQueriesContext(connection) as queries:
        boss.import_issues(project="WEB", file=sheet(30, "Bug", blocker=2), match_by="id")
    assert changes("WEB-30") == [
        ("title", "Fault 30", "Bug 30"),
        ("blocked_by", ["WEB-1"], ["WEB-2"]),
    ]
    assert sum("workspaces_logentry" in query["sql"] for query in queries) < 10


def test_a_long_text_is_kept_whole_and_shown_from_where_it_differs(ana, boss):
    text = "The same line\n" * 1_000
    boss.pool_issue(description=f"{text}Old end")
    boss.update_issue(ref="WEB-1", description=f"{text}New end")
    assert "Before …Old end After …New end" in timeline(ana, "/issues/WEB-1")
    assert timeline(ana, "/issues/WEB-1?history=all").count("The same line") == 2_000


def test_changes_to_an_account_are_logged(ana, boss, alpha, monkeypatch):
    User.objects.filter(username="ana").update(is_staff=True, is_superuser=True)
    dev = User.objects.get(username="dev")
    User.objects.filter(pk=dev.pk).update(is_active=False)
    address, new = f"/admin/workspaces/user/{dev.pk}", "a-long-enough-one"
    edit = {"username": "devi", "initial-username": "dev", "is_active": "on"}
    assert ana.post(f"{address}/change/", edit | {"initial-is_active": "False"}).status_code == 302
    ana.post(
        f"{address}/password/", {"usable_password": "true", "password1": new, "password2": new}
    )
    monkeypatch.setattr("getpass.getpass", lambda prompt: new)
    call_command("changepassword", "devi")
    ana.post(f"{address}/password/", {"usable_password": "false", "unset-password": "1"})
    logged = LogEntry.objects.filter(target="user:devi").order_by("pk")
    assert [(entry.action, entry.actor, entry.details) for entry in logged] == [
        ("member.renamed", "operator:ana", {"old": "dev", "new": "devi"}),
        ("member.reactivated", "operator:ana", {}),
        ("member.password_reset", "operator:ana", {}),
        ("member.password_reset", "operator", {}),
        ("member.password_removed", "operator:ana", {}),
    ]
    assert new not in json.dumps(boss.list_log())


@pytest.mark.on_both
def test_the_logs_are_searched_by_the_words_on_the_forms(ana, boss, alpha):
    boss.update_settings(abandon_after_hours=12, max_leases_per_agent=3)
    boss.update_agent(name="alpha", max_leases=1)
    boss.pool_issue()
    boss.update_issue(ref="WEB-1", title="Größe fehlt")

    def found(words):
        rows = ana.get("/settings/logs", {"q": words}).context["listing"].rows
        return [entry.target for entry in rows]

    assert found("Idle time") == ["abandon_after_hours"]
    assert found("lease cap") == ["agent:alpha", "max_leases_per_agent"]
    assert found("größe") == ["WEB-1"]
    assert "Idle time 48 hours → 12 hours" in text_of(ana.get("/settings/logs"))
