import shutil

import pytest

from dibs.runner.programs.clients import CLIENTS


@pytest.fixture
def programs(machine, monkeypatch):
    """The folder of the only clients on the PATH. They do nothing until a test rewrites them."""
    folder = machine.folder / "bin"
    folder.mkdir()
    for name in CLIENTS:
        (folder / name).write_text("#!/bin/sh\n")
        (folder / name).chmod(0o755)
    for name in ("git", "sh", "cat", "sleep"):
        (folder / name).symlink_to(shutil.which(name))
    machine.env["PATH"] = str(folder)
    monkeypatch.setenv("PATH", str(folder))
    return folder
