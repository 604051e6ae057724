"""Pull requests: whose they are, and what their merging or closing does to those issues."""

from collections.abc import Collection
from datetime import timedelta

from django.db.models import Q

from holds.models import Hold, Outcome
from intake.github import merges, people, unmerged
from intake.github.arrival import Arrival, Item, line, moment, values, whole_number
from intake.github.closing_keywords import Fixed, fixed_by
from intake.models import GitHubConnection, PullLink, PullRequest
from intake.readers.json_values import dig, text_of
from intake.readers.problems import quoted
from intake.readers.text import digest, paragraphs
from tracker.editing import Columns, set_changed
from tracker.models import Issue
from tracker.submissions import BUILDING

State = PullRequest.State
MOST_TEXT = 70_000
MERGING = timedelta(seconds=5)
"""A merge itself changes a pull request for a moment longer."""


def read(connection: GitHubConnection, item: Item) -> Columns:
    title, body = (paragraphs(text_of(item.get(name))[:MOST_TEXT]) for name in ("title", "body"))
    fixed = fixed_by(f"{title}\n{body}", *connection.known_names)
    is_merged = item.get("merged", bool(item.get("merged_at"))) is True
    state = State.CLOSED if line(item, "state") == "closed" else State.OPEN
    return {
        "title": line(item, "title", most=1_000),
        "url": values().url(text_of(item.get("html_url"))),
        "state": State.MERGED if is_merged else state,
        "draft": item.get("draft") is True,
        "branch": line(item, "head", "ref", most=255),
        "from_fork": not _is_this_repository(connection, dig(item, "head", "repo")),
        "commit": line(item, "head", "sha", most=64),
        "base": line(item, "base", "ref", most=255),
        "fixed_refs": sorted(fixed.refs),
        "fixed_numbers": sorted(fixed.numbers),
        "body_digest": digest(body),
        "updated_at": moment(item, "updated_at"),
    }


def _is_this_repository(connection: GitHubConnection, repository: object) -> bool:
    if connection.is_identified and (its_id := whole_number(repository, "id")):
        return its_id == connection.repository_id
    return line(repository, "full_name").lower() in connection.known_names


def store(
    arrival: Arrival, item: Item, *, action: str | None = None
) -> tuple[PullRequest, list[str]]:
    """`action` is the event's; the sync gives none. Returns the row, and what came of the news."""
    connection, columns = arrival.connection, read(arrival.connection, item)
    if action == "closed" and columns["state"] == State.OPEN:
        columns["state"] = State.CLOSED
    number = whole_number(item, "number")
    if action != "closed" and _may_be_reworded_since_its_merge(item, columns):
        del columns["fixed_refs"], columns["fixed_numbers"]
    pull, is_new = connection.pulls.get_or_create(number=number, defaults=columns)
    old: Columns = {"state": None} if is_new else {}
    if not is_new and _is_news(pull, columns, is_event=action is not None):
        if pull.commit != columns["commit"]:
            columns |= {"results": {}, "etags": {}}
        if old := set_changed(pull, columns):
            pull.looked_at = None
            pull.save()
    is_merge = pull.state == State.MERGED and ("state" in old or action == "closed")
    if pull.state == State.OPEN or "state" in old or is_merge:
        link(connection, [pull])
    done = _merged(arrival, pull, item) if is_merge else []
    if old.get("state") == State.CLOSED:
        unmerged.withdraw_question(arrival, pull)
    if pull.state == State.CLOSED and "state" in old:
        done = unmerged.ask_a_person(arrival, pull, was_seen_open=not is_new or bool(action))
    if not done and pull.state != State.MERGED and old.keys() - {"updated_at"}:
        refs = ", ".join(pull.issues.order_by("pk").values_list("ref", flat=True))
        done = [f"Noted {pull} for {refs}."] if refs else []
    return pull, done


def _may_be_reworded_since_its_merge(item: Item, columns: Columns) -> bool:
    """Its author can still edit it then, and a keyword that nobody merged must finish nothing."""
    merged_at, updated_at = moment(item, "merged_at"), columns["updated_at"]
    is_insiders = not columns["from_fork"] and people.by_association(item)
    return bool(merged_at and updated_at and updated_at > merged_at + MERGING and not is_insiders)


