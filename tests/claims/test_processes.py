"""The sweep as an operator runs it: real servers, beat, worker and Redis."""

import pytest

from tests.support.services import eventually

LEAVE_QUIET = """
from datetime import timedelta
from django.db.models import F
from claims.models import Claim
for target, hours in {hours}.items():
    Claim.objects.filter(target=target, ended_at=None).update(**{{
        name: F(name) - timedelta(hours=hours) for name in ("last_activity_at", "expires_at")
    }})
"""


class Team:
    def __init__(self, installation, *projects):
        self.installation, self.key = installation, installation.owner_key()
        self.server = installation.serve()
        for key in projects:
            self.call("POST", "/projects", key=key, name=key)
            self.call("POST", "/claims", target=key, session_id="first")

    def call(self, method, path, **body):
        return self.installation.request(method, f"/api/v1{path}", self.key, body or None)[1]

    def leave_quiet(self, **hours):
        self.installation.run("manage", "shell", "-c", LEAVE_QUIET.format(hours=hours))

    def abandoned(self):
        return [entry["target"] for entry in self.call("GET", "/log?action=claim.aband")["items"]]


@pytest.mark.only_on("postgresql")
@pytest.mark.slow
def test_beat_and_worker_record_once_and_claims_outlast_redis(installation, redis_server):
    installation.env["DIBS_REDIS_URL"] = redis_server.url
    team = Team(installation, "OLD", "IDLE", "LATE")
    team.leave_quiet(OLD=49)
    assert team.abandoned() == []
    for command in ("worker", "beat", "beat"):  # a second beat by mistake sweeps twice at once
        installation.start(command)
    eventually(team.abandoned, what="the sweep")

    redis_server.stop()
    team.leave_quiet(IDLE=1, LATE=49)
    assert team.call("GET", "/projects/IDLE")["claim"]["state"] == "idle"
    assert team.call("GET", "/projects/LATE")["claim"]["state"] == "abandoned"
    assert team.call("POST", "/claims", target="IDLE", session_id="next")["code"] == "held"
    for target in ("OLD", "IDLE", "LATE"):
        started = team.call("POST", "/claims", target=target, session_id="next", take_over=True)
        assert started["claim"]["state"] == "in_execution"
    assert team.abandoned() == ["LATE", "OLD"]


@pytest.mark.only_on("sqlite")
@pytest.mark.slow
def test_a_restarted_server_sweeps_and_so_does_the_command(installation):
    team = Team(installation, "ONE", "TWO")
    team.server.terminate()
    team.server.wait(30)
    team.leave_quiet(ONE=49)
    assert installation.run("sweep").stdout == "Lapsed claims recorded: 1.\n"
    team.leave_quiet(TWO=49)
    installation.serve()
    eventually(lambda: team.abandoned() == ["TWO", "ONE"], what="the sweep at start-up")
