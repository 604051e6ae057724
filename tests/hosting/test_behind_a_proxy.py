"""One real server, set up as docs/production.md says. The tests play the proxy."""

import re
from urllib.parse import urlencode

import pytest

from tests.hosting.fetching import fetch
from tests.support.installation import PASSWORD, Installation
from tests.support.services import eventually

pytestmark = pytest.mark.slow

HOST = "dibs.example.com"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Installation(
        tmp_path_factory.mktemp("site"), DIBS_PUBLIC_URL=f"https://{HOST}", DIBS_LOG_REQUESTS="1"
    )
    try:
        site.key = site.owner_key()
        site.log = site.serve().log
        yield site
    finally:
        site.stop()


def sign_in(site, password, forwarded_for):
    token = "a" * 32
    return fetch(
        site.url,
        "/login",
        method="POST",
        body=urlencode({"username": "ana", "password": password, "csrfmiddlewaretoken": token}),
        Host=HOST,
        Origin=f"https://{HOST}",
        Cookie=f"csrftoken={token}",
        Content_Type="application/x-www-form-urlencoded",
        X_Forwarded_Proto="https",
        X_Forwarded_For=forwarded_for,
    )


def test_the_deployment_check_is_clean(site):
    site.run("manage", "check", "--deploy", "--fail-level", "WARNING")


def test_plain_http_is_redirected_and_a_silent_proxy_causes_no_loop(site):
    plain = fetch(site.url, "/login", Host=HOST, X_Forwarded_Proto="http")
    assert (plain.status, plain.headers["Location"]) == (301, f"https://{HOST}/login")
    silent = fetch(site.url, "/login", Host=HOST)
    assert silent.status == 200
    assert silent.headers["Strict-Transport-Security"] == "max-age=31536000"
    assert fetch(site.url, "/readyz", Host="10.0.0.7:8000").status == 200


def test_the_sign_in_limit_goes_by_the_address_that_the_proxy_saw(site):
    for attempt in range(5):
        sign_in(site, "wrong", f"198.51.100.{attempt}, 203.0.113.5")
    assert sign_in(site, PASSWORD, "203.0.113.5").status == 429
    elsewhere = sign_in(site, PASSWORD, "203.0.113.6")
    assert elsewhere.status == 302
    assert all("Secure" in cookie for cookie in elsewhere.headers.get_all("Set-Cookie"))


def test_requests_are_logged_with_their_ids_and_no_secret(site):
    fetch(site.url, "/join/an-invitation")
    fetch(site.url, "/login?next=/join/an-invitation")
    fetch(site.url, "/a%0Aforged-line")
    fetch(site.url, "/api/v1/inbox", site.key, X_Request_ID="last-one", X_Forwarded_For="192.0.2.1")
    line = r"last-one 192.0.2.1 GET /api/v1/inbox 200 \d+ms default/agent:builder list_agent_inbox"
    eventually(lambda: re.search(line, site.log.read_text()), 10, "the request's line")
    for secret in ("an-invitation", site.key, PASSWORD, "\nforged-line"):
        assert secret not in site.log.read_text()
