"""What holds for every page of settings, agents and testing."""

import pytest
from django.utils import timezone

from pages.frame.listing import PAGE_SIZE
from tests.pages.full_workspace import EMPTY_PAGES, FORMS, fill
from tests.pages.looking import accessibility_faults, queries_for, scrolls_sideways
from workspaces import log
from workspaces.actors import Actor


def test_every_page_opens_empty_and_asks_no_more_for_more_rows(ana, boss, alpha):
    assert all(queries_for(ana, path) for path in EMPTY_PAGES.values())
    pages = fill(boss, alpha)
    # A list is counted only once it is over a page long, which the Logs soon are.
    entries = {f"bug:WEB-{number}": {} for number in range(PAGE_SIZE)}
    log.record_each(Actor.server(boss.agent.workspace), "task.pinned", entries, timezone.now())
    few = {name: queries_for(ana, path) for name, path in pages.items()}
    fill(boss, alpha, "B")
    assert {name: queries_for(ana, path) for name, path in pages.items()} == few


def test_users_text_stays_text_and_odd_addresses_do_no_harm(ana, boss, alpha):
    odd = "?q=%00%27&page=99999999999999999999&sort=-x&status=x&hours=x&feature=%FF&client=x"
    for path in (fill(boss, alpha) | FORMS).values():
        assert "<img src=x" not in ana.get(path).text, path
        assert ana.get(path.partition("?")[0] + odd).status_code == 200, path
        assert ana.post(path, {}).status_code in (200, 302, 400), path
    for path in ("/settings/keys/", "/settings/webhooks/", "/projects/WEB/features/", "/cases/"):
        assert ana.get(path + "9" * 30).status_code == 404


@pytest.mark.only_on("sqlite")
@pytest.mark.slow
def test_every_page_is_accessible_and_fits_a_phone(browse, boss, alpha):
    page, faults = browse("/settings"), []
    for path in (fill(boss, alpha) | FORMS).values():
        page.set_viewport_size({"width": 1280, "height": 800})
        page.goto(path)
        faults += accessibility_faults(page)
        faults += [f"{path} scrolls sideways"] * scrolls_sideways(page)
    assert faults == []
