"""Issues that are not everyone's to read, or not an agent's to take."""

import re
from pathlib import Path

import pytest

from tests.intake.files import beads, counts, github
from tests.readers.samples import GITLAB, github_issue
from tracker.models import Issue

ROOT = Path(__file__).parents[2]
JIRA = "Issue key,Summary,Security Level\nS-1,Naïve cache,\nS-2,Leak,Security team\n"


def send(api, file, **options):
    file = file.encode() if isinstance(file, str) else file
    return api.import_issues(project="WEB", file=file, **options)


@pytest.mark.parametrize("file", [GITLAB, JIRA], ids=["gitlab", "jira"])
def test_confidential_issues_come_only_when_asked_for(alpha, file):
    reply = send(alpha, file)
    assert counts(reply) == {"created": 1, "skipped": 1}
    assert reply["warnings"][0].startswith("Line 3: Skipped, because it is confidential")
    assert "Leak" not in str(reply)
    assert [issue.title for issue in Issue.objects.all()] == ["Naïve cache"]

    assert counts(send(alpha, file, include_confidential=True)) == {"created": 1, "unchanged": 1}
    assert Issue.objects.get(title="Leak").labels == ["confidential"]


@pytest.mark.parametrize(
    ("file", "warns"),
    [
        (github({"number": 1, "title": "A"}, {"number": 2, "title": "B"}), True),
        ("Issue key,Summary\nS-1,A\n", True),
        (github({"number": 1, "title": "A", "assignees": []}), False),
        (github({"number": 1, "title": "A", "state": "CLOSED"}), False),
        (github(github_issue()), False),
        ("Issue key,Summary,Assignee\nS-1,A,\n", False),
        ("Title\nA\n", False),
        (beads(a=""), False),
    ],
)
def test_pooling_a_trackers_export_without_its_assignees_says_so(alpha, file, warns):
    assert send(alpha, file, dry_run=True)["warnings"] == []
    said = send(alpha, file, pool=True)["warnings"]
    assert ["does not say who is assigned" in warning for warning in said] == [True] * warns


def test_the_readmes_export_is_whole_and_keeps_peoples_work_from_the_pool(alpha):
    (line,) = re.findall(r"^gh issue list .*", (ROOT / "README.md").read_text(), re.MULTILINE)
    assert "--state all" in line and int(re.search(r"--limit (\d+)", line)[1]) >= 10_000
    asked_for = re.search(r"--json (\S+)", line)[1].split(",")

    def as_gh_writes(number, assignees):
        url = f"https://github.com/acme/shop/issues/{number}"
        issue = {"number": number, "title": "A", "body": "", "state": "OPEN", "labels": []}
        return {name: (issue | {"url": url, "assignees": assignees})[name] for name in asked_for}

    file = github(as_gh_writes(1, [{"login": "kim"}]), as_gh_writes(2, []))
    assert send(alpha, file, pool=True)["warnings"] == []
    assert alpha.inbox() == ["bug:WEB-2"]
