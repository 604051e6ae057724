import pytest
from django.db.models import Model

from tests.pages.busy_day import busy_day
from tests.pages.looking import accessibility_faults, queries_for, scrolls_sideways, text_of
from tests.support.factories import MemberFactory


@pytest.mark.only_on("sqlite")
@pytest.mark.slow
def test_every_page_is_accessible_and_fits_a_phone(boss, clock, browse):
    paths = [*busy_day(boss, clock).values(), "/no-such-page", "/issues/WEB-999"]
    page = browse("/board", tolerate=["404"], reduced_motion="reduce")
    faults = []
    for path in paths:
        page.set_viewport_size({"width": 1280, "height": 800})
        page.goto(path)
        if path == "/issues":
            page.get_by_label("Select WEB-1", exact=True).check()
            page.get_by_role("button", name="Recovery required").click()
        faults += accessibility_faults(page)
        page.keyboard.press("Escape")
        if scrolls_sideways(page):
            faults.append(f"{path} is wider than a phone")
    assert faults == []


@pytest.mark.slow
def test_no_pages_query_count_grows_with_its_rows(clock, ana, boss, monkeypatch):
    # A list is counted once it has a second page, so keep both days' holds on the first.
    monkeypatch.setattr("pages.holds.HOLDS_SHOWN", 100)
    paths = busy_day(boss, clock).values()
    before = {path: queries_for(ana, path) for path in paths}
    busy_day(boss, clock, prefix="Q")
    after = {path: queries_for(ana, path) for path in paths}
    assert {path: count for path, count in after.items() if count > before[path]} == {}


@pytest.mark.slow
def test_no_page_reads_a_column_that_it_left_out(clock, ana, boss, monkeypatch):
    paths, read_late = busy_day(boss, clock).values(), set()
    refresh = Model.refresh_from_db

    def note(row, **options):
        read_late.update(f"{type(row).__name__}.{name}" for name in options.get("fields", ()))
        refresh(row, **options)

    monkeypatch.setattr(Model, "refresh_from_db", note)
    assert {ana.get(path).status_code for path in paths} == {200}
    assert read_late == set()


def test_empty_pages_say_what_to_do_next(signed_in):
    MemberFactory(user__username="noor", role="owner")
    client = signed_in("noor")
    advice = {
        "/board": "Create a project",
        "/inbox": "Assign an issue",
        "/issues": "An issue belongs to a project",
        "/issues/new": "An issue needs an active project",
        "/projects": "Create the first project",
        "/initiatives": "Create the first initiative",
    }
    for path, words in advice.items():
        assert words in text_of(client.get(path, follow=True))


@pytest.mark.parametrize(
    "path",
    [
        "/issues/WEB-0",
        "/issues/a%00b",
        "/projects/NOPE/edit",
        "/tasks/odd",
        "/initiatives/" + "9" * 30,
        "/nowhere",
    ],
)
def test_an_address_that_names_nothing_is_a_not_found_page(ana, path):
    response = ana.get(path)
    assert (response.status_code, "Not found" in text_of(response)) == (404, True)


@pytest.mark.parametrize("zone", ["Mars/Olympus", "../etc", "Europe", "", "%00"])
def test_an_unknown_time_zone_means_utc(clock, ana, zone):
    ana.cookies["dibs_zone"] = zone
    assert "Created by boss · 4 Mar, 09:00" in text_of(ana.get("/projects/WEB"))
