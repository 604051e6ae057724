import gc
import os
import shutil
import signal
import socket
import threading
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
import uvicorn
from django.conf import settings
from django.db import connection

from tests.support import migrated, passes, services
from tests.support.factories import make_api
from tests.support.installation import Installation


def skip_without(what):
    """Skip, naming what is missing. CI installs everything, and allows no such skip."""
    if os.environ.get("DIBS_TEST_REQUIRE_ALL"):
        pytest.fail(f"{what} was not found")
    pytest.skip(f"{what} was not found")


@pytest.hookimpl(tryfirst=True)  # Before `-m` chooses by these marks.
def pytest_configure():
    """`&` and nohup make a process ignore these, and the commands under test would inherit that."""
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGTSTP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_collection_modifyitems(config, items):
    database = "postgresql" if settings.WANTS_POSTGRES else "sqlite"
    config.hook.pytest_deselected(items=[t for t in items if not passes.runs_on(database, t)])
    items[:] = [test for test in items if passes.runs_on(database, test)]
    for test in items:
        if passes.is_quick(database, test):
            test.add_marker("quick")


def pytest_collection_finish():
    """What is loaded by now stays for good, so the collector need not walk it again and again."""
    gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if settings.WANTS_POSTGRES and not settings.POSTGRES_URL:
        skip_without("PostgreSQL")


@pytest.fixture(scope="session")
def django_db_setup(django_test_environment, django_db_blocker):
    """In place of pytest-django's, which would migrate again in every process."""
    if settings.POSTGRES_URL:
        connection.close_pool()
        url = migrated.copy_postgres(settings.POSTGRES_URL)
        connection.settings_dict["NAME"] = url.rpartition("/")[2]
    else:
        migrated.copy_sqlite(settings.DIBS_HOME)
    yield
    with django_db_blocker.unblock():
        connection.close()
        if settings.POSTGRES_URL:
            connection.close_pool()


class Clock:
    def __init__(self, traveller):
        self.traveller = traveller

    @property
    def now(self):
        return datetime.now(UTC)

    def advance(self, **duration):
        self.traveller.shift(timedelta(**duration))


@pytest.fixture
def clock():
    """Time stands still in this process until `clock.advance(minutes=…)`."""
    with time_machine.travel(datetime(2030, 3, 4, 9, tzinfo=UTC), tick=False) as traveller:
        yield Clock(traveller)


@pytest.fixture
def boss(db):
    """The agent of the Owner `ana`, with a `manage` key. The project WEB exists."""
    api = make_api("manage", name="boss", member__role="owner", member__user__username="ana")
    api.create_project(key="WEB", name="Web shop")
    return api


@pytest.fixture
def alpha(boss):
    """The agent of the Developer `dev`, with a `work` key."""
    return make_api(name="alpha", member__user__username="dev")


@pytest.fixture
def beta(boss):
    """The agent of another Developer, `eve`."""
    return make_api(name="beta", member__user__username="eve")


@pytest.fixture(scope="session")
def _server_in_this_process(django_db_setup):
    from config.asgi import application
    from hosting.http.connections import ImpatientProtocol

    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(application, http=ImpatientProtocol, ws="none", log_config=None)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    services.eventually(lambda: server.started, what="the test server")
    yield f"http://127.0.0.1:{listener.getsockname()[1]}"
    server.should_exit = True
    thread.join(10)


@pytest.fixture
def live_url(transactional_db, _server_in_this_process):
    """The real ASGI entry on a port. It shares the test's database and clock, and runs no beat."""
    return _server_in_this_process


@pytest.fixture
def installation(request, tmp_path):
    """Real `dibs` processes, on an empty database of this pass's kind."""
    url = settings.POSTGRES_URL
    if request.node.get_closest_marker("unmigrated"):
        url = url and services.new_database(url)
    elif url:
        url = migrated.copy_postgres(url)
    else:
        migrated.copy_sqlite(tmp_path / "home")
    installation = Installation(tmp_path, url)
    yield installation
    installation.stop()


@pytest.fixture
def redis_server():
    if not shutil.which("redis-server"):
        skip_without("Redis")
    server = services.Redis()
    yield server
    server.stop()


@pytest.fixture(scope="session")
def chromium_path():
    names = (
        os.environ.get("DIBS_TEST_CHROMIUM", ""),
        "chromium-headless-shell",  # It opens a page for a third of the whole browser's work.
        "chromium",
        "chromium-browser",
        "google-chrome",
    )
    return next(filter(None, map(shutil.which, names)), None) or skip_without("Chromium")
