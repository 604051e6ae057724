import json
import subprocess
import tomllib

import pytest

from dibs.connect.editors import EDITORS, dibs_program
from dibs.connect.jsonc import Document
from dibs.connect.settings import Settings

OTHER_HOOK = '{"hooks": [{"type": "command", "command": "make fmt"}]}'
EXISTING = {
    ".mcp.json": '{\n    "mcpServers": {\n        "db": {"command": "db"}\n    }\n}\n',
    ".claude/settings.json": f'{{\n  "a": 1,\n  "hooks": {{"PostToolUse": [{OTHER_HOOK}]}}\n}}',
    ".codex/config.toml": '# mine\nmodel = "x"\n\n[mcp_servers.db]\ncommand = "db" # keep\n',
    ".cursor/hooks.json": '{"version": 1, "hooks": {"stop": [{"command": "say done"}]}}',
    ".gemini/settings.json": '{\r\n\t"theme": "dark" // mine\r\n}\r\n',
    ".vscode/mcp.json": '{\n  // mine\n  "servers": {\n    "db": {"command": "db"},\n  },\n}\n',
}
# Nothing in these is worth keeping to a program, but git would show their loss.
HOLLOW = {
    ".mcp.json": '{"mcpServers": {}}\n',
    ".claude/settings.json": '{"hooks": {"PostToolUse": []}}',
    ".codex/config.toml": "",
    ".cursor/hooks.json": '{"version": 1, "hooks": {}}',
    ".gemini/settings.json": "{}",
    ".vscode/mcp.json": '{\n  "servers": {\n    // none yet\n  }\n}\n',
}


def files_in(repo):
    return {
        str(path.relative_to(repo)): path.is_file() and path.read_bytes().decode()
        for path in repo.rglob("*")
        if ".git" not in path.parts
    }


def write(repo, texts):
    for name, text in texts.items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_bytes(text.encode())


def connected(repo, editor, agent=None):
    settings = Settings(repo, EDITORS[editor])
    settings.connect(["dibs"], agent)
    settings.save()
    return {
        name: tomllib.loads(text) if name.endswith(".toml") else Document(text).get([])
        for name, text in files_in(repo).items()
        if text
    }


@pytest.mark.parametrize("existing", [{}, EXISTING, HOLLOW], ids=["fresh", "existing", "hollow"])
@pytest.mark.parametrize("editor", EDITORS)
def test_connecting_is_safe_to_repeat_and_undone_to_the_byte(machine, editor, existing):
    write(machine.repo, existing)
    before = files_in(machine.repo)
    secret = {"DIBS_URL": "http://127.0.0.1:1", "DIBS_KEY": "dibs_secret"}

    assert machine.json("connect", editor, env=secret)["changed"]
    after = files_in(machine.repo)
    assert "dibs_secret" not in str(after)
    assert machine.json("connect", editor, env=secret)["changed"] == []
    assert files_in(machine.repo) == after

    machine.dibs("connect", editor, "--undo")
    assert files_in(machine.repo) == before


def test_each_editor_gets_its_own_format(tmp_path):
    write(tmp_path, EXISTING)
    found = {}
    for editor in EDITORS:
        found = connected(tmp_path, editor)

    assert found[".mcp.json"]["mcpServers"] == {
        "db": {"command": "db"},
        "dibs": {"type": "stdio", "command": "dibs", "args": ["mcp"]},
    }
    assert found[".claude/settings.json"]["hooks"]["PostToolUse"] == [
        json.loads(OTHER_HOOK),
        {"hooks": [{"type": "command", "command": "dibs hook claude", "timeout": 5}]},
    ]
    forwarded = found[".codex/config.toml"]["mcp_servers"]["dibs"]["env_vars"]
    assert {"DIBS_SESSION", "DIBS_TASK_ID"} <= set(forwarded)  # For Codex under `dibs run`.
    assert "async" not in str(found[".codex/hooks.json"])  # Older versions drop such hooks.
    assert found[".cursor/hooks.json"]["hooks"]["afterFileEdit"] == [
        {"command": "dibs hook cursor", "timeout": 5}
    ]
    assert found[".gemini/settings.json"]["hooks"]["AfterTool"][0]["hooks"][0]["timeout"] == 5000
    assert found[".vscode/mcp.json"]["servers"]["dibs"]["args"][-1] == "${workspaceFolder}"
    assert found[".github/hooks/dibs.json"]["hooks"]["PostToolUse"] == [
        {"type": "command", "command": "dibs hook vscode", "timeout": 5}
    ]


