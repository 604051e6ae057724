import resource
import socket

import pytest

from tests.fuzz.trials import TIMES, Trials

CPU_SECONDS = 900 * TIMES
MEMORY_BYTES = 2 * 2**30


@pytest.fixture(scope="session", autouse=True)
def _caps():
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))


@pytest.fixture(autouse=True)
def _loopback_only(monkeypatch):
    """A damaged address must lead nowhere."""
    resolve = socket.getaddrinfo

    def resolve_loopback(host, *rest, **options):
        if host != "127.0.0.1":
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return resolve(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback)


@pytest.fixture
def trials(request):
    trials = Trials(request.node.name)
    yield trials
    request.node.add_report_section("call", "inputs", str(trials.tried))
    assert trials.tried


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem):
    result = yield
    if (trials := pyfuncitem.funcargs.get("trials")) and trials.faults:
        pytest.fail("\n\n".join(trials.faults.values()), pytrace=False)
    return result
