import pytest


@pytest.fixture
def task(clock, boss):
    return boss.pool_issue()
