"""The fault run's short form."""

import shutil

import pytest

from tests.chaos.checks import violations
from tests.chaos.checks.remote import Remote
from tests.chaos.cluster import RELEASE, has_release
from tests.chaos.history import REMOTE, History
from tests.chaos.run import Plan, Run
from tests.conftest import skip_without
from tests.support.services import pgbouncer_program

SHORT = Plan(agents=10, operations=600, faults=0, ttl_seconds=5, web_processes=2)


@pytest.mark.parametrize(
    "database",
    [pytest.param(name, marks=pytest.mark.only_on(name)) for name in ("sqlite", "postgresql")],
)
@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_every_promise_holds_through_each_kind_of_fault(database, tmp_path):
    needs = {f"The commit {RELEASE}": has_release(), "prlimit": shutil.which("prlimit")}
    if database == "postgresql":
        needs |= {"Redis": shutil.which("redis-server"), "PgBouncer": pgbouncer_program()}
    for name in (name for name, found in needs.items() if not found):
        skip_without(name)
    with Run(tmp_path, database, SHORT) as run:
        run.start(from_release=True)
        run.work_under_faults()
        run.shop.finish()
        run.crowd.settle()
        run.cluster.site.run("verify")
    history = History(tmp_path)
    assert violations(history) == {}
    assert (
        len({fault["name"] for fault in history.faults})
        == {"sqlite": 15, "postgresql": 24}[database]
    )
    assert set(run.crowd.mishaps.suffered) == {"dropped reply", "frozen agent"}
    assert any(call.refusal == "held" for call in history.calls)
    assert any(call.doubtful and call.took_effect for call in history.calls)
    assert Remote(tmp_path / REMOTE).landings
