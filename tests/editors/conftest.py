import os
import shutil

import pytest

from tests.agent.machine import Machine
from tests.editors.clients import CLIENTS, PACKAGES
from tests.editors.network import HOST, Proxy


@pytest.fixture
def proxy(tmp_path, live_url, settings):
    settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, HOST]
    proxy = Proxy(tmp_path, live_url)
    yield proxy
    proxy.close()


def isolated_machine(folder, proxy):
    """It shares no settings with this one, and its proxy refuses whatever would leave loopback."""
    machine = Machine(folder)
    machine.real_processes = True
    programs, temporary = machine.folder / "bin", machine.folder / "tmp"
    programs.mkdir()
    temporary.mkdir()
    for name in ("node", "git"):
        (programs / name).symlink_to(shutil.which(name))
    machine.env |= {"PATH": f"{programs}:{os.defpath}", "TMPDIR": str(temporary), **proxy.env}
    return machine


@pytest.fixture
def machine(tmp_path, proxy):
    machine = isolated_machine(tmp_path / "machine", proxy)
    yield machine
    machine.close()


@pytest.fixture(params=CLIENTS)
def client(request, machine):
    """Each client in turn, unless the test is parametrized with some of their names."""
    assert PACKAGES.exists(), "Run these tests with `make editors`, which installs the clients."
    client = CLIENTS[request.param](machine)
    yield client
    client.close()
