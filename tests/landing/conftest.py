import pytest

from tests.agent.conftest import laptop, machine  # noqa: F401
from tests.landing.team import Team
from tests.worktrees.conftest import site  # noqa: F401


@pytest.fixture
def team(site, laptop, boss, alpha, beta):  # noqa: F811
    boss.update_project(project="WEB", agent_review=True)
    return Team(site, boss, alpha, beta)
