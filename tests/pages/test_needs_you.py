from importlib import import_module

import pytest
from django.apps import apps
from django.utils import timezone

from holds.models import Hold
from tests.pages.busy_day import attempt, park
from tests.pages.looking import fields_of, press, text_of
from tracker.models import Comment
from workspaces.models import Member, User


def test_only_what_the_reader_can_act_on_waits_for_them(clock, signed_in, boss, alpha, beta):
    park(boss, alpha, clock)
    attempt(alpha, boss.pool_issue(), "release", question="Which?")
    attempt(alpha, boss.pool_issue(), "complete")
    alpha.work(alpha.start_work(target="WEB")["claim"], "failure", note="The merge broke")
    alpha.report_usage(task_id="bug:WEB-3", generation=1, cost_usd=2)
    boss.update_project(project="WEB", daily_budget_usd=1)

    def counts(name):
        needs = signed_in(name).get("/board").context["needs"]
        return needs.yours.count, needs.others.count

    assert [counts(name) for name in ("ana", "dev", "eve")] == [(5, 0), (2, 3), (1, 4)]
    board = text_of(signed_in("eve").get("/board"))
    assert "1 waiting for you" in board and "Which?" in board.partition("4 waiting for someone")[2]
    boss.update_project(project="WEB", lead="eve")
    assert counts("eve") == (5, 0)


def test_what_the_board_leaves_out_has_a_page(ana, boss, alpha):
    for number in range(6):
        attempt(alpha, boss.pool_issue(), "release", question=f"Question {number}?")
    board, whole = text_of(ana.get("/board")), text_of(ana.get("/needs-you"))
    assert (board.count("alpha asks"), "2 more" in board, whole.count("alpha asks")) == (4, True, 6)


def test_a_review_shows_the_last_note(ana, boss, alpha):
    lease = alpha.claim_task(task_id=boss.pool_issue())["lease"]
    alpha.update(lease, "heartbeat", note="Reading the code. " * 20)
    alpha.update(lease, "complete", note="Fixed, with a test.\n\nAsk me for more.")
    for path in ("/board", "/digest", "/agents/alpha"):
        shown = text_of(ana.get(path))
        assert "Fixed, with a test. Ask me for more." in shown and "Reading" not in shown
    assert "Reading" in text_of(ana.get("/issues/WEB-1/review"))
    Hold.objects.update(last_note="")
    import_module("holds.migrations.0007_last_note").find_last_notes(apps, None)
    assert "alpha: Ask me for more." in text_of(ana.get("/board"))


def test_the_later_of_two_answers_in_a_thread_is_given_back(ana, signed_in, boss, alpha):
    boss.pool_issue()
    alpha.add_comment(target="WEB-1", text="Before tax?", question=True)
    press(ana, "/board", "/threads/WEB-1", text="Before")
    answer = {"answers": Comment.objects.get(question=True).pk, "text": "After, I think"}
    late = signed_in("dev").post("/threads/WEB-1", answer, follow=True).text
    assert "has already been answered" in late and "After, I think" in late
    assert [it["text"] for it in boss.list_comments(target="WEB-1")["items"]][1:] == ["Before"]


def test_work_of_a_disabled_agent_waits_to_be_handed_on(ana, boss, alpha):
    boss.pool_issue(assignee="agent:alpha")
    boss.create_case(project="WEB", title="Pays")
    boss.assign_case(ref="WEB-T1", assignee="agent:alpha")
    dialog = ana.get("/agents/alpha").text
    assert "1 issue will stay assigned to it" in dialog and "1 test case will stay" in dialog
    for disabled, rows in ((True, 2), (False, 0), (True, 2)):
        boss.update_agent(name="alpha", disabled=disabled)
        assert text_of(ana.get("/board")).count("assigned to alpha , which is disabled") == rows
    assert "A fault" in text_of(ana.get("/issues?assignee=agent:alpha"))
    assert "Pays" in text_of(ana.get("/cases?assignee=agent:alpha"))
    press(ana, "/board", "/issues/WEB-1/change", change="assignee=any_agent")
    press(ana, "/board", "/assignments/WEB-A1/pool")
    assert sorted(boss.inbox()) == ["assignment:WEB-A1", "bug:WEB-1"]
    assert "Nothing needs you" in text_of(ana.get("/board"))


def test_so_does_that_of_a_person_who_left_or_is_deactivated(ana, boss, alpha):
    boss.pool_issue(assignee="user:dev")
    User.objects.filter(username="dev").update(is_active=False)
    assert "dev , who is deactivated" in text_of(ana.get("/board"))
    Member.objects.filter(user__username="dev").update(removed_at=timezone.now())
    assert "dev , who has left" in text_of(ana.get("/board"))
    assert "A fault" in text_of(ana.get("/issues?assignee=user:dev"))


def test_an_assignment_that_was_done_meanwhile_is_not_withdrawn(ana, boss):
    boss.create_case(project="WEB", title="Pays")
    boss.assign_case(ref="WEB-T1", assignee="any_agent")
    shown = fields_of(ana.get("/cases/WEB-T1"), "/assignments/WEB-A1/cancel")
    boss.update_assignment(ref="WEB-A1", status="done")
    late = ana.post("/assignments/WEB-A1/cancel", shown, follow=True)
    assert "WEB-A1 is done now. Nothing was changed." in late.text
    assert boss.list_assignments(ref="WEB-T1")["items"][0]["status"] == "done"


@pytest.mark.parametrize("path", ["/costs", "/digest"])
def test_a_report_names_the_filters_that_it_lacks(ana, path):
    assert "no filter or order “label=ui”, “last=3”" in text_of(ana.get(f"{path}?label=ui&last=3"))
    assert "no filter" not in text_of(ana.get(f"{path}?project=WEB"))


def test_an_empty_inbox_says_what_is_kept_out(clock, ana, boss):
    assert "Kept out" not in text_of(ana.get("/inbox"))
    boss.update_task(task_id=boss.pool_issue(), snoozed_until="2031-01-01T00:00:00Z")
    boss.pool_issue(blocked_by=["WEB-1"])
    assert "1 snoozed or cooling down , 1 blocked" in text_of(ana.get("/inbox"))


def test_a_finished_issue_is_the_known_bug_only_if_that_is_meant(ana, boss):
    boss.pool_issue(status="done")
    boss.record_test_result(
        ref=boss.create_case(project="WEB", title="Pays")["ref"], status="failed"
    )
    in_bulk = ana.post("/triage/bulk", {"selected": "WEB-T1", "bug": "WEB-1"}, follow=True)
    asked = ana.post("/triage/WEB-T1", {"bug": "WEB-1"})
    assert all("WEB-1 is done, so nobody would fix" in page.text for page in (in_bulk, asked))
    assert "WEB-1 is the cause all the same" in asked.text
    assert boss.list_results(ref="WEB-T1")["items"][0]["bug"] is None
    ana.post("/triage/WEB-T1", {"bug": "WEB-1", "finished_bug": "WEB-1"})
    assert boss.list_results(ref="WEB-T1")["items"][0]["bug"] == "WEB-1"


def test_a_mangled_sight_changes_nothing(ana, boss, alpha):
    attempt(alpha, boss.pool_issue(), "complete")
    for seen in ("x", "odd WEB-1 0", "version WEB-9 0", "version \0 0", "version WEB-1 "):
        assert ana.post("/issues/WEB-1/accept", {"seen": seen}).status_code == 302
    assert boss.get_issue(ref="WEB-1")["status"] == "in_review"
