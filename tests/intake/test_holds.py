"""What GitHub, Jira, Linear, GitLab and sheets hold back, and how a second import follows."""

from pathlib import Path

import pytest

from tests.intake.files import bead, counts, github, lines, offered, pool, reasons
from tests.intake.hook import Hook
from tests.readers.samples import github_issue

REPORTED = Path(__file__).with_name("reported")
GH, REST = ((REPORTED / f"github-blocked-{way}.json").read_bytes() for way in ("gh", "rest"))
FIRST, SECOND = "Create the orders table", "List past orders"


def hold_on(api, ref="WEB-1"):
    return api.get_issue(ref=ref)["on_hold"]


def node(number, state="OPEN", repository="acme/shop"):
    url = f"https://github.com/{repository}/issues/{number}"
    return {"number": number, "title": str(number), "state": state, "url": url, "assignees": []}


def nodes(*some):
    return {"nodes": some, "totalCount": len(some)}


def test_gh_names_blockers(alpha):
    assert pool(alpha, GH)["warnings"][1:] == []
    assert offered(alpha) == [FIRST]
    assert alpha.get_issue(ref="WEB-2")["blocked_by"] == ["WEB-1"] and not hold_on(alpha, "WEB-2")


def test_rest_only_counts_them_until_gh_names_them(alpha):
    assert "Line 3: On hold, because it is blocked" in pool(alpha, REST)["warnings"][-1]
    assert offered(alpha) == [FIRST] and hold_on(alpha, "WEB-2")
    pool(alpha, github(node(2, repository="example/shop") | {"title": SECOND}))
    assert hold_on(alpha, "WEB-2"), "an export that does not say must lift nothing"
    for file in (GH, REST):
        pool(alpha, file)
        assert offered(alpha) == [FIRST] and not hold_on(alpha, "WEB-2")
    alpha.update_issue(ref="WEB-1", status="done")
    assert offered(alpha) == [SECOND]


def test_an_open_blocker_elsewhere_holds_and_a_closed_one_does_not(alpha):
    for state, right in (("OPEN", []), ("CLOSED", ["1"])):
        reply = pool(alpha, github(node(1) | {"blockedBy": nodes(node(7, state, "acme/api"))}))
        assert offered(alpha) == right
    assert reply["warnings"] == []


def test_links_find_issues_that_were_exported_without_urls(alpha):
    bare = [{"number": n, "title": str(n), "state": "OPEN"} for n in (1, 2)]
    pool(alpha, github(bare[0], bare[1] | {"blockedBy": nodes(node(1))}))
    assert alpha.get_issue(ref="WEB-2")["blocked_by"] == ["WEB-1"]


@pytest.mark.parametrize(
    ("parent", "child"),
    [
        ({}, {"parent": node(1)}),
        ({"subIssues": nodes(node(2))}, {}),
        (
            {"sub_issues_summary": {"total": 3, "completed": 2}},
            {"parent_issue_url": "https://api.github.com/repos/acme/shop/issues/1"},
        ),
    ],
)
def test_sub_issues(alpha, parent, child):
    pool(alpha, github(node(2) | child, node(1) | parent))
    assert offered(alpha) == ["2"]
    alpha.update_issue(ref="WEB-1", status="done")
    assert offered(alpha) == ["1"]


@pytest.mark.on_both
def test_a_parent_whose_open_sub_issues_are_elsewhere(alpha):
    for completed, right in ((1, []), (2, ["1"])):
        pool(alpha, github(node(1) | {"subIssuesSummary": {"total": 2, "completed": completed}}))
        assert offered(alpha) == right


def test_labels(alpha):
    held = "wontfix|Status: On Hold|S-blocked|workflow::in progress|blocked: upstream|needs-info"
    free = "blocker|unblocked|area/duplicate|lifecycle/frozen|needs triage|pinned"
    labels = f"{held}|{free}".split("|")
    pool(alpha, github(*(node(n) | {"title": x, "labels": [x]} for n, x in enumerate(labels, 1))))
    assert offered(alpha) == sorted(free.split("|"))


def test_the_webhook_follows_labels_and_parents(boss):
    hook = Hook(boss)
    hook.issue("opened", labels=[{"name": "agent"}, {"name": "blocked"}])
    assert boss.inbox() == []
    hook.issue("unlabeled", label="blocked", labels=[{"name": "agent"}])
    assert boss.inbox() == ["bug:WEB-1"]
    parent = {"parent_issue_url": github_issue()["html_url"], "labels": [{"name": "agent"}]}
    hook.send("issues", action="opened", issue=github_issue(2) | parent)
    assert boss.inbox() == ["bug:WEB-2"]


