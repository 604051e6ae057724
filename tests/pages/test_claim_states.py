import re

import pytest
from playwright.sync_api import expect

from tests.pages.busy_day import LABELS, seven_states
from tests.pages.looking import text_of

MOVING = "document.getAnimations().map((each) => each.animationName).sort().join()"


def states_on(response):
    return re.findall(r'data-state="(\w+)"', response.text)


@pytest.mark.slow
def test_every_state_is_drawn_with_its_label_in_every_place(clock, ana, boss, alpha):
    targets, flow = seven_states(boss, alpha, clock)
    for path, times in (("/projects", 1), ("/issues", 1), (flow, 1), ("/board", 2)):
        response = ana.get(path)
        assert sorted(states_on(response)) == sorted([*LABELS] * times), path
        assert all(label in text_of(response) for label in LABELS.values())
        assert response.text.count('class="light"') == (2 if path == flow else 0)
    details = {
        "abandoned": "quiet for 2 days",
        "idle": "for 21 min",
        "recovery_required": "The migration conflicts with main",
        "in_execution": "Build · 12 s ago",
    }
    for state, (key, ref) in targets.items():
        for response in (ana.get(f"/projects/{key}"), ana.get(f"/issues/{ref}")):
            assert states_on(response) == [state]
            assert f"{LABELS[state]} {details.get(state, '')}" in text_of(response)
            assert ('class="light"' in response.text) == (state in ("in_execution", "integrating"))


def test_an_ended_claim_is_not_drawn(ana, alpha):
    alpha.work(alpha.start_work(target="WEB")["claim"], "release")
    assert [states_on(ana.get(path)) for path in ("/projects", "/projects/WEB", "/board")] == [
        []
    ] * 3


def test_the_banner_follows_the_state_and_stands_still_under_reduced_motion(alpha, clock, browse):
    claim = alpha.start_work(target="WEB")["claim"]
    page = browse("/projects/WEB")
    page.evaluate("window.loadedOnce = true")
    assert page.evaluate(MOVING) == "circle,hop,hop,hop"
    page.emulate_media(reduced_motion="reduce")
    assert page.evaluate(MOVING) == ""
    page.emulate_media(reduced_motion="no-preference")

    alpha.work(claim, "integrating")
    expect(page.locator(".banner")).to_contain_text("Integrating")
    assert page.evaluate(MOVING) == "circle"
    clock.advance(minutes=15)
    expect(page.locator(".banner")).to_contain_text("Held, idle")
    assert page.evaluate(MOVING) == ""
    assert page.evaluate("window.loadedOnce")


def test_a_lapsed_claim_is_dismissed_from_its_card(alpha, clock, browse):
    alpha.start_work(target="WEB", client="cursor", branch="feat/cart")
    clock.advance(hours=48)
    page = browse("/projects")
    page.get_by_role("button", name="Abandoned").click()
    card = page.get_by_role("dialog", name="The claim on WEB")
    expect(card).to_contain_text("feat/cart")
    card.get_by_role("button", name="Dismiss").click()
    page.locator("#confirm").get_by_role("button", name="Dismiss").click()
    expect(page.get_by_role("status")).to_contain_text("Dismissed")
    assert alpha.get_project(project="WEB")["claim"] is None


@pytest.mark.only_on("sqlite")
def test_closing_a_project_first_names_who_holds_work_in_it(boss, alpha, beta, browse):
    claim = alpha.start_work(target="WEB")["claim"]
    beta.claim_task(task_id=boss.pool_issue())
    page = browse("/projects/WEB")
    page.get_by_label("More actions").click()
    page.get_by_role("button", name="Archive project").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("alpha (dev): claim on WEB")
    expect(dialog).to_contain_text("beta (eve): lease on WEB-1")
    dialog.get_by_role("button", name="Archive project").click()
    expect(page.get_by_text("This project is archived")).to_be_visible()
    assert boss.get_claim(claim_id=claim["claim_id"])["claim"]["end_reason"] == "closed"
