"""A backup that 0.1.0 wrote, with its clock in 2099 so that its holds are still in force.

A restore first makes the tables as that release had them, so this is an upgrade of either database.
"""

import gzip
import json
from pathlib import Path

import pytest

from tests.promises.test_databases import contains

FOLDER = Path(__file__).with_name("backups")


@pytest.mark.unmigrated
@pytest.mark.slow
def test_leases_and_claims_are_still_good_after_an_upgrade(installation):
    stored = json.loads((FOLDER / "0.1.0.json").read_text())
    backup = gzip.compress((FOLDER / "0.1.0.jsonl").read_bytes())
    (installation.folder / "old.dibs").write_bytes(backup)
    installation.run("restore", "old.dibs")
    installation.serve()

    def call(path, **body):
        method, body = ("POST", {"session_id": "s1", **body}) if body else ("GET", None)
        return installation.request(method, f"/api/v1{path}", stored["key"], body)[1]

    for path, old in stored["replies"].items():
        assert contains(call(path), old), path
    assert call("/leases", task_id="bug:WEB-1", session_id="s2")["code"] == "held"
    assert call("/leases", task_id="bug:WEB-2", session_id="s2")["code"] == "held"
    done = call("/leases/bug:WEB-1", generation=2, action="complete", note="Done")["lease"]
    assert (done["state"], done["note"]) == ("completed", "Half done\n\nDone")
    resumed = call("/claims", target="WEB-2", session_id="s2", resume_token=stored["resume_token"])
    assert (resumed["resumed"], resumed["claim"]["claim_id"]) == (True, 1)
    assert call("/claims/2", action="merged", commit="abc")["already_done"]
    assert call("/issues/WEB-3")["status"] == "open", "a repeated merge closed a reopened issue"
    assert call("/claims/4")["code"] == "not_found"
