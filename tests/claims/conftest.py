import pytest

from tests.support.factories import make_api


@pytest.fixture(autouse=True)
def _still_clock(request):
    """Time stands still, except where real processes keep their own."""
    if "installation" not in request.fixturenames:
        request.getfixturevalue("clock")


@pytest.fixture
def issue(boss):
    """The ref of an issue in the pool."""
    return boss.pool_issue().removeprefix("bug:")


@pytest.fixture(params=["project", "issue"])
def target(request, issue):
    return "WEB" if request.param == "project" else issue


@pytest.fixture
def claim(alpha, target):
    return alpha.start_work(target=target, branch="fix/one", client="codex")["claim"]


@pytest.fixture
def sibling(alpha):
    """Another agent of alpha's person."""
    return make_api(name="sibling", member=alpha.agent.member)