def _is_news(pull: PullRequest, columns: Columns, *, is_event: bool) -> bool:
    if State.MERGED in (pull.state, columns["state"]):
        return columns["state"] == State.MERGED
    at, last = columns["updated_at"], pull.updated_at
    if at and at == last:  # Only the sync can tell which of two in one second is the later.
        return not (is_event and pull.connection.has_token)
    return not (at and last and at < last)


def link(connection: GitHubConnection, pulls: Collection[PullRequest]) -> None:
    """A link by branch stays once it is made. One by keyword lasts as long as the keyword."""
    fixed = {pull: Fixed(set(pull.fixed_refs), set(pull.fixed_numbers)) for pull in pulls}
    named = merges.look_up(connection, fixed.values())
    built_on = issues_built_on(connection, {pull.branch for pull in pulls if not pull.from_fork})
    stored = {(e.pull_id, e.issue_id): e for e in PullLink.objects.filter(pull__in=pulls)}
    wanted: dict[tuple[int, int], bool] = {}
    for pull in pulls:
        wanted |= {(pull.pk, issue): False for issue in named.among(fixed[pull])}
        if not pull.from_fork:
            wanted |= {(pull.pk, issue): True for issue in built_on.get(pull.branch, ())}
    for pair, each in stored.items():
        if wanted.get(pair) and not each.by_branch:
            each.by_branch = True
            each.save()
        elif pair not in wanted and not each.by_branch:
            each.delete()
    PullLink.objects.bulk_create(
        PullLink(pull_id=pull, issue_id=issue, by_branch=by_branch)
        for (pull, issue), by_branch in wanted.items()
        if (pull, issue) not in stored
    )


def issues_built_on(connection: GitHubConnection, branches: set[str]) -> dict[str, set[int]]:
    """The unfinished issues whose completed work is on each of these."""
    branches = branches - set(merges.trunks(connection))
    unfinished = connection.project.issues.filter(status__in=Issue.UNFINISHED)
    completed = Hold.objects.filter(BUILDING, outcome=Outcome.COMPLETED, branch__in=branches)
    earlier = completed.filter(issue__in=unfinished.filter(~Q(branch="")))
    found: dict[str, set[int]] = {}
    for branch, pk in (
        *unfinished.filter(branch__in=branches).values_list("branch", "pk"),
        *earlier.values_list("branch", "issue"),
    ):
        found.setdefault(branch, set()).add(pk)
    return found


def _merged(arrival: Arrival, pull: PullRequest, item: Item) -> list[str]:
    if pull.base not in merges.trunks(arrival.connection):
        return []
    commit = line(item, "merge_commit_sha", most=64)
    merge = merges.Merge(pull.base, commit, moment(item, "merged_at"))
    links = pull.links.filter(merge_counted=False)
    in_full = {each.issue_id: each for each in links.select_related("issue")}
    overtaken = [each.issue for each in in_full.values() if _lacks_latest_work(pull, each)]
    ids = in_full.keys() - {issue.pk for issue in overtaken}
    done, waiting = merges.finish(arrival, merge, ids, pull.fixed_numbers)
    links.exclude(issue__in=waiting).update(merge_counted=True)
    return done + unmerged.ask_about_the_rest(arrival, pull, overtaken)


def _lacks_latest_work(pull: PullRequest, each: PullLink) -> bool:
    """It merged an earlier round, and what was handed in since is not in it."""
    issue = each.issue
    return each.by_branch and not issue.is_closed and is_earlier_round(issue, pull.commit)


def is_earlier_round(issue: Issue, commit: str) -> bool:
    is_another = bool(commit and issue.commit and commit != issue.commit)
    return is_another and issue.holds.filter(BUILDING, commit=commit).exists()


def why_nothing(connection: GitHubConnection, pull: PullRequest) -> str:
    if pull.state != State.MERGED:
        return f"{pull} changes nothing for this project's issues."
    if pull.base not in merges.trunks(connection):
        return f"It was merged into {quoted(pull.base)}, which is not the default branch."
    return "It fixes no unfinished issue of this project."
