"""The commit and branches that `dibs report` takes from CI and from the checkout."""

import json

import pytest

from dibs.commands.revision import find_revision, history_of
from dibs.plugin.checkout import ask_git
from tests.intake.files import junit

SHA = "a" * 40
GITHUB = {"GITHUB_ACTIONS": "true", "GITHUB_SHA": SHA}
GITHUB_PULL = GITHUB | {"GITHUB_REF": "refs/pull/7/merge", "GITHUB_BASE_REF": "trunk"}
GITLAB = {"GITLAB_CI": "true", "CI_COMMIT_SHA": SHA}
AZURE = {"TF_BUILD": "True", "BUILD_SOURCEVERSION": SHA}
BITBUCKET = {"BITBUCKET_COMMIT": SHA}
BUILDKITE = {"BUILDKITE": "true", "BUILDKITE_COMMIT": SHA}
CIRCLE = {"CIRCLECI": "true", "CIRCLE_SHA1": SHA}
JENKINS = {"JENKINS_URL": "https://ci.test/", "GIT_COMMIT": SHA}
TRAVIS = {"TRAVIS_COMMIT": SHA, "TRAVIS_BRANCH": "main", "TRAVIS_PULL_REQUEST_BRANCH": ""}
TAG = "refs/tags/v1"


@pytest.fixture
def clone(machine, monkeypatch):
    """A checkout of a repository whose default branch is develop, and is level with main."""
    machine.git("switch", "-qc", "develop")
    machine.git("clone", "-q", machine.repo, machine.folder / "clone")
    machine.repo = machine.folder / "clone"
    monkeypatch.chdir(machine.repo)
    return machine


@pytest.mark.parametrize(
    ("variables", "branch"),
    [
        (GITHUB | {"GITHUB_REF": "refs/heads/fix/pay", "GITHUB_HEAD_REF": ""}, "fix/pay"),
        (GITHUB | {"GITHUB_REF": TAG, "GITHUB_REF_NAME": "v1"}, TAG),
        (GITHUB_PULL | {"GITHUB_HEAD_REF": "fix/pay"}, "fix/pay"),
        (GITHUB_PULL | {"GITHUB_HEAD_REF": "trunk"}, "pull-request/trunk"),
        (GITHUB_PULL | {"GITHUB_HEAD_REF": "main"}, "pull-request/main"),
        (GITLAB | {"CI_COMMIT_REF_NAME": "main"}, "main"),
        (GITLAB | {"CI_COMMIT_REF_NAME": "v1", "CI_COMMIT_TAG": "v1"}, TAG),
        (GITLAB | {"CI_MERGE_REQUEST_SOURCE_BRANCH_NAME": "main"}, "pull-request/main"),
        (AZURE | {"BUILD_SOURCEBRANCH": "refs/heads/fix/pay"}, "fix/pay"),
        (AZURE | {"SYSTEM_PULLREQUEST_SOURCEBRANCH": "refs/heads/main"}, "pull-request/main"),
        (BITBUCKET | {"BITBUCKET_BRANCH": "main"}, "main"),
        (BITBUCKET | {"BITBUCKET_BRANCH": "a", "BITBUCKET_PR_DESTINATION_BRANCH": "main"}, "a"),
        (
            BUILDKITE | {"BUILDKITE_BRANCH": "main", "BUILDKITE_PULL_REQUEST_BASE_BRANCH": ""},
            "main",
        ),
        (
            BUILDKITE | {"BUILDKITE_BRANCH": "main", "BUILDKITE_PULL_REQUEST_BASE_BRANCH": "main"},
            "pull-request/main",
        ),
        (CIRCLE | {"CIRCLE_BRANCH": "pull/7"}, "pull/7"),
        (CIRCLE | {"CIRCLE_TAG": "v1"}, TAG),
        (JENKINS | {"GIT_BRANCH": "origin/main"}, "main"),
        (JENKINS | {"BRANCH_NAME": "PR-7", "CHANGE_BRANCH": "a", "CHANGE_TARGET": "main"}, "a"),
        (TRAVIS, "main"),
        (TRAVIS | {"TRAVIS_PULL_REQUEST_BRANCH": "a"}, "a"),
    ],
)
def test_ci_names_what_it_tests(machine, variables, branch):
    assert find_revision(variables) == (SHA, branch, "")


