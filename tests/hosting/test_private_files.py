"""Files that hold data or secrets are for their owner alone, whatever the umask."""

import os
import stat
import subprocess

import pytest

pytestmark = pytest.mark.only_on("sqlite")


@pytest.fixture(autouse=True)
def generous_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def modes(folder):
    return {path.name: stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()}


@pytest.mark.unmigrated
@pytest.mark.slow
def test_a_home_that_already_exists_gets_private_files_and_old_ones_are_mended(installation):
    home = installation.folder / "home"
    home.mkdir(mode=0o755)
    installation.serve()
    private = modes(home)
    assert {"dibs.sqlite3", "dibs.sqlite3-wal", "dibs.sqlite3-shm", "secret_key"} <= {*private}
    assert {*private.values()} == {0o600}

    (home / "notes.txt").touch()
    for path in home.iterdir():
        path.chmod(0o644)
    with (home / "copy").open("wb") as redirected:
        command = [*installation.command, "backup", "-"]
        subprocess.run(command, env=installation.env, stdout=redirected, check=True)
    assert modes(home) == private | {"notes.txt": 0o644, "copy": 0o600}


def test_an_export_is_private(live_url, boss, tmp_path, installation):
    arguments = ("export", "log", "-o", "log.csv")
    installation.run(*arguments, DIBS_URL=live_url, DIBS_KEY=boss.key)
    assert modes(tmp_path)["log.csv"] == 0o600
    assert "project.created" in (tmp_path / "log.csv").read_text()
