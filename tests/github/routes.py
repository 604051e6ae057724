"""The stand-in's routes under a repository. Each returns a status and a body, or a `Paged`."""

import re
from collections.abc import Callable
from typing import NamedTuple

from tests.github.repository import PEOPLE, stamp

ROUTES = []
TOKENS_USER = "robot"
NOT_FOUND = 404, {"message": "Not Found"}


class Paged(NamedTuple):
    rows: list
    as_json: Callable = lambda row: row
    under: str = ""


def route(method, pattern):
    def register(function):
        ROUTES.append((method, re.compile(pattern), function))
        return function

    return register


def answer(repo, method, path, query, body):
    for its_method, pattern, function in ROUTES:
        if its_method == method and (found := pattern.fullmatch(path)):
            named = {
                k: int(v) if k in ("number", "id") else v for k, v in found.groupdict().items()
            }
            if "number" in named and named["number"] not in repo.tickets:
                status = repo.gone.get(named["number"], 404)
                return status, {"message": "It is not here"}
            return function(repo, **named, **({"body": body} if body else {"query": query}))
    return NOT_FOUND


def _in_order(rows, query, direction):
    state = query.get("state", "open")
    rows = [row for row in rows if state in ("all", getattr(row, "state", state))]
    rows = [row for row in rows if "since" not in query or stamp(row.updated) >= query["since"]]
    by = query.get("sort", "created")
    rows.sort(key=lambda row: (getattr(row, by), getattr(row, "id", row.number)))
    return rows[::-1] if query.get("direction", direction) == "desc" else rows


@route("GET", "")
def repository(repo, query):
    return 200, repo.as_json()


@route("GET", "/issues")
def issues(repo, query):
    listed = repo.tickets.values() if repo.has_issues else repo.pulls()
    return Paged(_in_order(listed, query, "desc"), repo.issue_json)


@route("GET", "/issues/comments")
def all_comments(repo, query):
    listed = repo.comments.values() if repo.has_issues else []
    return Paged(_in_order(listed, query, "asc"), repo.comment_json)


@route("GET", r"/issues/comments/(?P<id>\d+)")
def comment(repo, id, query):
    is_there = id in repo.comments and repo.has_issues
    return (200, repo.comment_json(repo.comments[id])) if is_there else NOT_FOUND


@route("PATCH", r"/issues/comments/(?P<id>\d+)")
def edit_comment(repo, id, body):
    repo.reword(id, body["body"])
    return comment(repo, id, {})


@route("GET", r"/issues/(?P<number>\d+)")
def issue(repo, number, query):
    if not repo.has_issues:
        return 410, {"message": "Issues are disabled for this repo"}
    return 200, repo.issue_json(repo.tickets[number])


@route("PATCH", r"/issues/(?P<number>\d+)")
def edit_issue(repo, number, body):
    if body["state"] == "open":
        repo.reopen(number)
    else:
        repo.close(number, body["state_reason"])
    return issue(repo, number, {})


@route("GET", r"/issues/(?P<number>\d+)/comments")
def thread(repo, number, query):
    return Paged(repo.thread(number), repo.comment_json)


@route("POST", r"/issues/(?P<number>\d+)/comments")
def add_comment(repo, number, body):
    return 201, repo.comment_json(repo.comments[repo.say(number, body["body"], TOKENS_USER)])


@route("GET", r"/issues/(?P<number>\d+)/dependencies/blocked_by")
def blockers(repo, number, query):
    return Paged(
        [repo.tickets[n] for n in sorted(repo.tickets[number].blocked_by)], repo.issue_json
    )


@route("GET", r"/issues/(?P<number>\d+)/sub_issues")
def sub_issues(repo, number, query):
    return Paged([repo.tickets[n] for n in sorted(repo.tickets[number].children)], repo.issue_json)


@route("GET", "/pulls")
def pulls(repo, query):
    owner, head = repo.name.partition("/")[0], query.get("head")
    found = [p for p in repo.pulls() if head in (None, not p.from_fork and f"{owner}:{p.branch}")]
    return Paged(_in_order(found, query, "desc"), repo.pull_json)


@route("POST", "/pulls")
def open_pull(repo, body):
    branch = body["head"]
    if branch not in repo.branches:
        return 422, {
            "message": "Validation Failed",
            "errors": [{"field": "head", "code": "invalid"}],
        }
    if any((p.branch, p.state, p.from_fork) == (branch, "open", False) for p in repo.pulls()):
        errors = [{"code": "custom", "message": "A pull request already exists."}]
        return 422, {"message": "Validation Failed", "errors": errors}
    number = repo.propose(branch, body["body"], title=body["title"], base=body["base"])
    return 201, repo.pull_json(repo.tickets[number], whole=True)


@route("PATCH", r"/pulls/(?P<number>\d+)")
def edit_pull(repo, number, body):
    repo.change(number, "edited", body=body["body"])
    return 200, repo.pull_json(repo.tickets[number], whole=True)


@route("GET", r"/pulls/(?P<number>\d+)/reviews")
def reviews(repo, number, query):
    return Paged([review for review, _ in repo.tickets[number].reviews])


@route("GET", r"/pulls/(?P<number>\d+)/reviews/(?P<id>\d+)/comments")
def remarks(repo, number, id, query):
    return Paged(next(each for review, each in repo.tickets[number].reviews if review["id"] == id))


@route("GET", "/commits")
def commits(repo, query):
    return Paged(repo.commits[::-1], repo.commit_json) if query["sha"] == "main" else NOT_FOUND


@route("GET", r"/compare/(?P<old>\w+)\.\.\.(?P<new>\w+)")
def compare(repo, old, new, query):
    order = [commit[0] for commit in repo.commits]
    if old not in order:
        return NOT_FOUND
    return Paged(
        repo.commits[order.index(old) + 1 : order.index(new) + 1], repo.commit_json, "commits"
    )


@route("GET", r"/commits/(?P<commit>\w+)/status")
def status(repo, commit, query):
    latest = {each["context"]: each for each in repo.statuses.get(commit, ())}
    return Paged(list(latest.values()), under="statuses")


@route("GET", r"/commits/(?P<commit>\w+)/check-runs")
def check_runs(repo, commit, query):
    return Paged(list(repo.runs.get(commit, {}).values()), under="check_runs")


@route("POST", r"/statuses/(?P<commit>\w+)")
def set_status(repo, commit, body):
    return 201, repo.set_status(commit, body["context"], body["state"], body["description"])


@route("GET", r"/collaborators/(?P<login>[^/]+)/permission")
def permission(repo, login, query):
    return 200, {"permission": PEOPLE.get(login, PEOPLE["stranger"])[1]}