def test_ci_names_the_default_branch_which_its_clones_lack(machine):
    assert find_revision(GITLAB | {"CI_DEFAULT_BRANCH": "trunk"}).default_branch == "trunk"
    event = machine.folder / "event.json"
    variables = GITHUB | {"GITHUB_REF": "refs/heads/trunk", "GITHUB_EVENT_PATH": str(event)}
    assert find_revision(variables) == (SHA, "trunk", "")
    event.write_text(json.dumps({"repository": {"default_branch": "trunk"}}))
    assert find_revision(variables) == (SHA, "trunk", "trunk")


@pytest.mark.parametrize(
    ("cause", "branch"), [("push", "main"), ("pull_request", "pull-request/main")]
)
def test_a_workflow_that_follows_another_reports_on_that_ones_commit(machine, cause, branch):
    event = machine.folder / "event.json"
    run = {"event": cause, "head_branch": "main", "head_sha": "b" * 40}
    event.write_text(json.dumps({"workflow_run": run}))
    variables = GITHUB | {"GITHUB_REF": "refs/heads/main", "GITHUB_EVENT_PATH": str(event)}
    assert find_revision(variables) == ("b" * 40, branch, "")


def test_a_job_on_the_default_branch_may_have_left_it(clone):
    clone.git("switch", "-qc", "agent/pay")
    found = find_revision(GITHUB | {"GITHUB_REF": "refs/heads/develop"})
    assert found == (clone.git("rev-parse", "HEAD"), "agent/pay", "develop")


def test_a_checkout_names_all_three_whatever_else_the_shell_has_set(clone):
    clone.git("tag", "develop")
    found = find_revision({"GIT_COMMIT": SHA, "BRANCH_NAME": "other"})
    assert found == (clone.git("rev-parse", "HEAD"), "develop", "develop")


def test_a_clone_from_before_master_was_renamed_teaches_nothing(clone):
    clone.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/master")
    assert find_revision({}).default_branch == ""
    clone.git("update-ref", "-d", "refs/remotes/origin/main")
    assert find_revision({}).default_branch == "master"


def test_a_detached_head_is_on_a_branch_only_at_its_tip(clone):
    clone.git("branch", "another")
    clone.git("switch", "-q", "--detach")
    assert find_revision({}).branch == "develop"
    clone.git("commit", "-q", "--allow-empty", "-m", "Try")
    assert find_revision({}).branch == "HEAD"
    clone.git("update-ref", "refs/remotes/origin/topic", "HEAD")
    assert find_revision({}).branch == "topic"


def test_without_a_checkout_or_git_nothing_is_known(machine, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(machine.home))
        assert find_revision({}) == ("", "", "")
    monkeypatch.chdir(machine.home)
    assert find_revision({}) == ("", "", "")


@pytest.mark.only_on("sqlite")
def test_the_command_sends_them_unless_flags_say_otherwise(clone, laptop, boss):
    (laptop.repo / "junit.xml").write_bytes(junit(("a", "<failure/>")))
    laptop.git("switch", "-qc", "topic")
    said = laptop.dibs("report", "junit.xml", "--project=WEB").stdout
    assert 'Failures on "topic" make no task' in said and "takes develop" in said
    assert boss.inbox() == []

    laptop.dibs("report", "junit.xml", "--project=WEB", "--branch=develop", "--commit=abc")
    assert boss.inbox() == ["failure_triage:WEB-T1"]
    sent = [(row["commit"], row["branch"]) for row in boss.list_reports(project="WEB")["items"]]
    assert sent == [("abc", "develop"), (laptop.git("rev-parse", "HEAD"), "topic")]


def test_the_checkout_gives_a_commits_date_and_ancestors(machine, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2026-01-02T03:04:05+01:00")
    for message in ("first", "second"):
        ask_git(
            "-c",
            "user.name=a",
            "-c",
            "user.email=a@a.test",
            "commit",
            "--allow-empty",
            "-m",
            message,
        )
    newest, *earlier = ask_git("rev-list", "HEAD").split()
    assert history_of(newest) == {
        "committed_at": "2026-01-02T02:04:05+00:00",
        "ancestors": ",".join(earlier),
    }
    assert earlier and history_of("f" * 40) == history_of("--all") == {}
