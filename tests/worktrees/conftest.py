import pytest

from tests.agent.conftest import laptop, machine  # noqa: F401
from tests.worktrees.site import Site


@pytest.fixture
def site(machine, monkeypatch):  # noqa: F811
    """The machine's repository, with a few files and a bare remote."""
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    return Site(machine)
