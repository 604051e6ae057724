import re
import signal

import pytest

from tests.support.services import eventually


@pytest.mark.unmigrated
@pytest.mark.slow
def test_a_first_run_prints_a_link_works_and_stops_cleanly(installation):
    process = installation.serve()
    assert re.search(r"/join/[\w-]{40}", process.log.read_text())
    key = installation.owner_key()
    installation.request("POST", "/api/v1/projects", key, {"key": "WEB", "name": "Web"})
    issue = {"title": "A fault", "assignee": "any_agent"}
    installation.request("POST", "/api/v1/projects/WEB/issues", key, issue)
    claim = {"session_id": "s", "ttl_seconds": 5}
    status, reply = installation.request("POST", "/api/v1/leases/next", key, claim)
    assert (status, reply["lease"]["task_id"]) == (200, "bug:WEB-1")

    def expiry_is_recorded():
        return installation.request("GET", "/api/v1/log?action=lease.expired", key)[1]["items"]

    eventually(expiry_is_recorded, what="the embedded beat and worker")
    process.send_signal(signal.SIGTERM)
    assert process.wait(30) == 0
    assert {path.name for path in installation.folder.iterdir()} == {"home", process.log.name}
    assert len(process.log.read_text().splitlines()) == 3, process.log.read_text()


@pytest.mark.only_on("sqlite")
def test_several_workers_need_postgresql(installation):
    done = installation.run("serve", "--workers", "2", check=False)
    assert done.returncode == 2
    assert "DIBS_DATABASE_URL" in done.stderr


@pytest.mark.only_on("postgresql")
@pytest.mark.unmigrated
@pytest.mark.slow
def test_several_workers_serve_and_stop_cleanly(installation):
    key = installation.owner_key()
    process = installation.serve("--workers", "2")
    assert installation.request("GET", "/api/v1/me", key)[1]["agent"] == "builder"
    process.send_signal(signal.SIGTERM)
    assert process.wait(30) == 0
