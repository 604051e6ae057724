"""Pushes become commits, and successful deployments become deploys."""

from intake.github.event import Effect, Event, ignored
from intake.readers.json_values import dig, list_of, text_of
from intake.readers.limits import DESCRIPTION_CHARS
from intake.readers.text import one_line
from operations.text import storable
from tracker import commit_order, feed
from tracker.models import Change, Commit

MOST_COMMITS = 2048  # GitHub sends no more.


def pushed(event: Event) -> Effect:
    ref, project = event.line("ref", most=266), event.connection.project
    if not ref.startswith("refs/heads/") or event.payload.get("deleted"):
        return ignored("It deletes a branch, or is about a tag.")
    commits = {
        sha: Commit(
            project=project,
            sha=sha,
            message=storable(text_of(dig(commit, "message"))[:DESCRIPTION_CHARS]),
            branch=ref.removeprefix("refs/heads/"),
            author=one_line(text_of(dig(commit, "author", "name")))[:200],
            at=event.now,
        )
        for commit in list_of(event.payload.get("commits"))[:MOST_COMMITS]
        if (sha := one_line(text_of(dig(commit, "id")))[:64])
    }
    commit_order.note(project, list(commits), ref)
    known = set(project.commits.filter(sha__in=commits).values_list("sha", flat=True))
    new = [commit for sha, commit in commits.items() if sha not in known]
    if not new:
        return ignored("It has no new commits.")
    Commit.objects.bulk_create(new, ignore_conflicts=True)
    entries = [feed.Entry(Change.Kind.COMMIT, c.sha, c.message or c.sha) for c in new]
    feed.publish(event.actor, project, entries, event.now)
    return Effect(f"Recorded {len(new)} commit{'s' * (len(new) > 1)} on {new[0].branch}.")


def deployment_changed(event: Event) -> Effect:
    sha = event.line("deployment", "sha", most=64)
    environment = event.line("deployment_status", "environment") or event.line(
        "deployment", "environment"
    )
    if event.line("deployment_status", "state") != "success" or not sha or not environment:
        return ignored("It is not a successful deployment.")
    subject = event.first_time("deploy", event.line("deployment", "id"), sha, environment)
    if subject is None:
        return ignored("This deploy is recorded already.")
    feed.add_deploy(event.actor, event.connection.project, event.now, sha, environment)
    return Effect(f"Recorded the deploy of {sha[:7]} to {environment}.", subject)