@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers.db.command = "db"\nmodel = "x"\n',
        'mcp_servers = {db = {command = "db"}}\nmodel = "x"\n',
        'model = "x"\r\n[mcp_servers.db]\r\ncommand = "db"\r\n[tui]\r\nwide = true\r\n',
    ],
    ids=["dotted", "inline", "crlf"],
)
def test_no_other_toml_value_moves_or_is_lost(tmp_path, text):
    write(tmp_path, {".codex/config.toml": text})
    for agent in (None, "ada"):
        found = connected(tmp_path, "codex", agent)[".codex/config.toml"]
        assert found["mcp_servers"].pop("dibs")["args"][-1] == (agent or "mcp")
        assert found.pop("mcp_optional_startup_grace_ms") > 1000
        assert found == tomllib.loads(text)
    settings = Settings(tmp_path, EDITORS["codex"])
    settings.disconnect()
    settings.save()
    assert files_in(tmp_path)[".codex/config.toml"] == text


@pytest.mark.parametrize("editor", ["claude", "codex"])
def test_connecting_again_changes_the_agent_and_keeps_the_owners_additions(tmp_path, editor):
    write(
        tmp_path,
        {
            ".mcp.json": '{"mcpServers": {"dibs": {"command": "/old/dibs", "timeout": 9}}}',
            ".codex/config.toml": '[mcp_servers.dibs]\ncommand = "/old/dibs"\ntimeout = 9\n',
        },
    )
    found = connected(tmp_path, editor, agent="ada")
    server = found[EDITORS[editor].servers_file][EDITORS[editor].servers_key]["dibs"]
    assert (server["command"], server["args"]) == ("dibs", ["mcp", "--agent", "ada"])
    assert server["timeout"] == 9


def test_an_owners_own_time_for_codexs_servers_stays(tmp_path):
    text = "mcp_optional_startup_grace_ms = 15000\n"
    write(tmp_path, {".codex/config.toml": text})
    connected(tmp_path, "codex")
    settings = Settings(tmp_path, EDITORS["codex"])
    settings.disconnect()
    settings.save()
    assert files_in(tmp_path)[".codex/config.toml"] == text


def test_connecting_again_adds_variables_and_keeps_the_owners(tmp_path):
    own = {"command": "dibs", "env": {"DIBS_URL": "https://dibs.example", "MINE": "1"}}
    codex = '[mcp_servers.dibs]\ncommand = "dibs"\nenv_vars = ["MINE", "DIBS_KEY"]\n'
    gemini = json.dumps({"mcpServers": {"dibs": own}})
    write(tmp_path, {".codex/config.toml": codex, ".gemini/settings.json": gemini})
    needed = {"DIBS_URL", "DIBS_SESSION", "DIBS_AGENT", "https_proxy", "NO_PROXY", "SSL_CERT_FILE"}

    named = connected(tmp_path, "codex")[".codex/config.toml"]["mcp_servers"]["dibs"]["env_vars"]
    assert needed | {"MINE"} <= set(named) and len(named) == len(set(named))
    passed = connected(tmp_path, "gemini")[".gemini/settings.json"]["mcpServers"]["dibs"]["env"]
    assert needed <= passed.keys() and own["env"].items() <= passed.items()


@pytest.mark.parametrize(
    ("editor", "name", "text", "cause"),
    [
        ("claude", ".claude/settings.json", '{"hooks": \n{', "line 2"),
        ("claude", ".claude/settings.json", '{"hooks": []}', "an object as hooks"),
        ("claude", ".claude/settings.json", '{"hooks": {"SessionStart": 1}}', "a list"),
        ("cursor", ".cursor/mcp.json", "[]", "an object"),
        ("codex", ".codex/config.toml", "model = ", "not valid TOML"),
    ],
)
def test_a_broken_file_is_named_and_nothing_is_written(machine, editor, name, text, cause):
    write(machine.repo, {name: text})
    before = files_in(machine.repo)
    complaint = machine.dibs("connect", editor, status=1).stderr
    assert name in complaint and cause in complaint
    assert files_in(machine.repo) == before


def test_from_a_subfolder_it_writes_at_the_root_a_hook_that_a_shell_can_run(machine):
    (machine.repo / "src").mkdir()
    machine.dibs("connect", "claude", cwd=machine.repo / "src")
    command = Settings(machine.repo, EDITORS["claude"]).hook_commands()["SessionStart"]
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(machine.repo)})
    output = subprocess.check_output(command, shell=True, input=event, text=True, env=machine.env)
    assert "start_work" in output


def test_a_machine_without_dibs_does_not_block_geminis_tools():
    command = EDITORS["gemini"].hook_entry(["/no/such/dibs"])["hooks"][0]["command"]
    done = subprocess.run(command, shell=True, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_a_dibs_on_the_path_is_named_plainly(tmp_path, monkeypatch):
    (tmp_path / "dibs").touch(mode=0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert dibs_program() == ["dibs"]