JIRA = """\
Summary,Issue key,Issue id,Status,Status Category,Parent,Custom field (Flagged),Security Level,\
Inward issue link (Blocks),Resolution
child,S-1,101,To Do,To Do,102,,,,
epic,S-2,102,In Progress,In Progress,,,,,
own status,S-3,103,Building,In Progress,,,,,
flagged,S-4,104,To Do,To Do,,Impediment,,,
waiting,S-5,105,Waiting for customer,To Do,,,,,
its child,S-6,106,To Do,To Do,105,,,,
secret,S-7,107,To Do,To Do,110,,Staff,,
after the secret,S-8,108,To Do,To Do,,,,S-7,
dropped,S-9,109,To Do,To Do,,,,,Won't Fix
above the secret,S-10,110,To Do,To Do,,,,,
"""
JIRA_IN_SPANISH = """\
Resumen,Clave de incidencia,Estado,Clave principal,CAMPO PERSONALIZADO (FLAGGED),\
Enlace a la incidencia interna (Blocks)
child,S-1,Por hacer,S-2,,
epic,S-2,En curso,,,
flagged,S-3,Por hacer,,Impedimento,
blocked,S-4,Por hacer,,,S-3
"""
LINEAR = """\
ID,Team,Creator,Title,Status,Started,Parent issue,Duplicate of
E-1,E,a,child,Todo,,E-2,
E-2,E,a,parent,Backlog,,,
E-3,E,a,started,Building,2025-01-01,,
E-4,E,a,twin,Duplicate,,,E-1
"""
GITLAB = """\
Title,ID,IID,URL,State,Labels,Parent ID
child,901,1,https://git.example/a/web/-/work_items/1,Open,,902
parent,902,2,https://git.example/a/web/-/issues/2,Open,,
stuck,903,3,https://git.example/a/web/-/issues/3,Open,workflow::blocked,
"""
SHEET = """\
Title,Status,Parent,On hold,Blocked,Deferred until
child,To do,Parent,no,FALSE,2020-01-01
parent,To do,,-,,
a,On Hold,,,,
b,in progress,,,,
c,To do,,Waits for the contract,,
d,To do,,✓,,
e,To do,,,TRUE,
f,To do,,,,2099-01-01
"""


@pytest.mark.parametrize(
    "file", [JIRA, JIRA_IN_SPANISH, LINEAR, GITLAB, SHEET], ids=lambda file: file[:12]
)
def test_tables(alpha, file):
    reply = pool(alpha, file)
    assert offered(alpha) == ["child"] and alpha.get_issue(ref="WEB-1")["parent"] == "WEB-2"
    still_open = alpha.list_issues(project="WEB", status="open")["items"]
    assert len(reasons(reply)) == len(still_open) - 1
    assert not counts(pool(alpha, file)).keys() & {"created", "updated"}


@pytest.mark.on_both
def test_a_second_import_lifts_only_the_sources_own_holds(alpha):
    pool(alpha, lines(bead("a", status="deferred"), bead("b", status="deferred"), bead("c")))
    assert "deferred" in hold_on(alpha)
    alpha.update_issue(ref="WEB-2", on_hold="Ask legal")
    alpha.update_issue(ref="WEB-3", on_hold="Ask legal")
    for status in ("open", "blocked", "open"):
        file = lines(*(bead(name, status=status) for name in "abc"))
        reply = alpha.import_issues(project="WEB", file=file)
        assert offered(alpha) == ["a"] * (status == "open")
        assert hold_on(alpha, "WEB-2") == hold_on(alpha, "WEB-3") == "Ask legal"
    assert "WEB-2 keeps the hold" in reply["warnings"][0]


def test_a_narrow_jira_export_lifts_only_what_it_can_see(alpha):
    full = (
        "Issue key,Summary,Status,Status Category\nS-1,a,Blocked,To Do\nS-2,b,Building,In Progress"
    )
    pool(alpha, full)
    pool(alpha, "Issue key,Summary,Status\nS-1,a,Groomed\nS-2,b,Building")
    assert offered(alpha) == ["a"]


def test_a_hold_names_the_category_where_the_status_would_not_explain_it(alpha):
    rows = "S-1,a,To Do,In Progress\nS-2,b,Building,In Progress"
    pool(alpha, f"Issue key,Summary,Status,Status Category\n{rows}")
    assert "In Progress" in hold_on(alpha, "WEB-1") and "Building" in hold_on(alpha, "WEB-2")


def test_a_hold_that_was_lifted_here_returns_only_for_a_new_reason(alpha):
    pool(alpha, lines(bead("a", status="deferred")))
    alpha.update_issue(ref="WEB-1", on_hold=None)
    for status, right in (("deferred", ["a"]), ("blocked", [])):
        pool(alpha, lines(bead("a", status=status)))
        assert offered(alpha) == right


def test_pooled_work_that_someone_takes_at_the_source_waits_and_keeps_its_lease(alpha, beta):
    assert "assigned" in reasons(pool(alpha, lines(bead("a"), bead("b", assignee="kim"))))["b"]
    lease = beta.claim_task(task_id="bug:WEB-1")["lease"]
    pool(alpha, lines(bead("a", assignee="kim")))
    beta.update(lease, "release")
    assert offered(alpha) == []
    pool(alpha, lines(bead("a"), bead("b")))
    assert offered(alpha) == ["a", "b"]
