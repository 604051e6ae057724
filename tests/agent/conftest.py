import pytest

from tests.agent.machine import Machine


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Code that runs in the test's own process sees this machine too."""
    machine = Machine(tmp_path / "machine")
    monkeypatch.setenv("HOME", str(machine.home))
    for name in ("DIBS_URL", "DIBS_KEY", "DIBS_AGENT", "DIBS_SESSION", "CLAUDE_PROJECT_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(machine.repo)
    yield machine
    machine.close()


@pytest.fixture
def laptop(machine, live_url, alpha):
    """A machine on which the agent `alpha` is logged in to a running server."""
    machine.log_in(live_url, alpha)
    return machine
