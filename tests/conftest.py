import os
import shutil
import socket
import threading
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
import uvicorn
from django.conf import settings

from tests.support import services
from tests.support.factories import make_api
from tests.support.installation import Installation

DATABASE_FIXTURES = {"db", "transactional_db", "installation"}


def skip_without(what):
    """Skip, naming what is missing. CI installs everything, and allows no such skip."""
    if os.environ.get("DIBS_TEST_REQUIRE_ALL"):
        pytest.fail(f"{what} was not found")
    pytest.skip(f"{what} was not found")


def pytest_configure(config):
    config.addinivalue_line("markers", "only_on(database): run in that database's pass alone")
    config.addinivalue_line("markers", "unmigrated: the installation's database has no tables")


def pytest_collection_modifyitems(config, items):
    """The PostgreSQL pass repeats only the tests that touch a database."""
    this_pass = "postgresql" if settings.WANTS_POSTGRES else "sqlite"

    def belongs(item):
        if marker := item.get_closest_marker("only_on"):
            return marker.args[0] == this_pass
        uses_database = DATABASE_FIXTURES & set(item.fixturenames)
        return this_pass == "sqlite" or uses_database or item.get_closest_marker("django_db")

    config.hook.pytest_deselected(items=[item for item in items if not belongs(item)])
    items[:] = filter(belongs, items)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if settings.WANTS_POSTGRES and not settings.POSTGRES_URL:
        skip_without("PostgreSQL")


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


@pytest.fixture(scope="session")
def _migrated(tmp_path_factory):
    url = settings.POSTGRES_URL and services.new_database(settings.POSTGRES_URL)
    template = Installation(tmp_path_factory.mktemp("migrated"), url)
    template.run("manage", "migrate")
    return template


@pytest.fixture
def installation(request, tmp_path):
    """Real `dibs` processes, on an empty database of this pass's kind."""
    copy_of = "template1"
    if not request.node.get_closest_marker("unmigrated"):
        template = request.getfixturevalue("_migrated")
        shutil.copytree(template.folder / "home", tmp_path / "home")
        copy_of = template.env["DIBS_DATABASE_URL"].rpartition("/")[2]
    url = settings.POSTGRES_URL and services.new_database(settings.POSTGRES_URL, copy_of)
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
        "chromium",
        "chromium-browser",
        "google-chrome",
    )
    return next(filter(None, map(shutil.which, names)), None) or skip_without("Chromium")
