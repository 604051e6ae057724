"""A pull request that ends without the issue's work on the default branch is put to a person."""

from collections.abc import Collection

from intake.github.arrival import Arrival
from intake.models import PullRequest
from tracker import comments, issues
from tracker.locks import lock_issues
from tracker.models import Comment, Issue
from workspaces import log


def ask_a_person(arrival: Arrival, pull: PullRequest, *, was_seen_open: bool) -> list[str]:
    links = {each.issue_id: each for each in pull.links.all()}
    asked = []
    for issue in lock_issues(links):
        is_its_work = links[issue.pk].by_branch or carries_the_work(pull, issue)
        is_a_colleagues = was_seen_open and not pull.from_fork
        has_another = issue.pull_requests.filter(state=PullRequest.State.OPEN, from_fork=False)
        if issue.is_closed or not (is_its_work or is_a_colleagues) or has_another.exists():
            continue
        question = (
            f"Pull request {pull} was closed on GitHub without being merged. "
            "Should this issue be done again, or cancelled?"
        )
        _ask(arrival, pull, issue, question)
        # Or agents would review and land what a person has just turned down.
        would_land = arrival.project.agent_review or issue.approved
        if is_its_work and would_land and _is_in_review(issue) and not issue.on_hold:
            issues.update_many(arrival.actor, {issue: {"on_hold": _why_on_hold(pull)}}, arrival.now)
        asked.append(f"Asked a person about {issue.ref}.")
    return asked


def ask_about_the_rest(arrival: Arrival, pull: PullRequest, found: Collection[Issue]) -> list[str]:
    question = (
        f"Pull request {pull} was merged without the work that was handed in last. "
        "Is that work still wanted?"
    )
    for issue in lock_issues([issue.pk for issue in found]):
        _ask(arrival, pull, issue, question)
    return [f"Asked a person about {issue.ref}." for issue in found]


def withdraw_question(arrival: Arrival, pull: PullRequest) -> None:
    """It has been reopened."""
    rows = lock_issues(list(pull.links.values_list("issue", flat=True)))
    Comment.objects.filter(issue__in=rows, source_id=_asked_about(pull)).update(awaits_answer=False)
    held = {issue: {"on_hold": ""} for issue in rows if issue.on_hold == _why_on_hold(pull)}
    issues.update_many(arrival.actor, held, arrival.now)


def carries_the_work(pull: PullRequest, issue: Issue) -> bool:
    """Whether a linked pull request is the work in review, and not someone's other try."""
    if not _is_in_review(issue):
        return False
    if (pull.commit and pull.commit == issue.commit) or not (issue.branch or issue.commit):
        return True
    its_own = issue.pull_requests.filter(branch=issue.branch, from_fork=False)
    return not pull.from_fork and (pull.branch == issue.branch or not its_own.exists())


def _is_in_review(issue: Issue) -> bool:
    return issue.status == Issue.Status.IN_REVIEW


def _ask(arrival: Arrival, pull: PullRequest, issue: Issue, question: str) -> None:
    actor, now = arrival.actor, arrival.now
    comment = comments.add(actor, issue, question, now, question=True, awaits_answer=True)
    Comment.objects.filter(pk=comment.pk).update(source_id=_asked_about(pull))
    details = {"question": question, "comment_id": comment.pk, "title": issue.title}
    log.record(actor, "comment.question", issue.ref, now, **details)


def _asked_about(pull: PullRequest) -> str:
    return f"pull {pull.number}"


def _why_on_hold(pull: PullRequest) -> str:
    return f"Its pull request {pull} was closed without being merged."
