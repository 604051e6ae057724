import pytest

from hosting import verify


@pytest.fixture(autouse=True)
def _the_inbox_is_as_if_derived_afresh(request, boss):
    if "clock" in request.fixturenames:
        request.getfixturevalue("clock")  # So that it stops only after this check.
    yield
    assert list(verify.faults()) == []


@pytest.fixture
def task(boss):
    return boss.pool_issue()
