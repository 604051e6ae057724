import re

import pytest
from playwright.sync_api import expect

from pages.attempt_log import CHARACTERS_FOLLOWED
from tests.pages.looking import refresh, text_of

FIRST = {"task_id": "bug:WEB-1", "generation": 1}
LOG = "/tasks/bug:WEB-1/log"


pytestmark = pytest.mark.usefixtures("clock")  # Before anyone signs in.


@pytest.fixture
def lease(clock, boss, alpha):
    return alpha.claim_task(task_id=boss.pool_issue())["lease"]


def test_an_unknown_cost_is_never_shown_as_zero(ana, alpha, beta, lease):
    pages = ("/costs", "/issues/WEB-1", "/projects/WEB", "/agents/alpha")
    for path in pages:
        text = text_of(ana.get(path))
        assert "unknown" in text and "$" not in text, path
    alpha.update(lease, "release")
    alpha.session("s2").claim_task(task_id="bug:WEB-1")
    alpha.report_usage(**FIRST, cost_usd=1.5, input_tokens=2000)
    for path in pages:
        assert "at least $1.50" in text_of(ana.get(path)).lower(), path
    assert "$1.50, 2,000 tokens" in text_of(ana.get("/issues/WEB-1"))


def test_the_chart_has_a_bar_for_each_day_as_high_as_its_cost(clock, ana, boss, alpha, lease):
    alpha.report_usage(**FIRST, cost_usd=1, output_tokens=30)
    clock.advance(days=6)
    alpha.report_usage(**FIRST, cost_usd=5, output_tokens=40)
    alpha.claim_task(task_id=boss.pool_issue())

    def bars(query):
        pattern = r'<polygon class="(\w+)" points="\S+ ([\d.]+),([\d.]+) .*?<title>(.*?)<'
        return re.findall(pattern, ana.get(f"/costs?last=7{query}").text)

    assert bars("") == [
        ("blue", "14.3", "750.0", "4 Mar: $1.00"),
        ("amber", "871.4", "0.0", "10 Mar: at least $4.00"),
    ]
    assert [bar[2] for bar in bars("&chart=tokens")] == ["250.0", "750.0"]
    assert bars("&agent=boss") == []
    assert ana.get("/costs?since=soon").status_code == 400


@pytest.mark.parametrize(
    ("page", "form", "fields"),
    [
        ("/settings", "/settings", {"abandon_after_hours": 48, "max_leases_per_agent": 20}),
        ("/projects/WEB/edit", "/projects/WEB/edit", {}),
        ("/agents/alpha", "/agents/alpha/budget", {}),
    ],
)
def test_a_budget_is_set_on_its_page_and_needs_a_person_while_it_is_spent(
    ana, signed_in, alpha, lease, page, form, fields
):
    def post(client, old, new):
        budget = {"daily_budget_usd": new, "initial-daily_budget_usd": old}
        return client.post(form, {"name": "Shop", **fields, **budget}).status_code

    alpha.report_usage(**FIRST, cost_usd=3)
    assert (post(signed_in("dev"), "", "2.50"), post(ana, "", "2.50")) == (403, 302)
    assert 'value="2.5"' in ana.get(page).text
    board = ana.get("/board")
    assert "is over its daily budget Budget just now It has spent $3.00 of $2.50." in text_of(board)
    assert f'href="{page}">Change the budget' in board.text
    assert "Change the budget" not in signed_in("dev").get("/board").text
    assert "$3.00 of $2.50" in text_of(ana.get("/costs"))
    post(ana, "2.5", "")
    assert "daily budget" not in text_of(ana.get("/board"))


def test_a_person_is_told_of_spending_that_a_budget_in_dollars_misses(ana, boss, alpha, lease):
    def is_told():
        told = "1 attempt by alpha reported tokens but no cost"
        (answer,) = {told in text_of(ana.get(page)) for page in ("/board", "/costs")}
        return answer

    alpha.report_usage(**FIRST, output_tokens=900)
    boss.update_agent(name="alpha", daily_budget_usd=5)
    assert not is_told()  # Claude Code gives its cost only at its end.
    alpha.update(lease, "complete")
    assert is_told()
    boss.update_agent(name="alpha", daily_budget_usd=None)
    assert not is_told()
    boss.update_settings(daily_budget_usd=5)
    assert is_told()
    boss.update_project(project="WEB", daily_budget_tokens=1000)
    assert not is_told()
    boss.update_project(project="WEB", daily_budget_tokens=None)
    alpha.report_usage(**FIRST, cost_usd=1)
    assert not is_told()


def test_a_long_log_shows_its_end_until_asked_for_all(clock, ana, alpha, lease):
    alpha.append_log(**FIRST, offset=0, text="The start" + "." * CHARACTERS_FOLLOWED)
    alpha.append_log(**FIRST, offset=CHARACTERS_FOLLOWED + 16, text="The end")
    followed, whole = ana.get(LOG), ana.get(f"{LOG}?all=1")
    assert "7 characters left out …] The end" in text_of(followed)
    assert ["The start" in page.text for page in (followed, whole)] == [False, True]
    assert ["data-live" in page.text for page in (followed, whole)] == [True, False]
    assert f'href="{LOG}?generation=1"' in ana.get("/issues/WEB-1").text
    assert [ana.get(f"{LOG}?generation={n}").status_code for n in ("2", "x")] == [404, 400]
    clock.advance(hours=1)
    assert "data-live" not in ana.get(LOG).text


@pytest.mark.only_on("sqlite")
def test_the_board_leads_to_a_log_that_grows_and_stays_text(browse, alpha, lease):
    end = alpha.append_log(**FIRST, offset=0, text="a line\n" * 200)["next_offset"]
    page = browse("/board")
    page.get_by_role("link", name="Log", exact=True).click()
    expect(page.get_by_text("Running")).to_be_visible()
    markup = "</pre><img src=x onerror=alert(1)>\x1b[2J"
    alpha.append_log(**FIRST, offset=end, text=markup)
    alpha.update(lease, "complete")
    refresh(page)
    expect(page.locator("#output span").last).to_have_text(markup)
    expect(page.locator("#output span").last).to_be_in_viewport()
    expect(page.get_by_text("Completed")).to_be_visible()
