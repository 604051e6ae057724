import os
import subprocess

import pytest


@pytest.fixture
def sh(tmp_path, monkeypatch):
    """Runs a script in a folder beneath `tmp_path`, with none of this machine's git settings."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    (tmp_path / "gitconfig").write_text(
        "[user]\nname = T\nemail = t@example.com\n[init]\ndefaultBranch = main\n"
        "[maintenance]\nauto = false\n"
    )

    def run(folder, script):
        (tmp_path / folder).mkdir(exist_ok=True)
        done = subprocess.run(["sh", "-ec", script], cwd=tmp_path / folder, capture_output=True)
        assert not done.returncode, done.stderr
        return os.fsdecode(done.stdout).strip()

    return run
