"""The main job, through real processes, in a repository that has its own `config` package.

CI also runs this against an installed Dibs, named by DIBS_TEST_COMMAND.
"""

import json
import os
import re
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.installation import signed_in_browser
from tests.support.services import eventually

ISSUES = [
    {"number": 1, "title": "Totals are wrong", "state": "open", "labels": [{"name": "P0"}]},
    {"number": 2, "title": "A pull request", "state": "open", "pull_request": {}},
    {"number": 3, "title": "A typo", "state": "open", "labels": [{"name": "priority: low"}]},
]
REPORT = """<testsuite name="cart">
  <testcase classname="cart" name="adds"/>
  <testcase classname="cart" name="pays"><failure message="No card">at pay()</failure></testcase>
</testsuite>"""


@pytest.mark.unmigrated
@pytest.mark.slow
def test_real_work_in_and_finished_work_out(installation):
    folder = installation.folder
    if command := os.environ.get("DIBS_TEST_COMMAND"):
        installation.command = [command]
    for name in ("config", "inbox", "templates"):
        (folder / name).mkdir()
        (folder / name / "__init__.py").write_text("raise SystemExit('The wrong package')")
    (folder / "issues.json").write_text(json.dumps(ISSUES))
    (folder / "junit.xml").write_text(REPORT)
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    server = installation.serve()
    installation.run("login", installation.url, stdin=installation.owner_key())

    def dibs(*arguments, session="person", status=0):
        done = installation.run(*arguments, "--json", check=False, DIBS_SESSION=session)
        assert done.returncode == status, done.stdout + done.stderr
        return json.loads(done.stdout)

    dibs("call", "create_project", "key=WEB", "name=Web shop")
    assert dibs("import", "issues.json", "--project", "WEB", "--pool")["created"] == 2
    assert dibs("report", "junit.xml", "--project", "WEB")["failed"] == 1
    ranked = [row["task_id"] for row in dibs("inbox")["tasks"]]
    assert ranked == ["bug:WEB-1", "failure_triage:WEB-T2", "bug:WEB-2"]

    with ThreadPoolExecutor(3) as threads:
        grants = threads.map(lambda name: dibs("next", session=name)["lease"], ["a", "b", "c"])
    holders = {lease["task_id"]: lease["session_id"] for lease in grants}
    assert sorted(holders) == sorted(ranked)
    dibs("next", session="late", status=4)
    assert dibs("claim", "bug:WEB-1", session="late", status=3)["code"] == "held"

    page = signed_in_browser(installation.url, "ana")
    board = page("/board")
    assert "Totals are wrong" in board
    for asset in re.findall(r'"(/static/[^"]+)"', board + page("/api/docs") + page("/admin/")):
        assert urllib.request.urlopen(installation.url + asset).status == 200

    dibs("heartbeat", "bug:WEB-1", session=holders["bug:WEB-1"])
    dibs("complete", "bug:WEB-1", session=holders["bug:WEB-1"])
    dibs("release", "bug:WEB-2", "--note", "Out of time", session=holders["bug:WEB-2"])
    dibs("claim", "bug:WEB-2", "--ttl", "5", session="crashes")
    eventually(lambda: dibs("inbox")["tasks"], what="the crashed agent's lease to expire")
    attempts = dibs("next", session="late")["task"]["attempts"]
    assert [(a["state"], a["note"]) for a in attempts] == [
        ("released", "Out of time"),
        ("expired", None),
    ]

    assert dibs("import", "issues.json", "--project", "WEB", "--pool")["unchanged"] == 2
    assert dibs("call", "get_issue", "ref=WEB-1")["status"] == "in_review"
    assert installation.run("verify").stdout == "No faults found.\n"
    server.terminate()
    assert server.wait(30) == 0
    assert "Traceback" not in server.log.read_text()
