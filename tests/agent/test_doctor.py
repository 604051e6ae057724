import json

import pytest

from tests.agent.stub_server import StubServer
from tests.support.services import free_port

pytestmark = pytest.mark.only_on("sqlite")


def problems(machine, **env):
    done = machine.dibs("doctor", "--json", env=env, status=None)
    found = [each for each in json.loads(done.stdout)["findings"] if each["level"] == "problem"]
    assert done.returncode == bool(found)
    return {each["check"]: each["detail"] for each in found}


def test_a_sound_setup_has_no_problem(laptop):
    for editor in ("claude", "codex", "cursor", "gemini", "vscode"):
        laptop.dibs("connect", editor)
    lines = laptop.dibs("doctor").stdout.splitlines()
    assert len(lines) == 9 and all(line.startswith("ok") for line in lines)


def test_it_finds_a_wrong_url(machine):
    dead = f"http://127.0.0.1:{free_port()}"
    assert "Cannot reach" in problems(machine, DIBS_URL=dead, DIBS_KEY="key")["url"]
    for answer in ((404, b"Not found"), (200, {"some": "JSON"})):
        with StubServer(answer) as other:
            assert "not as Dibs" in problems(machine, DIBS_URL=other.url, DIBS_KEY="key")["url"]


def test_it_finds_a_missing_wrong_or_exposed_key(machine, live_url, alpha):
    assert "No key is stored" in problems(machine)["key"]
    machine.log_in(live_url, alpha)
    assert "does not know the key" in problems(machine, DIBS_KEY="wrong")["key"]
    (machine.home / ".config/dibs/logins.json").chmod(0o644)
    assert "chmod 600" in problems(machine)["key"]


def test_it_finds_a_wrong_clock(laptop, clock):
    assert "the server" in problems(laptop)["clock"]


def test_it_finds_a_broken_hook_and_runs_nothing_that_the_repository_names(laptop):
    laptop.dibs("connect", "claude", "--agent", "nobody")
    assert "No key is stored for the agent nobody" in problems(laptop)["claude"]
    laptop.dibs("connect", "claude")

    path = laptop.repo / ".claude/settings.json"
    hooks = json.loads(path.read_text())["hooks"]
    path.write_text(json.dumps({"hooks": {"SessionStart": hooks["SessionStart"]}}))
    assert "no Dibs hook for PostToolUse" in problems(laptop)["claude"]
    hooks["PostToolUse"][0]["hooks"][0]["command"] = "/moved/dibs hook claude; touch ran"
    path.write_text(json.dumps({"hooks": hooks}))
    assert "/moved/dibs, which is not there" in problems(laptop)["claude"]
    assert not (laptop.repo / "ran").exists()

    laptop.dibs("connect", "claude")
    assert problems(laptop) == {}
