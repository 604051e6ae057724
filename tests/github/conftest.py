import shutil
from ipaddress import ip_network

import pytest

from intake.github.sync import pace
from tests.conftest import skip_without
from tests.github import description
from tests.github.connected import Connected
from tests.github.stand_in import StandIn


@pytest.fixture
def github(settings, monkeypatch):
    """The stand-in. The test fails if an exchange departs from GitHub's own description."""
    if not (description.KEPT_IN.exists() or shutil.which("npm")):
        skip_without("npm")
    settings.DIBS_WEBHOOK_NETWORKS = [ip_network("127.0.0.1/32")]
    monkeypatch.setattr(pace, "WRITE_PAUSE_SECONDS", 0)
    monkeypatch.setattr(pace, "POINTS_A_MINUTE", 10**6)
    stand_in = StandIn(description.load())
    yield stand_in
    stand_in.stop()
    assert not stand_in.departures, stand_in.departures[0]


@pytest.fixture
def repo(github):
    return github.repo


@pytest.fixture
def web(boss, github):
    """The project WEB, with a token."""
    return Connected(boss, github)


@pytest.fixture
def writing(boss, github):
    return Connected(boss, github, write_back=True)


@pytest.fixture(params=["sync", "webhook"])
def either(request, boss, github):
    """`either.hear()` brings the news by polling alone, or by the webhook alone."""
    connected = Connected(boss, github, has_token=request.param == "sync")
    connected.hear()
    return connected
