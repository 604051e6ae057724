"""One small file of each format."""

import json

JIRA = """\
Summary,Issue key,Issue Type,Status,Priority,Resolution,Assignee,Created,Due date,Labels,Labels,\
Description,Inward issue link (Blocks),Status Category
"Café menu says ""free"", wrongly",SHOP-1,Bug,Icebox,Highest,,,22/Sep/25 9:26 AM,,ui,menu,"One
two",SHOP-3,To Do
Pay by card,SHOP-2,Story,Live,Minor,Done,kim,03/Sep/25 12:05 PM,01/Oct/25 12:00 AM,,,,,Done
Drop the fax,SHOP-3,Task,Live,Medium,Won't Do,,03/Sep/25 12:05 AM,,,,,,Done
"""

LINEAR = """\
ID,Team,Title,Description,Status,Priority,Creator,Labels,Created,Completed,Archived,Parent issue
ENG-1,Eng,Crème tab,,Triage,Urgent,a,"Bug, Web",Sat Feb 11 2023 01:51:47 GMT+0100 (CET),,,
ENG-2,Eng,Old idea,,Todo,No priority,a,,2023-02-11T01:00:00.000Z,,2023-03-01T00:00:00.000Z,
ENG-3,Eng,Faster search,,Out the door,Low,a,Feature,2023-02-11,2023-02-12,2023-03-01,
ENG-4,Eng,New logo,,In Review,Medium,a,,2023-02-11,,,
"""

GITLAB = """\
Title,Issue ID,URL,State,Description,Assignee,Confidential,Created At (UTC),Labels
Naïve cache,1,https://git.example/a/web/-/issues/1,Open,,,No,2020-01-17 10:36:26,"bug,priority::1"
Leak,1,https://git.example/a/api/-/issues/1,Closed,Keys,kim,Yes,2020-01-18 10:36:26,
"""

SHEET = """\
Title,Priority,Status,Tags,Due date,Notes
Résumé upload fails,High,To do,"web, files",2026-04-23,"It says ""no""; then
it stops"
Tidy the docs,,Done,,,
"""

BEADS = """\
{"id":"bd-a","title":"Schéma","status":"closed","priority":0,"issue_type":"task",\
"created_at":"2026-03-03T03:35:56.409954123-05:00"}
{"id":"bd-b","title":"Query","status":"in_progress","priority":4,"notes":"See logs","dependencies":\
[{"depends_on_id":"bd-a","type":"blocks"},{"depends_on_id":"bd-e","type":"parent-child"}]}
{"id":"bd-c","title":"Gone","status":"tombstone","priority":2,"issue_type":"bug"}
"""


def github_issue(number=1, repository="acme/shop", **changes):
    return {
        "number": number,
        "html_url": f"https://github.com/{repository}/issues/{number}",
        "title": f"Issue {number}",
        "body": None,
        "state": "open",
        "labels": [],
        "assignee": None,
        "created_at": "2025-01-02T03:04:05Z",
        "updated_at": "2025-01-03T03:04:05Z",
        **changes,
    }


GITHUB = json.dumps(
    [
        github_issue(1, title="Déjà vu", labels=[{"name": "P1"}], body="Twice"),
        github_issue(2, pull_request={}),
        github_issue(3, state="closed", state_reason="not_planned"),
    ],
    indent=1,
    ensure_ascii=False,
)

JUNIT = """\
<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="99">
  <testsuite name="unit" hostname="runner-1">
    <testcase classname="shop.Cart" name="adds crème" time="0.25"/>
    <testcase classname="shop.Cart" name="totals">
      <failure message="1 != 2"><![CDATA[at cart.py:3
at main.py:9]]></failure>
    </testcase>
    <testcase classname="shop.Cart" name="ships"><skipped message="no courier"/></testcase>
  </testsuite>
</testsuites>
"""


def ctrf(*tests):
    return {"results": {"tool": {"name": "runner"}, "tests": list(tests)}}


CTRF = json.dumps(
    ctrf(
        {"name": "adds crème", "status": "passed", "duration": 250, "suite": ["Cart"]},
        {"name": "totals", "status": "failed", "duration": 1, "message": "1 != 2", "trace": "at 3"},
        {"name": "ships", "status": "pending", "duration": 0, "filePath": "cart.test.js"},
    ),
    indent=1,
    ensure_ascii=False,
)

CASES = """\
ID,Title,Section,Preconditions,Steps,Expected Result,Priority,Automation Type
C1,Pay à la carte,Checkout,A full cart,Press Pay,A receipt,Critical,None
C2,Sign in,Accounts,,Type a password,,Low,Automated
"""

TABLES = {"jira": JIRA, "linear": LINEAR, "gitlab": GITLAB, "csv": SHEET}
ISSUE_FILES = {**TABLES, "github": GITHUB, "beads": BEADS}
REPORTS = {"junit": JUNIT, "ctrf": CTRF}
