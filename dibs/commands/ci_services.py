"""What a CI service's variables say is being built."""

from collections.abc import Mapping
from typing import NamedTuple

from dibs import files


class Build(NamedTuple):
    commit: str = ""
    branch: str = ""
    tag: str = ""
    source: str = ""
    """A pull request's own branch."""
    target: str = ""
    """The branch that a pull request would join."""
    default_branch: str = ""


# By a variable that gives the service away: the variables for each part, the better one first.
SERVICES = {
    "GITHUB_SHA": Build(
        commit="GITHUB_SHA",
        branch="GITHUB_REF GITHUB_REF_NAME",
        source="GITHUB_HEAD_REF",
        target="GITHUB_BASE_REF",
    ),
    "CI_COMMIT_SHA": Build(  # GitLab, and Woodpecker.
        commit="CI_COMMIT_SHA",
        branch="CI_COMMIT_BRANCH CI_COMMIT_REF_NAME",
        tag="CI_COMMIT_TAG",
        source="CI_MERGE_REQUEST_SOURCE_BRANCH_NAME CI_COMMIT_SOURCE_BRANCH",
        target="CI_MERGE_REQUEST_TARGET_BRANCH_NAME CI_COMMIT_TARGET_BRANCH",
        default_branch="CI_DEFAULT_BRANCH CI_REPO_DEFAULT_BRANCH",
    ),
    "BUILD_SOURCEVERSION": Build(  # Azure Pipelines.
        commit="BUILD_SOURCEVERSION",
        branch="BUILD_SOURCEBRANCH",
        source="SYSTEM_PULLREQUEST_SOURCEBRANCH",
        target="SYSTEM_PULLREQUEST_TARGETBRANCH",
    ),
    "BITBUCKET_COMMIT": Build(
        commit="BITBUCKET_COMMIT",
        branch="BITBUCKET_BRANCH",
        tag="BITBUCKET_TAG",
        target="BITBUCKET_PR_DESTINATION_BRANCH",
    ),
    "BUILDKITE_COMMIT": Build(
        commit="BUILDKITE_COMMIT",
        branch="BUILDKITE_BRANCH",
        tag="BUILDKITE_TAG",
        target="BUILDKITE_PULL_REQUEST_BASE_BRANCH",
    ),
    "CIRCLE_SHA1": Build(commit="CIRCLE_SHA1", branch="CIRCLE_BRANCH", tag="CIRCLE_TAG"),
    "JENKINS_URL": Build(
        commit="GIT_COMMIT",
        branch="BRANCH_NAME GIT_BRANCH",
        tag="TAG_NAME",
        source="CHANGE_BRANCH ghprbSourceBranch",
        target="CHANGE_TARGET ghprbTargetBranch",
    ),
    "TRAVIS_COMMIT": Build(
        commit="TRAVIS_COMMIT",
        branch="TRAVIS_BRANCH",
        tag="TRAVIS_TAG",
        source="TRAVIS_PULL_REQUEST_BRANCH",
    ),
}


def current_build(environment: Mapping[str, str]) -> Build:
    """All empty outside CI."""

    def first_set(names: str) -> str:
        return next(filter(None, map(environment.get, names.split())), "")

    variables = next((SERVICES[sign] for sign in SERVICES if environment.get(sign)), Build())
    build = Build(*map(first_set, variables))
    if build.commit == "HEAD":  # Buildkite's, for a build that no push started.
        build = build._replace(commit="")
    event_path = environment.get("GITHUB_EVENT_PATH")
    return _with_github_event(build, event_path) if event_path else build


def _with_github_event(build: Build, path: str) -> Build:
    event = files.read_json(path)
    build = build._replace(default_branch=event.get("repository", {}).get("default_branch", ""))
    # A workflow that follows another runs on the default branch, whatever that one tested.
    if run := event.get("workflow_run"):
        branch = run["head_branch"] or "HEAD"
        source = branch if run["event"].startswith("pull_request") else ""
        return build._replace(commit=run["head_sha"], branch=branch, source=source)
    return build
