"""A released `dibs` command, taken from git's history, against today's server."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.agent.machine import DIBS, Machine
from tests.conftest import skip_without

RELEASE = "5913eda"

pytestmark = pytest.mark.only_on("sqlite")


@pytest.fixture
def release(tmp_path):
    archive, folder = tmp_path / "release.zip", tmp_path / "release"
    command = ["git", "archive", "--output", archive, RELEASE, "dibs"]
    if subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True).returncode:
        skip_without(f"The commit {RELEASE}")
    shutil.unpack_archive(archive, folder)
    return folder


def test_a_release_imports_works_the_inbox_and_merges_a_claim(release, tmp_path, live_url, boss):
    machine = Machine(tmp_path / "machine")
    machine.log_in(live_url, boss)

    def dibs(*arguments):
        env = machine.env | {"PYTHONPATH": str(release)}
        subprocess.run([*DIBS, *arguments], cwd=machine.repo, env=env, check=True)

    backlog = tmp_path / "backlog.csv"
    backlog.write_text("Title,Priority\nLogin fails,High\nTypo in the footer,Low\n")
    dibs("import", backlog, "--project", "WEB", "--pool")
    assert list(release.rglob("uploads.*.pyc")), "Today's command ran in place of the release's."

    dibs("run", "--", "sh", "-c", "echo $DIBS_TASK_ID > fixed")
    assert (machine.repo / "fixed").read_text() == "bug:WEB-1\n"
    assert boss.get_issue(ref="WEB-1")["status"] == "in_review"

    dibs("start", "WEB-2")
    assert boss.get_issue(ref="WEB-2")["claim"]["branch"] == "main"
    dibs("merged")
    assert boss.get_issue(ref="WEB-2")["status"] == "done"
