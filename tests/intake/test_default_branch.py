"""Which results speak for a project, and what an upload says of those that do not."""

import pytest

from tests.intake.files import junit

FAILS = junit(("a", '<failure message="no"/>'))
TRIAGE = "failure_triage:WEB-T1"


def upload(api, file=FAILS, **options):
    return api.upload_report(project="WEB", file=file, **options)


def default_branch(api):
    return api.get_project(project="WEB")["default_branch"]


@pytest.mark.parametrize("prefix", ["", "refs/heads/", "origin/", "refs/remotes/origin/"])
def test_every_spelling_of_a_branch_is_that_branch(boss, prefix):
    boss.update_project(project="WEB", default_branch=f"{prefix}release/2")
    assert default_branch(boss) == "release/2"
    assert upload(boss, branch=f"{prefix}release/2")["warnings"] == []
    assert boss.inbox() == [TRIAGE]
    assert boss.list_reports(project="WEB")["items"][0]["branch"] == "release/2"
    assert upload(boss, branch="release/2")["duplicate"]


def test_a_default_branch_stored_with_its_remote_still_gets_tasks(boss):
    boss.agent.workspace.projects.update(default_branch="origin/trunk")
    upload(boss, branch="origin/trunk")
    assert boss.inbox() == [TRIAGE]


@pytest.mark.parametrize("options", [{}, {"dry_run": True}])
def test_failures_off_the_default_branch_are_said_to_make_no_task(alpha, options):
    (warning,) = upload(alpha, branch="develop", **options)["warnings"]
    assert "no task" in warning and '"develop"' in warning and "main or master" in warning
    assert upload(alpha, branch="develop", **options)["warnings"] == [warning]
    assert upload(alpha, junit(("a", "")), branch="develop", **options)["warnings"] == []
    assert alpha.inbox() == []


@pytest.mark.parametrize(
    ("change", "word"), [({"paused": True}, "paused"), ({"status": "archived"}, "archived")]
)
def test_so_are_those_of_a_project_that_is_out_of_the_inbox(boss, change, word):
    boss.update_project(project="WEB", **change)
    (warning,) = upload(boss)["warnings"]
    assert "no task" in warning and word in warning


def test_so_are_those_that_take_an_earlier_verdict(alpha):
    upload(alpha)
    alpha.triage_failure(ref="WEB-T1", failure_kind="flaky")
    (warning,) = upload(alpha, run="2")["warnings"]
    assert warning.startswith("1 failure made no task")


def test_an_unset_default_branch_is_learnt_once(boss, alpha):
    upload(alpha, branch="develop")
    reply = upload(alpha, junit(("b", "")), branch="topic", default_branch="origin/develop")
    assert (reply["learnt_default_branch"], default_branch(alpha)) == ("develop", "develop")
    assert alpha.inbox() == [TRIAGE]
    (entry,) = boss.list_log(action="project.default_branch_changed")["items"]
    assert (entry["actor"], entry["details"]) == ("agent:alpha", {"new": "develop"})

    reply = upload(alpha, branch="topic", default_branch="topic")
    assert (reply["learnt_default_branch"], default_branch(alpha)) == (None, "develop")


def test_a_repeated_upload_teaches_it_too(alpha):
    upload(alpha, branch="develop")
    reply = upload(alpha, branch="develop", default_branch="develop")
    assert (reply["duplicate"], reply["warnings"], alpha.inbox()) == (True, [], [TRIAGE])


def test_a_dry_run_or_a_broken_file_teaches_nothing(alpha):
    options = {"branch": "develop", "default_branch": "develop"}
    assert upload(alpha, dry_run=True, **options)["warnings"] == []
    upload(alpha.refused("unreadable_file"), FAILS[:-5], **options)
    assert default_branch(alpha) is None


@pytest.mark.parametrize(
    ("entry", "branch", "still_flagged"),
    [("", "main", False), ("<failure/>", "", False), ("<skipped/>", "", True), ("", "topic", True)],
)
def test_a_report_clears_the_flag_only_of_what_ran_there(alpha, entry, branch, still_flagged):
    upload(alpha)
    alpha.update_case(ref="WEB-T1", needs_reverify=True)
    upload(alpha, junit(("a", entry)), branch=branch)
    assert alpha.get_case(ref="WEB-T1")["needs_reverify"] is still_flagged


def test_a_verdict_that_swept_up_a_branchs_failure_does_not_hide_it_once_merged(alpha):
    regression = junit(("a", '<failure message="anyone may pay"/>'))
    upload(alpha, branch="main")
    upload(alpha, regression, branch="topic")
    alpha.triage_failure(ref="WEB-T1", failure_kind="flaky")
    upload(alpha, regression, branch="main")
    assert alpha.inbox() == [TRIAGE]


def test_learning_waits_while_it_would_end_another_agents_triage(alpha, beta):
    upload(alpha, branch="main")
    beta.claim_next_task()
    reply = upload(alpha, junit(("b", "")), branch="develop", default_branch="develop")
    assert (reply["passed"], reply["learnt_default_branch"]) == (1, None)
    assert "left unset" in reply["warnings"][0] and default_branch(alpha) is None
    assert len(beta.list_holds()["leases"]) == 1
