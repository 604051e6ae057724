import re

import pytest

from dibs.client import Client
from tests.support.installation import Installation
from tests.support.services import eventually

SEVEN_STATES = {
    *("in_execution", "integrating", "idle", "recovery_required"),
    *("cancelling", "abandoned", "execution_expired"),
}


@pytest.fixture
def machine(tmp_path):
    """Its settings name a database and a Redis that cannot be used, so any use of them fails."""
    (tmp_path / "scratch").mkdir()
    scratch = {"TMPDIR": str(tmp_path / "scratch"), "DIBS_REDIS_URL": "unusable"}
    machine = Installation(tmp_path, "unusable", **scratch)
    yield machine
    machine.stop()


@pytest.mark.only_on("sqlite")
@pytest.mark.slow
def test_the_demo_shows_every_source_and_state_and_leaves_nothing_behind(machine, tmp_path):
    demo = machine.start("demo", "--port", "0")
    eventually(lambda: "Ctrl+C" in demo.log.read_text(), 120, "dibs demo")
    url, key = re.search(r"DIBS_URL=(\S+) DIBS_KEY=(\S+)", demo.log.read_text()).groups()
    with Client(url, key) as guest:

        def states():
            return {(p["claim"] or {}).get("state") for p in guest.call("list_projects")["items"]}

        def runners():
            return {runner["state"] for runner in guest.call("list_runners")["items"]}

        def sources(tasks):
            return {task["task_id"].partition(":")[0] for task in tasks}

        eventually(lambda: states() == SEVEN_STATES, 60, "all seven states")
        eventually(lambda: len(sources(guest.list_holds()["leases"])) == 6, 60, "six leases")
        eventually(lambda: len(sources(guest.list_agent_inbox()["tasks"])) == 4, 60, "four sources")
        eventually(lambda: runners() >= {"working", "backing_off"}, 60, "runners")
        assert guest.call("get_digest")["landed_cost"]["cost_usd"]
        assert guest.call("list_comments", target="FIND")["items"]
        costs = guest.call("get_costs")
        assert costs["cost_per_finished_issue_usd"] and len(costs["days"]) >= 3
        assert "passed" in guest.get_task_log(costs["attempts"][0]["target"])["text"]
    demo.terminate()
    assert demo.wait(30) == 0
    assert "Traceback" not in demo.log.read_text()
    assert not list((tmp_path / "scratch").iterdir())
    assert not (tmp_path / "home").exists()
