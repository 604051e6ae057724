"""The CI steps in the manual, run by a shell with the variables that each service sets."""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest
import yaml

from tests.conftest import skip_without
from tests.intake.files import junit

pytestmark = pytest.mark.only_on("sqlite")

PAGE = Path(__file__).parents[2] / "docs/test-reports.md"
GITHUB, GITLAB = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", PAGE.read_text(), re.DOTALL))
COMMIT, BRANCH = "a" * 40, "fix/till&more#2"


@pytest.mark.parametrize(
    ("script", "report", "variables", "run"),
    [
        pytest.param(
            GITHUB[0]["run"],
            "junit.xml",
            {
                "GITHUB_SHA": COMMIT,
                "GITHUB_REF": f"refs/heads/{BRANCH}",
                "DEFAULT_BRANCH": "develop",
                "GITHUB_RUN_ID": "7",
                "GITHUB_RUN_ATTEMPT": "2",
            },
            "7-2",
            id="github",
        ),
        pytest.param(
            GITLAB["after_script"][0],
            "reports/unit.xml",
            {
                "CI_COMMIT_SHA": COMMIT,
                "CI_COMMIT_REF_NAME": BRANCH,
                "CI_DEFAULT_BRANCH": "develop",
                "CI_JOB_ID": "7",
            },
            "7",
            id="gitlab",
        ),
    ],
)
def test_a_step_uploads_its_report_once(machine, live_url, alpha, script, report, variables, run):
    if "curl" in script and not has_a_recent_curl():
        skip_without("curl 7.87")
    (machine.repo / report).parent.mkdir(exist_ok=True)
    (machine.repo / report).write_bytes(junit(("pays", "<failure/>"), ("ships", "")))
    path = os.pathsep.join([sysconfig.get_path("scripts"), machine.env["PATH"]])
    env = machine.env | variables | {"PATH": path, "DIBS_URL": live_url, "DIBS_KEY": alpha.key}

    for _ in range(2):
        subprocess.run(["sh", "-ec", script], env=env, check=True)
    (stored,) = alpha.list_reports(project="WEB")["items"]
    assert (stored["commit"], stored["branch"], stored["run"]) == (COMMIT, BRANCH, run)
    assert (stored["tests"], stored["failed"]) == (2, 1)
    assert alpha.get_project(project="WEB")["default_branch"] == "develop"


def has_a_recent_curl():
    if not shutil.which("curl"):
        return False
    options = subprocess.run(["curl", "--help", "all"], capture_output=True, text=True)
    return "--url-query" in options.stdout
