"""Events about code: pushes, pull requests with their reviews and checks, and deployments."""

from intake.github import checks, commits, people, pulls, reviews
from intake.github.arrival import Item, line, moment, whole_number
from intake.github.event import LEFT_TO_THE_SYNC, Effect, Event, effect_of, ignored
from intake.readers.json_values import dig, list_of, text_of
from tracker import feed

MOST_COMMITS = 2048  # GitHub sends no more.


def pushed(event: Event) -> Effect:
    ref = event.line("ref", most=266)
    if not ref.startswith("refs/heads/") or event.payload.get("deleted"):
        return ignored("It deletes a branch, or is about a tag.")
    at = moment(event.payload, "repository", "pushed_at")
    listed = [
        commits.Pushed(
            line(each, "id", most=64),
            text_of(dig(each, "message")),
            line(each, "author", "name"),
            at or moment(each, "timestamp"),
        )
        for each in list_of(event.payload.get("commits"))[:MOST_COMMITS]
    ]
    done = commits.store(event, ref.removeprefix("refs/heads/"), listed)
    return effect_of(done, "It has no new commits.")


def pull_request_changed(event: Event) -> Effect:
    if not whole_number(item := event.item("pull_request"), "number"):
        return ignored("It holds no pull request.")
    pull, done = pulls.store(event, item, action=event.line("action"))
    return effect_of(done, pulls.why_nothing(event.connection, pull))


def review_submitted(event: Event) -> Effect:
    item, review = event.item("pull_request"), event.item("review")
    is_whole = whole_number(item, "number") and whole_number(review, "id")
    if event.line("action") != "submitted" or not is_whole:
        return ignored("It is not a new review.")
    pull, _ = pulls.store(event, item, action="")
    event.connection.pulls.filter(pk=pull.pk).update(looked_at=None)
    may_write = people.may_write(event.connection, review, event.now)
    if may_write is None:
        return Effect(LEFT_TO_THE_SYNC)
    done = reviews.store(event, pull, reviews.Review(review, may_write))
    return effect_of(done, f"The review of {pull} is no news for this project's issues.")


def status_changed(event: Event) -> Effect:
    return _checked(event, event.line("sha"), checks.STATUSES, event.payload)


def check_run_changed(event: Event) -> Effect:
    return _checked(
        event, event.line("check_run", "head_sha"), checks.RUNS, event.item("check_run")
    )


def _checked(event: Event, commit: str, kind: str, item: Item) -> Effect:
    found = event.connection.pulls.filter(commit=commit).exclude(commit="")
    changed = [pull for pull in found if checks.add(pull, kind, item)]
    for pull in changed:
        pull.etags.pop(kind, None)  # It may be late news, which the sync then puts right.
        pull.looked_at = None
        pull.save()
    return effect_of(
        [f"Noted a check of {pull}." for pull in changed], "It is no news of a pull request."
    )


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
    feed.add_deploy(event.actor, event.project, event.now, sha, environment)
    return Effect(f"Recorded the deploy of {sha[:7]} to {environment}.", subject)
