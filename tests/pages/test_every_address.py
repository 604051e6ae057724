"""Every address of the pages, with GET and POST, as each role and as outsiders."""

import re

import pytest
from django.db import transaction
from django.test import Client

from pages.urls import urlpatterns
from tests.api.examples import furnish
from tests.support.factories import MemberFactory
from tests.support.passes import first_on_both_databases
from workspaces.models import LogEntry

PUBLIC = ("/login", "/logout", "/join/")
FOR_ADMINS = ("/settings/webhooks", "/settings/github", "/settings/logs")
OUR_WORDS = ("Web shop", "A fault", "A case<", "Launch", "hooks.example.com", "acme/web")


@pytest.fixture
def addresses(clock, boss):
    examples, _ = furnish(boss, clock)
    ids = {name: value for _, arguments in examples.values() for name, value in arguments.items()}
    by_segment_before = {
        "issues": "WEB-2",
        "threads": "WEB-2",
        "cases": "WEB-T1",
        "triage": "WEB-T1",
        "assignments": "WEB-A1",
        "tasks": "bug:WEB-2",
        "projects": "WEB",
        "github": "WEB",
        "agents": "holder",
        "runners": "run-1",
        "join": "unknown",
        "progress": "p1",
        "footprints": ids["claim_id"],
        **{f"{kind}s": ids[f"{kind}_id"] for kind in ("claim", "key", "feature", "webhook")},
        **{f"{kind}s": ids[f"{kind}_id"] for kind in ("initiative", "invitation", "alert")},
    }

    def filled(route):
        route = route.replace(".<slug:kind>", ".csv")
        return "/" + re.sub(r"(\w+)/<.+?>", lambda m: f"{m[1]}/{by_segment_before[m[1]]}", route)

    return [filled(str(inner.pattern)) for module in urlpatterns for inner in module.url_patterns]


def visits(client, addresses):
    """Each reply, and whether the call wrote to the first workspace's Logs. All are undone."""
    ours = LogEntry.objects.filter(workspace__slug="default")
    entries = ours.count()
    for address in addresses:
        for send in () if address.startswith(PUBLIC) else (client.get, client.post):
            with transaction.atomic():
                response = send(address)
                text, wrote = response.getvalue().decode(), ours.count() != entries
                transaction.set_rollback(True)
            yield address, response, text, wrote


@pytest.mark.parametrize("role", first_on_both_databases("owner", "admin", "developer", "qa"))
@pytest.mark.slow
def test_no_address_fails_and_admins_pages_are_theirs_alone(addresses, signed_in, role):
    client = signed_in(str(MemberFactory(role=role)))
    for address, response, _, _ in visits(client, addresses):
        status = response.status_code
        assert status < 500, address
        if role in ("developer", "qa") and address.startswith(FOR_ADMINS):
            assert status in (403, 405), address


@pytest.mark.slow
def test_another_workspaces_owner_sees_and_changes_nothing(addresses, signed_in):
    client = signed_in(str(MemberFactory(role="owner", workspace__slug="other")))
    for address, response, text, wrote in visits(client, addresses):
        assert response.status_code < 500, address
        assert not wrote, address
        assert [word for word in OUR_WORDS if word in text] == [], address


def test_a_stranger_is_sent_to_sign_in(addresses):
    for address, response, _, _ in visits(Client(), addresses):
        assert response.status_code == 405 or response.url.startswith(("/login", "/board")), address
