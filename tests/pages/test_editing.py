import pytest
from playwright.sync_api import expect

from tests.pages.busy_day import attempt
from tests.pages.looking import text_of
from tracker.models import Issue


@pytest.mark.only_on("sqlite")
def test_from_no_project_to_a_finished_task(boss, alpha, browse):
    boss.delete_project(project="WEB")
    page = browse("/board")
    page.get_by_role("link", name="New project").click()
    page.get_by_label("Name").fill("Shop")
    page.get_by_label("Key", exact=True).fill("shop")
    page.get_by_role("button", name="Create project").click()
    page.get_by_role("link", name="New issue").click()
    page.get_by_label("Title").fill("The cart forgets")
    page.keyboard.press("Control+Enter")
    page.get_by_role("button", name="Assign to Any agent").click()
    expect(page.locator("#inbox-status")).to_contain_text("Ready")

    attempt(alpha, "bug:SHOP-1", "complete", note="Kept in the session")
    expect(page.locator("#timeline")).to_contain_text("Kept in the session")
    page.get_by_role("button", name="Accept").click()
    expect(page.locator("#timeline")).to_contain_text("ana changed the status to done")


def test_saving_keeps_what_an_agent_changed_while_the_form_was_open(boss, alpha, browse):
    untouched = {
        "title": "Two\nlines",
        "description": "\n  Indented\r\nand so on\n",
        "labels": ["a, b"],
        "due_at": "2031-05-06T07:08:09Z",
        "repro_links": ["https://example.com/a,b"],
    }
    boss.create_issue(project="WEB", priority="low", feature="Cart", **untouched)
    page = browse("/issues/WEB-1/edit", tolerate=["400"], timezone_id="Asia/Tokyo")
    page.reload()
    expect(page.get_by_label("Due")).to_have_value("2031-05-06T16:08")
    alpha.update_issue(ref="WEB-1", priority="critical", assignee="any_agent")

    page.get_by_label("Feature").fill("")
    page.get_by_label("Blocked by").fill("web-99")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_label("Blocked by")).to_be_focused()
    expect(page.get_by_label("Blocked by")).to_have_value("web-99")
    expect(page.locator(".field-error")).to_have_text("There is no issue WEB-99.")
    page.get_by_label("Blocked by").fill("")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#properties")).to_contain_text("6 May 2031, 16:08")

    expected = untouched | {"priority": "critical", "assignee": "any_agent", "feature": None}
    assert boss.get_issue(ref="WEB-1").items() >= expected.items()


def test_a_new_issue_stores_every_field_with_times_in_the_readers_zone(ana, boss):
    boss.pool_issue()
    ana.cookies["dibs_zone"] = "America%2FNew_York"
    typed = {"project": "WEB", "title": "Slow", "kind": "chore", "assignee": "user:ana"}
    lists = {"labels": "ui, , api", "blocked_by": "web-1", "repro_links": "https://a.example\r\n"}
    ana.post("/issues/new", typed | lists | {"due_at": "2031-01-02T09:00", "description": "a\r\nb"})
    stored = {
        "labels": ["ui", "api"],
        "blocked_by": ["WEB-1"],
        "repro_links": ["https://a.example"],
        "due_at": "2031-01-02T14:00:00Z",
        "description": "a\nb",
    }
    assert boss.get_issue(ref="WEB-2").items() >= (typed | stored).items()


@pytest.mark.parametrize(
    ("path", "typed", "field"),
    [
        ("/issues/new", {"title": "x" * 1001}, "title"),
        ("/issues/new", {"title": "a\0b"}, "title"),
        ("/issues/new", {"repro_links": "ftp://example.com"}, "repro_links"),
        ("/issues/new", {"due_at": "soon"}, "due_at"),
        ("/issues/new", {"due_at": "0001-01-01T00:00"}, "due_at"),
        ("/issues/new", {"priority": "urgent"}, "priority"),
        ("/issues/new", {"labels": "issue", "blocked_by": "WEB-99"}, "blocked_by"),
        ("/projects/new", {"key": "WEB"}, "key"),
        ("/projects/new", {"key": "9"}, "key"),
        ("/initiatives/new", {"projects": "WEB, NOPE"}, "projects"),
    ],
)
def test_a_mistake_marks_its_field_and_keeps_what_was_typed(ana, boss, path, typed, field):
    fine = {"project": "WEB", "title": "Fine", "name": "Fine", "description": "A long thought"}
    response = ana.post(path, fine | typed)
    assert (response.status_code, list(response.context["form"].errors)) == (400, [field])
    assert "A long thought</textarea>" in response.text
    assert not Issue.objects.exists()
    assert (len(boss.list_projects()["items"]), boss.list_initiatives()["items"]) == (1, [])


def test_a_project_and_an_initiative_are_edited_and_deleted(ana, boss):
    edit = {"name": "Shop", "lead": "ana", "phases": "Plan\r\nBuild, then ship"}
    ana.post("/projects/WEB/edit", edit | {"review_unblocks": "on"})
    stored = edit | {"phases": ["Plan", "Build, then ship"], "review_unblocks": True}
    assert boss.get_project(project="WEB").items() >= stored.items()

    flow = ana.post("/initiatives/new", {"name": "Launch"}).url
    ana.post(f"{flow}/edit", {"name": "Launch", "projects": "web"})
    assert "1 · WEB Shop" in text_of(ana.get(flow))
    ana.post(f"{flow}/delete")
    ana.post("/projects/WEB/delete")
    assert [ana.get(path).status_code for path in (flow, "/projects/WEB")] == [404, 404]


def test_the_timeline_has_every_attempt_and_update_newest_first(clock, ana, boss, alpha, beta):
    task_id = boss.pool_issue()
    attempt(alpha, task_id, "release", question="Which tax?", links=["https://example.com/pr/1"])
    clock.advance(minutes=1)
    ana.post(f"/tasks/{task_id}/requeue", {"answer": "The local one"})
    clock.advance(minutes=1)
    claim = beta.start_work(target="WEB-1")["claim"]
    beta.work(claim, "update", note="Half way")
    beta.work(claim, "merged", commit="abc1234", keep_open=True)

    def timeline(query=""):
        return text_of(ana.get(f"/issues/WEB-1{query}")).partition("Timeline")[2]

    shown = timeline()
    told = ["merged abc1234", "Half way", "beta claimed it", "The local one", "Which tax?", "pr/1"]
    assert sorted(told, key=shown.index) == told

    claim = beta.start_work(target="WEB-1")["claim"]
    for number in range(50):
        beta.work(claim, "update", note=f"Step {number}")
    assert "Which tax?" not in timeline()
    assert "Which tax?" in timeline("?history=all")
