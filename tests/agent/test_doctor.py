import json

import pytest
import tomlkit

from tests.agent.stub_server import StubServer
from tests.support.services import free_port

pytestmark = pytest.mark.only_on("sqlite")

CODEX_HASHES = {
    "session_start": "sha256:e8f853013804e5b6f33e812bbbff1b465de41f3073b697d98a35fbb6b786e38d",
    "post_tool_use": "sha256:89f739c9fe4ef877e6e677912aa63da3d165a12fa74919a218fe6da34e22cee4",
}


def problems(machine, **env):
    done = machine.dibs("doctor", "--json", env=env, status=None)
    found = [each for each in json.loads(done.stdout)["findings"] if each["level"] == "problem"]
    assert done.returncode == bool(found)
    return {each["check"]: each["detail"] for each in found}


def trust_in_codex(machine, project="trusted", **state):
    """Store what its `/hooks` does. `make editors` checks such hashes against Codex itself."""
    programs = machine.folder / "bin"
    programs.mkdir(exist_ok=True)
    (programs / "dibs").touch(mode=0o755)
    machine.env["PATH"] = f"{programs}:{machine.env['PATH']}"
    machine.dibs("connect", "codex")
    source = machine.repo / ".codex/hooks.json"
    hooks = {f"{source}:{e}:0:0": {"trusted_hash": h, **state} for e, h in CODEX_HASHES.items()}
    projects = {str(machine.repo): {"trust_level": project}}
    (machine.home / ".codex").mkdir(exist_ok=True)
    settings = tomlkit.dumps({"projects": projects, "hooks": {"state": hooks}})
    (machine.home / ".codex/config.toml").write_text(settings)


def test_it_finds_codex_hooks_that_never_run(laptop):
    laptop.dibs("connect", "codex")
    assert "trust them under /hooks" in problems(laptop)["codex"]
    trust_in_codex(laptop, project="untrusted")
    assert "project until it is trusted" in problems(laptop)["codex"]
    for state in ({"enabled": False}, {"trusted_hash": "sha256:0"}):
        trust_in_codex(laptop, **state)
        assert "trust them under /hooks" in problems(laptop)["codex"]

    trust_in_codex(laptop)
    laptop.git("add", ".")
    laptop.git("commit", "-q", "-m", "Connect")
    laptop.dibs("doctor", cwd=laptop.worktree("linked"))


def test_it_names_the_upgrade_step_for_settings_of_the_first_release(laptop):
    server = {"command": "dibs", "args": ["mcp", "--agent", "alpha"]}
    hook = [{"hooks": [{"type": "command", "command": "dibs hook claude", "timeout": 5}]}]
    for editor in ("claude", "gemini"):
        laptop.dibs("connect", editor)
    trust_in_codex(laptop)
    gemini = json.loads((laptop.repo / ".gemini/settings.json").read_text())
    gemini["mcpServers"]["dibs"] = server | {"env": {"DIBS_KEY": "$DIBS_KEY"}}
    codex = {"mcp_servers": {"dibs": server | {"env_vars": ["DIBS_URL", "DIBS_KEY"]}}}
    claude = {"hooks": {"SessionStart": hook, "PostToolUse": hook}}
    (laptop.repo / ".gemini/settings.json").write_text(json.dumps(gemini))
    (laptop.repo / ".codex/config.toml").write_text(tomlkit.dumps(codex))
    (laptop.repo / ".claude/settings.json").write_text(json.dumps(claude))

    found = problems(laptop)
    assert found["claude"].endswith("PostToolUseFailure. Run `dibs connect claude`.")
    assert found["gemini"].endswith("Run `dibs connect gemini --agent alpha`.")
    assert found["codex"].endswith("Run `dibs connect codex --agent alpha`.")
    for editor in found:
        laptop.dibs("connect", editor)
    assert problems(laptop) == {}


def test_a_sound_setup_has_no_problem(laptop):
    for editor in ("claude", "codex", "cursor", "gemini", "vscode"):
        laptop.dibs("connect", editor)
    trust_in_codex(laptop)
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
    laptop.real_processes = True  # so that only the server sees `clock`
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
