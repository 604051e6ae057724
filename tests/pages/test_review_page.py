import re

from tests.pages.looking import text_of
from tests.reviews.conftest import ONE, REF, TWO, team  # noqa: F401


def press(client, page, label, **more):
    """Send the form of that button as the page has it."""
    form = next(each for each in page.text.split("<form") if f">{label}</button>" in each)
    fields = dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', form))
    return text_of(client.post(re.search('action="(.*?)"', form)[1], fields | more, follow=True))


def test_the_page_shows_the_work_and_acts_only_on_the_commit_it_showed(team, signed_in):  # noqa: F811
    eve = signed_in("lee")  # A Developer who manages nothing, and is not the reviewer's person.
    team.boss.connect_github(project="WEB", repository="acme/web")
    team.build(note="Rounded <b>it</b>", branch="<i>fix")
    stale = eve.get("/issues/WEB-1/review")
    assert f'href="https://github.com/acme/web/compare/main...{ONE}"' in stale.text
    assert all(words in stale.text for words in ("The brief", "Rounded &lt;b&gt;", "&lt;i&gt;fix"))

    for commit in (TWO, ""):
        team.boss.update_issue(**REF, status="open")
        team.build(commit=commit)
        for label in ("Approve", "Request changes", "Accept without merging"):
            assert "another commit" in press(eve, stale, label, note="No")
        assert (team.issue["status"], team.issue["approved"]) == ("in_review", False)

    team.to_review()
    press(eve, eve.get("/issues/WEB-1/review"), "Approve that commit", commit="abcdef12")
    assert (team.issue["approved_commit"], team.issue["approved_by"]) == ("abcdef12", "user:lee")
    team.to_land()
    press(signed_in("eve"), eve.get("/issues/WEB-1/review"), "Request changes", note="After all")
    assert team.issue["comments"][-1]["text"] == "After all"
    team.build()
    press(eve, eve.get("/issues/WEB-1/review"), "Accept without merging")
    assert team.offered() == ["bug:WEB-2"]


def test_needs_you_has_only_what_no_agent_will_see_to(team, ana):  # noqa: F811
    def needs():
        return ana.get("/board").context["needs"].yours

    team.build()
    assert needs().count == 0
    team.review()
    team.fail_to_land("default_branch_red", note="3 failed")
    assert needs().count == 1 and "fails its check by itself" in text_of(ana.get("/board"))
    press(ana, ana.get("/board"), "Dismiss")
    assert needs().count == 0

    team.fail_to_land("not_pushed")
    assert needs().count == 1 and "never pushed" in text_of(ana.get("/issues/WEB-1"))
    team.boss.update_issue(**REF, status="open")
    team.build(commit="")
    team.review()
    assert needs().count == 1 and "no commit was recorded for fix" in text_of(ana.get("/board"))
