"""Commits join the project's changes, and on the default branch their messages fix issues."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from intake.github import merges
from intake.github.arrival import Arrival
from intake.github.closing_keywords import fixed_by
from intake.readers.limits import DESCRIPTION_CHARS
from operations.text import storable
from tracker import commit_order, feed
from tracker.models import Change, Commit


class Pushed(NamedTuple):
    sha: str
    message: str
    author: str
    at: datetime | None
    """When it reached the branch, or else an earlier time: a reopening since then stands."""


def store(arrival: Arrival, branch: str, pushed: Sequence[Pushed]) -> list[str]:
    """Oldest first."""
    project = arrival.project
    commits = {
        each.sha: Commit(
            project=project,
            sha=each.sha,
            message=storable(each.message[:DESCRIPTION_CHARS]),
            branch=branch,
            author=each.author,
            at=arrival.now,
        )
        for each in pushed
        if each.sha
    }
    times = {each.sha: each.at for each in pushed}
    commit_order.note(project, list(commits), branch)
    known = set(project.commits.filter(sha__in=commits).values_list("sha", flat=True))
    new = [commit for sha, commit in commits.items() if sha not in known]
    Commit.objects.bulk_create(new, ignore_conflicts=True)
    done = [f"Recorded {len(new)} commit{'s' * (len(new) > 1)} on {branch}."] if new else []
    for commit in commits.values() if branch in merges.trunks(arrival.connection) else ():
        fixed = fixed_by(commit.message, *arrival.connection.known_names)
        if any(fixed) and arrival.is_first(f"commit {commit.sha}"):
            ids = merges.look_up(arrival.connection, [fixed]).among(fixed)
            merge = merges.Merge(branch, commit.sha, times[commit.sha])
            done += merges.finish(arrival, merge, ids, fixed.numbers)[0]
    entries = [feed.Entry(Change.Kind.COMMIT, c.sha, c.message or c.sha) for c in new]
    feed.publish(arrival.actor, project, entries, arrival.now)
    return done
