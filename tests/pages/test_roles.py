"""A control that a role cannot use is not shown, and its address refuses that role."""

import pytest
from django.db import transaction
from django.test import Client

from tests.pages.busy_day import park
from tests.support.factories import MemberFactory, make_api
from tests.support.passes import first_on_both_databases

MANAGERS = {"ana", "admin", "lead"}
BUILDERS = {"ana", "admin", "dev", "eve"}
PEOPLE = MANAGERS | BUILDERS | {"qa"}
# The page with the control, the control's address, what it posts, and who may use it.
CONTROLS = [
    ("/board", "/tasks/bug:WEB-2/revoke", {"generation": 1}, MANAGERS | {"dev"}),
    ("/board", "/claims/{live}/request-release", {}, MANAGERS | {"dev"}),
    ("/board", "/claims/{lapsed}/dismiss", {}, MANAGERS),
    ("/board", "/tasks/bug:WEB-1/requeue", {}, MANAGERS),
    ("/issues/WEB-2", "/tasks/bug:WEB-2/steer", {"do": "pin"}, MANAGERS),
    ("/issues/WEB-3", "/issues/WEB-3/delete", {}, MANAGERS | {"dev"}),
    ("/issues/WEB-3", "/issues/WEB-3/edit", {"title": "Another"}, PEOPLE),
    ("/projects", "/projects/new", {"key": "NEW", "name": "New"}, BUILDERS),
    ("/projects/WEB", "/projects/WEB/edit", {"name": "Shop"}, MANAGERS),
    ("/projects/WEB", "/projects/WEB/change", {"status": "archived"}, MANAGERS),
    ("/projects/WEB", "/projects/WEB/delete", {}, {"ana", "admin"}),
    ("/initiatives", "/initiatives/new", {"name": "Launch"}, BUILDERS),
    ("/initiatives/{flow}", "/initiatives/{flow}/delete", {}, BUILDERS),
]


@pytest.fixture
def ids(clock, boss, alpha, beta):
    """`dev`'s agent holds everything. `lead` is a QA member who leads WEB."""
    for name, role in (("admin", "admin"), ("lead", "qa"), ("qa", "qa")):
        MemberFactory(user__username=name, role=role)
    boss.update_project(project="WEB", lead="lead")
    park(boss, alpha, clock)
    lapsed = alpha.start_work(target="WEB")["claim"]["claim_id"]
    clock.advance(hours=48)
    alpha.claim_task(task_id=boss.pool_issue())
    live = alpha.start_work(target=boss.pool_issue()[4:])["claim"]["claim_id"]
    return {"live": live, "lapsed": lapsed, "flow": boss.create_initiative(name="Checkout")["id"]}


@pytest.mark.parametrize("person", first_on_both_databases(*sorted(PEOPLE)))
@pytest.mark.slow
def test_a_control_is_shown_to_those_whom_the_server_allows(ids, signed_in, person):
    client = signed_in(person)
    for page, address, fields, allowed in CONTROLS:
        page, address = page.format(**ids), address.format(**ids)
        with transaction.atomic():
            is_shown = f'"{address}"' in client.get(page).text
            status = client.post(address, fields).status_code
            transaction.set_rollback(True)
        assert (is_shown, status) == ((True, 302) if person in allowed else (False, 403)), address


def test_another_workspace_sees_and_changes_nothing(ids, boss, signed_in):
    make_api(member__workspace__slug="other", member__role="owner", member__user__username="zed")
    zed, logged = signed_in("zed"), boss.list_log()
    for page in ("/board", "/inbox?view=parked", "/issues", "/projects", "/initiatives"):
        assert not any(name in zed.get(page).text for name in ("A fault", "Web shop", "Checkout"))
    for page in ("/issues/WEB-2", "/projects/WEB", "/tasks/bug:WEB-2", "/initiatives/{flow}"):
        assert zed.get(page.format(**ids)).status_code == 404
    for _, address, fields, _ in CONTROLS:
        if not address.endswith("/new"):
            zed.post(address.format(**ids), fields)
    assert boss.list_log() == logged


def test_an_action_needs_a_post_a_sign_in_and_the_pages_token(ana, boss):
    boss.pool_issue()
    strict = Client(enforce_csrf_checks=True)
    strict.cookies = ana.cookies
    assert ana.get("/issues/WEB-1/delete").status_code == 405
    assert Client().post("/issues/WEB-1/delete").url.startswith("/login")
    assert "That page had gone stale" in strict.post("/issues/WEB-1/delete").text
    assert boss.inbox() == ["bug:WEB-1"]
