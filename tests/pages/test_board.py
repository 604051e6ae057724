import re

import pytest
from playwright.sync_api import expect

from tests.pages.busy_day import attempt, fail_together, park
from tests.pages.looking import refresh, text_of


def test_a_lease_appears_and_expires_without_a_reload(boss, alpha, clock, browse):
    task_id = boss.pool_issue(title="The cart forgets", priority="high")
    page = browse("/")
    page.evaluate("window.loadedOnce = true")
    expect(page.locator("#up-next")).to_contain_text("+40 High priority")

    alpha.claim_task(task_id=task_id, client="codex", ttl_seconds=300)
    row = page.locator("#leases li")
    for shown in ("The cart forgets", "alpha for dev", "codex", "session s1"):
        expect(row).to_contain_text(shown)
    expect(row.get_by_role("timer")).to_contain_text("4:5")
    expect(page.locator("#up-next")).not_to_contain_text("The cart forgets")

    clock.advance(seconds=300)
    expect(row).to_have_count(0)
    expect(page.locator("#ended")).to_contain_text("Expired")
    expect(page.locator("#up-next")).to_contain_text("The cart forgets")
    assert page.evaluate("window.loadedOnce")


def test_a_crowd_is_counted_on_the_board_and_listed_a_page_at_a_time(monkeypatch, ana, alpha):
    for module in ("pages.work.holds", "pages.holds"):
        monkeypatch.setattr(f"{module}.HOLDS_SHOWN", 2)
    monkeypatch.setattr("pages.projects.HOLDS_NAMED", 2)
    alpha.start_work(target="WEB")
    for name in ("First", "Second", "Third"):
        task = alpha.claim_task(task_id=alpha.pool_issue(title=f"{name} fault"))["task"]
        alpha.work(alpha.start_work(target=task["ref"])["claim"], "failure", note="Stuck")
    board, project = text_of(ana.get("/board")), ana.get("/projects/WEB")
    for figure in ("3 leased", "4 claimed", "3 waiting for you", "All 3 leases", "All 4 claims"):
        assert figure.replace(" ", "") in board.replace(" ", "")
    assert "In execution" in text_of(project) and "and 5 more" in project.text
    assert 'href="/leases?project=WEB"' in project.text

    def listed(path):
        return re.findall(r"(\w+) fault", text_of(ana.get(path)))

    assert (listed("/leases"), listed("/leases?page=2")) == (["First", "Second"], ["Third"])
    assert (listed("/claims?q=first"), listed("/leases?agent=boss")) == (["First"], [])


def test_revoking_asks_first_and_spares_a_newer_holder(boss, alpha, beta, browse):
    task_id = boss.pool_issue()
    first = alpha.claim_task(task_id=task_id)["lease"]
    page = browse("/board")
    dialog = page.get_by_role("dialog")
    page.get_by_role("button", name="Revoke").click()
    alpha.update(first, "release")
    second = beta.claim_task(task_id=task_id)["lease"]
    refresh(page)
    dialog.get_by_role("button", name="Revoke").click()
    expect(page.get_by_role("alert")).to_contain_text("Nothing was revoked")

    page.get_by_role("button", name="Revoke").click()
    dialog.get_by_role("button", name="Go back").click()
    assert beta.update(second, "heartbeat")["lease"]["state"] == "held"

    page.get_by_role("button", name="Revoke").click()
    dialog.get_by_label("reason").fill("Wrong branch")
    dialog.get_by_role("button", name="Revoke").click()
    expect(page.locator("#ended")).to_contain_text("Revoked")
    assert beta.refused("lease_withdrawn").update(second, "heartbeat")["reason"] == "Wrong branch"


