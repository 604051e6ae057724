import re

import pytest
from playwright.sync_api import expect

from tests.pages.busy_day import attempt, park
from tests.pages.looking import text_of


def listed(client, path):
    return re.findall(r'aria-label="Select (WEB-\w+)"', client.get(path).text)


@pytest.fixture
def four_issues(boss, alpha):
    boss.pool_issue(title="Оплата fails", priority="low", labels=["ui"])
    boss.create_issue(project="WEB", title="100% slow", priority="critical", feature="Cart")
    boss.create_issue(project="WEB", title="Cart fails", kind="chore", assignee="agent:alpha")
    boss.create_issue(project="WEB", title="Old", status="done")


def test_issues_are_searched_filtered_and_sorted_by_the_address(ana, four_issues):
    expected = {
        "": [3, 2, 1],
        "status=": [4, 3, 2, 1],
        "status=done": [4],
        "q=FAILS+cart": [3],
        "q=оплата": [1],
        "q=%25": [2],
        "q=web-2": [2],
        "label=ui": [1],
        "feature=Cart": [2],
        "kind=chore&project=WEB": [3],
        "priority=none": [3],
        "assignee=any_agent": [1],
        "assignee=agent:alpha": [3],
        "assignee=none": [2],
        "sort=-priority": [2, 3, 1],
        "sort=created": [1, 2, 3],
        "sort=password&page=-1&q=%00": [3, 2, 1],
        "status=odd&assignee=x": [],
        "page=" + "9" * 50: [],
    }
    found = {query: [int(ref[4:]) for ref in listed(ana, f"/issues?{query}")] for query in expected}
    assert found == expected


def test_pages_cover_every_row_once_and_keep_the_filters(clock, ana, boss):
    for _ in range(51):
        boss.create_issue(project="WEB", title="Same")
    assert 'href="?q=same&amp;page=2"' in ana.get("/issues?q=same").text
    assert len({*listed(ana, "/issues?q=same"), *listed(ana, "/issues?q=same&page=2")}) == 51
    assert 'rel="next"' not in ana.get("/issues?page=2").text


@pytest.mark.only_on("sqlite")
def test_searching_selecting_and_assigning_by_keyboard(boss, four_issues, browse):
    page = browse("/board")
    page.keyboard.type("gi")
    page.wait_for_url("**/issues")
    page.keyboard.type("/slow")
    expect(page.locator("tbody tr")).to_have_count(1)
    assert page.url.endswith("/issues?q=slow")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.press("Shift+Tab")
    page.keyboard.type("jx")
    page.evaluate("addEventListener('submit', () => (window.submitted = true))")
    page.get_by_label("Select WEB-2").press("Enter")
    assert page.evaluate("window.submitted") is None
    expect(page.locator("#bulk")).to_contain_text("1 selected")
    page.locator("#bulk").get_by_role("button", name="Assignee").press("Enter")
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Any agent")).to_be_focused()
    page.keyboard.press("Enter")
    page.get_by_role("dialog").get_by_role("button", name="Any agent").press("Enter")
    expect(page.get_by_text("Changed: 1 of 1.")).to_be_visible()
    assert page.url.endswith("/issues?q=slow")
    assert boss.inbox() == ["bug:WEB-2", "bug:WEB-1"]


def test_a_bulk_change_names_the_rows_that_it_left(boss, alpha, beta, four_issues, signed_in):
    beta.start_work(target="WEB-2")
    change = {"selected": ["WEB-1", "WEB-2", "WEB-3"], "change": "status=cancelled"}
    said = text_of(signed_in("dev").post("/issues/change", change, follow=True))
    assert (
        "Changed: 2 of 3. 1 left unchanged. WEB-2: This would end beta&#x27;s claim on WEB-2"
        in said
    )
    assert [row["ref"] for row in boss.list_issues(project="WEB", status="open")["items"]] == [
        "WEB-2"
    ]


def test_the_inbox_is_in_the_agents_order_with_each_scores_parts(clock, ana, boss):
    boss.pool_issue(priority="low", labels=["UI"])
    clock.advance(days=3)
    boss.pool_issue(priority="high", repro_command="make", due_at="2020-01-01T00:00:00Z")
    boss.create_case(project="WEB", title="Pay", status="accepted", automation="automated")
    assert listed(ana, "/inbox") == [task.partition(":")[2] for task in boss.inbox()]
    shown = text_of(ana.get("/inbox"))
    assert "56 WEB-2 A fault +40 High priority +8 Has a repro pack +8 Overdue" in shown
    assert "13 WEB-1 A fault +10 Low priority +3 3 days in the pool" in shown
    assert listed(ana, "/inbox?label=ui&project=WEB") == ["WEB-1"]
    assert listed(ana, "/inbox?source=spec_gap") == ["WEB-T1"]


def test_each_task_that_is_kept_out_is_in_its_own_view(clock, ana, boss, alpha):
    parked = park(boss, alpha, clock)
    attempt(alpha, cooling := boss.pool_issue(), "release", failed=True)
    alpha.claim_task(task_id=boss.pool_issue())
    boss.pool_issue(blocked_by=["WEB-3"])
    boss.pool_issue(assignee="agent:alpha")
    views = {"parked": 1, "waiting": 2, "all": 3, "blocked": 4, "assigned": 5}
    for view, number in views.items():
        assert listed(ana, f"/inbox?view={view}") == [f"WEB-{number}"]
    assert "The inbox is empty" in text_of(ana.get("/inbox"))

    ana.post("/tasks/steer", {"do": "requeue", "selected": [parked, cooling]})
    assert boss.inbox() == [parked, cooling]


def test_pinning_and_snoozing_change_what_agents_see(clock, ana, boss):
    high, low = boss.pool_issue(priority="high"), boss.pool_issue(priority="low")
    ana.post("/tasks/steer", {"do": "pin", "selected": [low]})
    assert boss.inbox() == [low, high]
    assert "+10 Low priority Pinned" in text_of(ana.get("/board"))

    ana.cookies["dibs_zone"] = "Asia/Tokyo"
    ana.post(f"/tasks/{low}/steer", {"until": "2030-03-05T09:00"})
    ana.post(f"/tasks/{high}/steer", {"do": "hour"})
    assert boss.get_task(task_id=low)["task"]["available_at"] == "2030-03-05T00:00:00Z"
    assert "it is snoozed, until 5 Mar, 09:00" in text_of(ana.get("/issues/WEB-2"))
    ana.post(f"/tasks/{high}/steer", {"do": "wake"})
    assert boss.inbox() == [high]
