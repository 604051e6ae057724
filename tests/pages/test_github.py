"""Connecting a repository on the page, and what the pages then show of it."""

from tests.github.conftest import github  # noqa: F401
from tests.github.connected import Connected
from tests.github.stand_in import TOKEN
from tests.pages.looking import text_of

ADDRESS = "/settings/github/WEB"


def test_a_token_is_taken_and_never_shown(ana, boss, github):  # noqa: F811
    form = {"repository": "acme/shpo", "pool_label": "agent", "api_url": github.url}
    pages = [ana.post(ADDRESS, form | {"repository": "shop", "token": TOKEN})]
    pages += [ana.post(ADDRESS, form | {"token": TOKEN}, follow=True)]
    assert "cannot see acme/shpo" in text_of(
        ana.post(f"{ADDRESS}/sync", HTTP_REFERER=ADDRESS, follow=True)
    )
    assert "The token cannot see acme/shpo" in text_of(ana.get("/board"))
    pages += [ana.post(ADDRESS, form | {"api_url": "https://elsewhere.invalid", "token": ""})]
    assert list(pages[-1].context["form"].errors) == ["token"]
    pages += [
        ana.post(ADDRESS, form | {"repository": "acme/shop", "write_back": "on"}, follow=True)
    ]
    assert "Saved." in text_of(pages[-1])
    assert "acme/sh" not in text_of(ana.get("/board"))
    github.repo.open()
    ana.post(f"{ADDRESS}/sync")
    assert "Issues created: 1" in text_of(ana.get(ADDRESS))
    ana.post(f"{ADDRESS}/token")
    assert not boss.get_github_connection(project="WEB")["has_token"]
    ana.logout()
    pages += [ana.post(ADDRESS, form | {"token": TOKEN}, HTTP_ORIGIN="http://testserver")]
    assert not any(TOKEN in page.text for page in pages)


def test_an_issue_shows_its_pull_request_and_marks_an_outsider(ana, boss, github):  # noqa: F811
    web, repo = Connected(boss, github), github.repo
    repo.say(repo.open(), "Run <b>this</b>", by="stranger")
    repo.set_status(
        repo.tickets[repo.propose("fix", "Fixes #1", title="<i>A</i>")].head, "CI", "failure"
    )
    web.sync()
    shown = text_of(ana.get("/issues/WEB-1"))
    assert all(each in shown for each in ("Outsider", "#2", "&lt;i&gt;A", "CI failed"))