@pytest.mark.parametrize("next_hold", ["lease", "claim"])
@pytest.mark.parametrize("ending", ["release", "expire", "revoke", "reopen"])
def test_nothing_of_the_old_holder_stays_once_another_has_the_work(
    clock, ana, boss, alpha, beta, ending, next_hold
):
    task_id = boss.pool_issue()
    lease = alpha.claim_task(task_id=task_id)["lease"]
    if ending == "release":
        alpha.update(lease, "release")
    elif ending == "expire":
        clock.advance(minutes=15)
    elif ending == "revoke":
        boss.revoke_lease(task_id=task_id, generation=lease["generation"])
    else:
        boss.update_issue(ref="WEB-1", status="done")
        boss.update_issue(ref="WEB-1", status="open")
    assert "alpha" in text_of(ana.get("/board"))

    if next_hold == "lease":
        beta.claim_task(task_id=task_id)
    else:
        beta.start_work(target="WEB-1")
    board = text_of(ana.get("/board"))
    assert ("alpha" in board, "beta for eve" in board) == (False, True)


@pytest.mark.only_on("sqlite")
def test_each_thing_that_needs_a_person_is_settled_on_the_board(boss, alpha, clock, browse):
    parked = park(boss, alpha, clock)
    asked, good, bad = (boss.pool_issue() for _ in range(3))
    attempt(alpha, asked, "release", question="Before tax, or after?")
    attempt(alpha, good, "complete")
    attempt(alpha, bad, "complete")
    claim = alpha.start_work(target="WEB")["claim"]
    alpha.work(claim, "failure", note="The merge broke")
    page = browse("/board")
    rows, dialog = page.locator("#needs-you li:not(.gone)"), page.get_by_role("dialog")
    expect(page).to_have_title("(5) Agent work board · Dibs")

    def press(text, button, typed=None):
        before = rows.count()
        rows.filter(has_text=text).get_by_role("button", name=button).click()
        if typed:
            dialog.get_by_role("textbox").fill(typed)
            dialog.get_by_role("button", name=button).click()
        expect(rows).to_have_count(before - 1)

    page.get_by_label("Answer for WEB-2").fill("After")
    press("Before tax, or after?", "Answer")
    press("needs a licence key", "Requeue", "It is in the vault")
    press("WEB-3", "Accept")
    press("WEB-4", "Send back", "It needs a test")
    press("The merge broke", "Request release", "Start afresh")

    answers = {t: boss.get_task(task_id=t)["task"]["attempts"][-1]["answer"] for t in boss.inbox()}
    assert answers == {parked: "It is in the vault", asked: "After", bad: "It needs a test"}
    assert boss.get_issue(ref="WEB-3")["status"] == "done"
    assert alpha.refused("stop_requested").work(claim, "edit")["reason"] == "Start afresh"


def test_a_closed_project_needs_nobody(clock, ana, boss, alpha):
    park(boss, alpha, clock)
    attempt(alpha, boss.pool_issue(), "complete")
    assert "2 waiting for you" in text_of(ana.get("/board"))
    boss.update_project(project="WEB", status="archived")
    assert "0 waiting for you" in text_of(ana.get("/board"))


def test_the_cap_counts_leases_that_the_page_leaves_out(ana, boss, alpha):
    boss.update_settings(max_leases_per_agent=2)
    alpha.claim_task(task_id=boss.pool_issue())
    assert "At its cap" not in text_of(ana.get("/issues/WEB-1"))
    alpha.claim_task(task_id=boss.pool_issue())
    assert "At its cap" in text_of(ana.get("/issues/WEB-1"))


def test_pause_and_the_cap_are_shown(ana, boss, alpha):
    boss.update_settings(max_leases_per_agent=2)
    alpha.claim_task(task_id=boss.pool_issue())
    assert "At its cap" not in text_of(ana.get("/board"))
    alpha.claim_task(task_id=boss.pool_issue())
    boss.update_project(project="WEB", paused=True)
    assert "At its cap" in text_of(ana.get("/board"))
    for path in ("/board", "/inbox"):
        assert "agents are offered nothing from WEB" in text_of(ana.get(path))


def test_a_group_of_failures_is_one_row_that_leads_to_its_cases(ana, boss):
    group = fail_together(boss, cases=6)
    board = ana.get("/board")
    assert "1 ready in the inbox" in text_of(board)
    assert f'href="/tasks/{group}"' in board.text
    page = text_of(ana.get(f"/tasks/{group}"))
    assert all(f"WEB-T{number} " in page for number in range(1, 7))
    assert "See WEB-G1" in text_of(ana.get("/tasks/failure_triage:WEB-T1"))
