"""Two people act on one thing at once, and neither's words or work are lost."""

import pytest
from playwright.sync_api import expect

from tests.pages.looking import accessibility_faults, scrolls_sideways, text_of
from tests.support.races import staged
from workspaces.models import Member, User

REFUSED = ["status of 400"]
FORMS = [
    ("/issues/WEB-1/edit", "Description", "By ana\nOn two lines", "By dev"),
    ("/cases/WEB-T1/edit", "Steps", "By ana", "By dev"),
    ("/projects/WEB/edit", "Phases", "Plan\nBuild", "Ship"),
    ("/projects/WEB/features/{feature}", "Name", "By ana", "By dev"),
    ("/initiatives/{initiative}/edit", "Description", "By ana", "By dev"),
    ("/settings/webhooks/{webhook}/edit", "Description", "By ana", "By dev"),
    ("/settings", "Lease cap", "7", "9"),
    ("/agents/alpha", "Its own lease cap", "7", "9"),
    ("/agents/alpha", "Daily budget in tokens", "7000", "9000"),
]


def title_edit(client, title, seen="A fault", **more):
    return client.post("/issues/WEB-1/edit", {"title": title, "initial-title": seen, **more})


def save(page, label, text):
    field = page.get_by_label(label, exact=True)
    field.fill(text)
    with page.expect_navigation():
        page.locator("form", has=field).locator("button").last.click()


def test_only_another_value_in_the_same_field_is_a_conflict(ana, boss):
    boss.pool_issue()
    boss.update_issue(ref="WEB-1", title="Theirs", priority="high")
    refused = title_edit(ana, "Mine", description="Also mine")
    assert refused.status_code == 400 and "Their version Theirs" in text_of(refused)
    assert 'value="Mine"' in refused.text and "Also mine" in refused.text
    assert boss.get_issue(ref="WEB-1")["description"] == ""
    assert title_edit(ana, "Theirs", description="Also mine").status_code == 302
    issue = boss.get_issue(ref="WEB-1")
    assert (issue["description"], issue["priority"]) == ("Also mine", "high")


def test_a_save_that_waits_for_another_sees_it(transactional_db, ana, boss):
    boss.pool_issue()
    _, later = staged(
        lambda: boss.update_issue(ref="WEB-1", title="Theirs"), lambda: title_edit(ana, "Mine")
    )
    assert (later.status_code, boss.get_issue(ref="WEB-1")["title"]) == (400, "Theirs")


def test_admin_shows_a_conflict_too(ana, boss):
    User.objects.filter(username="ana").update(is_staff=True, is_superuser=True)
    boss.pool_issue(title="Theirs")
    issue = boss.agent.workspace.projects.get().issues.get()
    address = f"/admin/tracker/issue/{issue.pk}/change/"
    refused = ana.post(address, {"title": "Mine", "initial-title": "A fault"}).text
    assert "It is now: Theirs" in refused and 'name="initial-title" value="Theirs"' in refused
    assert boss.get_issue(ref="WEB-1")["title"] == "Theirs"


@pytest.mark.slow
def test_every_edit_form_shows_the_later_save_both_texts(team, boss):
    Member.objects.filter(user__username="dev").update(role="owner")
    boss.pool_issue()
    boss.create_case(project="WEB", title="Pay")
    ids = {
        "feature": boss.create_feature(project="WEB", name="Cart")["id"],
        "initiative": boss.create_initiative(name="Spring")["id"],
        "webhook": boss.create_webhook(url="https://hooks.example/dibs", enabled=False)["id"],
    }
    ana, dev = team.open("/board"), team.open("/board", "dev", tolerate=REFUSED)
    for address, label, first, second in FORMS:
        for page in (ana, dev):
            page.goto(address.format(**ids))
        save(ana, label, first)
        save(dev, label, second)
        expect(dev.locator(".as-typed")).to_have_text(first)
        expect(dev.get_by_label(label, exact=True)).to_have_value(second)
        if "issues" in address:
            assert accessibility_faults(dev) == [] and not scrolls_sideways(dev)
            dev.set_viewport_size({"width": 1280, "height": 720})

        both = f"{first}0" if first.isdigit() else f"{first} and {second}"
        save(dev, label, both)
        ana.goto(address.format(**ids))
        expect(ana.get_by_label(label, exact=True)).to_have_value(both)


@pytest.mark.slow
def test_one_person_watches_anothers_edit_arrive_on_the_timeline(team, boss):
    boss.pool_issue(description="First")
    ana, dev = team.open("/issues/WEB-1"), team.open("/issues/WEB-1/edit", "dev")
    dev.get_by_label("Priority").select_option("high")
    save(dev, "Description", "Second")
    timeline = ana.locator("#timeline")
    expect(timeline).to_contain_text("dev edited it")
    expect(timeline).to_contain_text("Priority None → High")
    timeline.get_by_text("Description: before and after").click()
    expect(timeline.locator(".as-typed")).to_have_text(["First", "Second"])
    assert accessibility_faults(ana) == [] and not scrolls_sideways(ana)


@pytest.mark.slow
def test_two_people_see_one_count_after_a_late_merge(team, boss, alpha, beta):
    alpha.update(alpha.claim_task(task_id=boss.pool_issue())["lease"], "release", note="Too hard")
    claim = beta.start_work(target="WEB-1")["claim"]
    team.wait(hours=49)
    ana, dev = team.open("/agents/beta"), team.open("/digest", "dev")
    expect(ana.locator("#record")).to_contain_text("0 done")
    beta.work(claim, "merged", commit="abc1234")
    expect(ana.locator("#record")).to_contain_text("1 done")
    dev.reload()
    expect(dev.locator("#done li")).to_contain_text(["beta"])
    expect(dev.locator("#done")).not_to_contain_text("alpha")


@pytest.mark.slow
def test_a_keys_open_page_notices_that_another_person_revoked_it(team, alpha):
    alpha.whoami()
    address = f"/settings/keys/{alpha.agent.keys.get().pk}"
    dev, ana = team.open(address, "dev"), team.open(address)
    expect(dev.locator("#first-call")).to_contain_text("alpha is connected")
    ana.get_by_role("button", name="Revoke").click()
    ana.get_by_role("dialog").get_by_role("button", name="Revoke").click()
    expect(dev.locator("#first-call")).to_contain_text("This key was revoked")
