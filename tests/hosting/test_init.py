"""`dibs init`. tests/editors/test_as_written.py takes its result through the whole loop."""

import json

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.only_on("sqlite")]


def test_it_says_what_is_missing_and_can_be_run_again(installation):
    def init(*arguments):
        done = installation.run("init", *arguments, "--url", installation.url, check=False)
        return done.returncode, done.stdout + done.stderr

    def call(*arguments):
        return json.loads(installation.run("call", *arguments, "--json").stdout)

    def refusal(*arguments):
        status, output = init(*arguments)
        assert status == 1 and "Traceback" not in output
        return output

    assert "no Owner yet" in refusal("WEB")
    manager = installation.owner_key("manager")
    assert "Start it" in refusal("WEB")
    assert not (installation.folder / ".config/dibs/logins.json").exists()

    installation.serve()
    assert "Use a capital" in refusal("web shop")
    assert "Made the project WEB" in init("WEB", "--name", "Web shop")[1]
    project = call("get_project", "project=WEB")
    assert (project["name"], project["agent_review"]) == ("Web shop", True)
    assert call("whoami")["agent"] == "builder"
    assert call("whoami", "--agent", "reviewer")["scope"] == "work"

    installation.run("user", "add", "bo", "--role", "owner")
    assert "--user: ana, bo" in refusal("WEB")
    assert "belongs to ana" in refusal("WEB", "--user", "bo")
    installation.request("PATCH", "/api/v1/projects/WEB", manager, {"agent_review": False})
    assert "only people review" in init("WEB", "--user", "ana")[1]
    keys = installation.request("GET", "/api/v1/keys", manager)[1]["items"]
    live = sorted(key["agent"] for key in keys if not key["revoked_at"])
    assert live == ["builder", "manager", "reviewer"]
