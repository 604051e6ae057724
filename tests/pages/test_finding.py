"""A list shows what its link meant, or says why not."""

import html
import re
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from pages.frame import listing
from tests.pages.busy_day import busy_day
from tests.pages.looking import text_of
from tests.pages.test_lists import listed
from tests.support.factories import MemberFactory, make_api
from workspaces.models import User


@pytest.fixture
def side(boss):
    """Ana's other workspace, which has the project API."""
    api = make_api("manage", member__role="owner", member__workspace__slug="side")
    MemberFactory(workspace=api.agent.workspace, user=User.objects.get(username="ana"))
    api.create_project(key="API", name="The API")
    api.pool_issue(project="API", title="Theirs")
    boss.pool_issue(title="Ours")
    return api


@pytest.mark.on_both
def test_titles_sort_without_regard_to_case(ana, boss):
    for title in ("banana", "Cherry", "Apple"):
        boss.create_issue(project="WEB", title=title)
        boss.create_case(project="WEB", title=title)
    assert listed(ana, "/issues?sort=title") == ["WEB-3", "WEB-1", "WEB-2"]
    assert listed(ana, "/cases?sort=-title") == ["WEB-T2", "WEB-T1", "WEB-T3"]


@pytest.mark.only_on("sqlite")  # PostgreSQL follows its own locale.
def test_so_do_titles_in_other_alphabets(ana, boss):
    for title in ("банан", "Вишня", "Арбуз"):
        boss.create_issue(project="WEB", title=title)
    assert listed(ana, "/issues?sort=title") == ["WEB-3", "WEB-1", "WEB-2"]


def test_an_exact_ref_finds_a_closed_issue(ana, boss):
    boss.create_issue(project="WEB", title="Old", status="done")
    assert listed(ana, "/issues?q=web-1") == ["WEB-1"]
    assert listed(ana, "/issues?q=old") == listed(ana, "/issues?q=WEB-1&status=open") == []


def test_a_list_says_how_many_match(ana, boss, monkeypatch):
    rows = "".join(f"Fault {number}\n" for number in range(52))
    boss.import_issues(project="WEB", file=f"title\n{rows}".encode())
    totals = {"": "1–50 of 52", "page=2": "51–52 of 52", "q=WEB-7": "1 in all"}
    for query, total in totals.items():
        assert total in text_of(ana.get(f"/issues?{query}"))
    monkeypatch.setattr(listing, "MOST_IN_A_TOTAL", 51)
    assert "1–50 of more than 51" in text_of(ana.get("/issues"))


def test_a_person_finds_the_cases_assigned_to_them(boss, alpha, signed_in):
    for assignee in ("user:dev", "user:ana", "agent:alpha", "user:dev"):
        case = boss.create_case(project="WEB", title="Pays")
        assignment = boss.assign_case(ref=case["ref"], assignee=assignee)
    boss.update_assignment(ref=assignment["ref"], status="done")
    dev = signed_in("dev")
    assert "Assigned to me 1" in text_of(page := dev.get("/cases"))
    assert 'href="/cases?assignee=user%3Adev"' in page.text
    assert listed(dev, "/cases?assignee=user:dev") == ["WEB-T1"]
    assert listed(dev, "/cases?assignee=agent:alpha") == ["WEB-T3"]
    assert listed(dev, "/cases?assignee=none") == ["WEB-T4"]


@pytest.mark.parametrize("path", ["/issues", "/inbox", "/cases", "/triage"])
def test_an_unknown_choice_matches_nothing_and_is_named(ana, boss, path):
    boss.pool_issue()
    boss.create_case(project="WEB", title="Pays")
    assert listed(ana, f"{path}?project=NOPE") == []
    assert "sets Project to “NOPE”" in text_of(ana.get(f"{path}?project=NOPE"))


def test_an_unknown_filter_or_order_is_named(ana, boss):
    boss.pool_issue()
    assert "“state=open”, “sort=odd”" in text_of(ana.get("/issues?state=open&sort=odd"))
    assert "“view=odd”" in text_of(ana.get("/inbox?view=odd"))
    assert "not applied" not in text_of(ana.get("/inbox?view=parked"))
    assert "not applied" not in text_of(ana.get("/issues?status=&sort=-title&page=1&q=a"))


def test_a_link_into_the_readers_other_workspace_says_so(ana, side, signed_in):
    links = ["/projects/api", "/issues/API-1", "/tasks/bug:API-1"]
    links += [f"/{page}?project=API" for page in ("issues", "inbox", "digest", "costs")]
    for link in links:
        said = text_of(ana.get(link))
        assert "The project API is in your workspace Side" in said, link
        assert "Ours" not in said and "Theirs" not in said, link
    stranger = signed_in(str(MemberFactory()))
    assert "Side" not in stranger.get("/projects/API").text
    away = {"workspace": "side", "next": "https://elsewhere.example/"}
    assert ana.post("/workspace", away).url == "/board"


def test_a_link_that_fits_two_workspaces_says_which_it_shows(ana, side):
    side.create_project(key="WEB", name="Another web")
    assert "This is WEB in Default" in text_of(ana.get("/issues/WEB-1"))
    clicked = ana.get("/issues/WEB-1", headers={"Referer": "http://testserver/issues"})
    assert "This is WEB in Default" not in text_of(clicked)


@pytest.mark.slow
def test_one_persons_link_opens_the_same_list_for_another(team, side):
    sharer = team.open("/issues", str(side.agent.member))
    sharer.get_by_label("Project").select_option("API")
    sharer.wait_for_url("**/issues?project=API")
    ana = team.open(sharer.url, "ana")
    expect(ana.get_by_text("Nothing matches")).to_be_visible()
    ana.get_by_role("button", name="Switch to Side").click()
    expect(ana.get_by_role("link", name="Theirs")).to_be_visible()
    assert ana.url == sharer.url


@pytest.mark.slow
@pytest.mark.only_on("sqlite")
def test_every_link_of_our_own_is_understood(clock, ana, boss):
    links = {
        urljoin(path, html.unescape(link))
        for path in busy_day(boss, clock).values()
        for link in re.findall(r'href="([/?][^"]*=[^"]*)"', ana.get(path).text)
    }
    assert len(links) > 20
    lost = re.compile("is not applied|is not a choice here")
    assert [link for link in links if lost.search(ana.get(link).getvalue().decode())] == []
