from functools import cache
from urllib.parse import urlsplit

import pytest
from django.conf import settings
from django.db import connections
from django.test import Client
from playwright.sync_api import expect, sync_playwright

from tests.pages.team import Team
from tests.support.worker import Worker
from workspaces.models import User

expect.set_options(timeout=20_000)


@pytest.fixture
def signed_in(db):
    """`signed_in("ana")` is Django's test client, signed in as that person."""

    def sign_in(username):
        client = Client()
        user = User.objects.get(username=username)
        client.force_login(user, "django.contrib.auth.backends.ModelBackend")
        return client

    return sign_in


@pytest.fixture
def ana(boss, signed_in):
    """The Owner's client."""
    return signed_in("ana")


# Not for the whole session: Playwright's event loop would be in the way of other tests' own.
@pytest.fixture(scope="package")
def chromium(chromium_path, django_db_setup):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path, args=["--disable-gpu"])
        yield browser
        browser.close()
        connections.close_all()


@pytest.fixture
def browse(chromium, live_url, signed_in):
    """`browse("/board", "ana")` is a Chromium page there. An error in its console fails the test.

    `tolerate` lists texts of errors that the test causes, and `now` sets the browser's clock.
    Other options are Playwright's.
    """
    contexts, errors = [], []

    def open_page(path, username="ana", tolerate=(), now=None, **options):
        context = chromium.new_context(base_url=live_url, **options)
        contexts.append(context)
        if now:
            context.clock.install(time=now)
        if username:
            name = settings.SESSION_COOKIE_NAME
            value = signed_in(username).cookies[name].value
            context.add_cookies([{"name": name, "value": value, "url": live_url}])
        page = context.new_page()

        def note(text):
            if not any(expected in text for expected in tolerate):
                errors.append(f"{urlsplit(page.url).path}: {text}")

        page.on("console", lambda message: message.type == "error" and note(message.text))
        page.on("pageerror", lambda error: note(str(error)))
        page.goto(path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def team(request, clock, browse, boss, alpha, beta):
    """`team.open("/board", "dev")` for the Owner ana and the Developers dev and eve.

    `team.wait(minutes=15)` moves every clock. Background jobs pass through a real Redis on
    PostgreSQL, and through memory on SQLite, as they do in production.
    """
    on_redis = settings.WANTS_POSTGRES
    broker = request.getfixturevalue("redis_server").url if on_redis else "memory://localhost/"

    @cache
    def start_worker():
        worker = Worker(broker)
        request.addfinalizer(worker.stop)
        return worker

    return Team(browse, clock, start_worker)
