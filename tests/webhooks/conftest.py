from ipaddress import ip_network

import pytest

from tests.support.receiver import Receiver


@pytest.fixture
def receiver(settings):
    settings.DIBS_WEBHOOK_NETWORKS = [ip_network("127.0.0.1")]
    with Receiver() as server:
        yield server


@pytest.fixture
def hook(clock, boss, receiver):
    """A webhook for every event."""
    return boss.create_webhook(url=f"{receiver.url}/in?team=wëb")
