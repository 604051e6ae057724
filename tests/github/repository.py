"""A repository as GitHub keeps it, what people do to it, and the events that follow."""

import hashlib
import itertools
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime

START = 1_740_000_000
CLOSES = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#(\d+)", re.I)
PEOPLE = {
    "olga": ("OWNER", "admin"),
    "mia": ("MEMBER", "write"),
    "reader": ("MEMBER", "read"),
    "private": ("CONTRIBUTOR", "write"),
    "stranger": ("NONE", "none"),
    "robot": ("MEMBER", "write"),
}
"""By login: the tie that GitHub shows, and the permission that it gives when asked."""


def stamp(seconds):
    return seconds and f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def sha(text):
    return hashlib.sha1(text.encode()).hexdigest()


@dataclass
class Ticket:
    """An issue or, with a `branch`, a pull request."""

    number: int
    title: str
    created: int
    updated: int
    body: str = ""
    state: str = "open"
    state_reason: str | None = None
    labels: list = field(default_factory=list)
    assignees: list = field(default_factory=list)
    blocked_by: set = field(default_factory=set)
    blocking: set = field(default_factory=set)
    parent: int = 0
    children: set = field(default_factory=set)
    branch: str = ""
    head: str = ""
    base: str = "main"
    from_fork: bool = False
    merged: int | None = None
    reviews: list = field(default_factory=list)


@dataclass
class Remark:
    id: int
    number: int
    by: str
    body: str
    created: int
    updated: int


class Repository:
    def __init__(self, name="acme/shop", id=7001):
        self.name, self.id, self.former_names = name, id, set()
        self.now, self.step = START, 1
        self.tickets, self.comments, self.gone = {}, {}, {}
        self.branches, self.statuses, self.runs = {}, {}, {}
        self.commits = [(sha("first"), "First", START)]
        self.events = []
        self.names_parents = self.has_links = self.has_issues = True
        self._numbers, self._ids = itertools.count(1), itertools.count(9_000_000_001)

    def tick(self):
        self.now += self.step
        return self.now

    def _tell(self, event, action=None, **payload):
        payload = {"action": action, "repository": self.as_json(), **payload}
        self.events.append((event, payload))

    # What people do

    def open(self, title="A fault", **fields):
        now = self.tick()
        ticket = Ticket(next(self._numbers), title, now, now, **fields)
        self.tickets[ticket.number] = ticket
        self._tell_of(ticket, "opened")
        return ticket.number

    def change(self, number, action, label=None, **fields):
        ticket = self.tickets[number]
        vars(ticket).update(fields, updated=self.tick())
        self._tell_of(ticket, action, label={"name": label})

    def _tell_of(self, ticket, action, **more):
        if ticket.branch:
            self._tell("pull_request", action, pull_request=self.pull_json(ticket, whole=True))
        else:
            self._tell("issues", action, issue=self.issue_json(ticket), **more)

    def label(self, number, name):
        self.change(number, "labeled", name, labels=sorted({*self.tickets[number].labels, name}))

    def unlabel(self, number, name):
        self.change(
            number, "unlabeled", name, labels=sorted({*self.tickets[number].labels} - {name})
        )

    def assign(self, number, *logins):
        self.change(number, "assigned" if logins else "unassigned", assignees=list(logins))

    def close(self, number, reason="completed"):
        self.change(number, "closed", state="closed", state_reason=reason)

    def reopen(self, number):
        self.change(number, "reopened", state="open", state_reason="reopened")

    def remove(self, number, status=410):
        """Deleted, or with 301 transferred."""
        ticket = self.tickets[number]
        self._tell_of(ticket, "deleted" if status == 410 else "transferred")
        for other in list(ticket.blocking):
            self.block(other, number, False, tell=False)
        for other in list(ticket.blocked_by):
            self.block(number, other, False, tell=False)
        for child in [number, *ticket.children]:
            self.adopt(child, 0, tell=False)
        del self.tickets[number]
        self.gone[number] = status
        self.comments = {pk: each for pk, each in self.comments.items() if each.number != number}

    def block(self, number, blocker, is_so=True, tell=True):
        """Like `adopt`, it gives neither issue a new time."""
        one, other = self.tickets[number], self.tickets[blocker]
        for links, linked in ((one.blocked_by, blocker), (other.blocking, number)):
            (links.add if is_so else links.discard)(linked)
        if tell:
            both = {"blocked_issue": self.issue_json(one), "blocking_issue": self.issue_json(other)}
            self._tell(
                "issue_dependencies", f"blocked_by_{'added' if is_so else 'removed'}", **both
            )

    def adopt(self, number, parent, tell=True):
        child = self.tickets[number]
        for above, action in ((child.parent, "removed"), (parent, "added")):
            if above:
                ticket = self.tickets[above]
                child.parent = above if action == "added" else 0
                (ticket.children.add if child.parent else ticket.children.discard)(number)
                both = {
                    "parent_issue": self.issue_json(ticket),
                    "sub_issue": self.issue_json(child),
                }
                if tell:
                    self._tell("sub_issues", f"sub_issue_{action}", **both)

    def say(self, number, body, by="mia"):
        now = self.tickets[number].updated = self.tick()
        remark = Remark(next(self._ids), number, by, body, now, now)
        self.comments[remark.id] = remark
        self._tell_of_comment(remark, "created")
        return remark.id

    def reword(self, comment_id, body):
        remark = self.comments[comment_id]
        remark.body, remark.updated = body, self.tick()
        self._tell_of_comment(remark, "edited")

    def unsay(self, comment_id):
        self._tell_of_comment(self.comments.pop(comment_id), "deleted")

    def _tell_of_comment(self, remark, action):
        issue = self.issue_json(self.tickets[remark.number])
        self._tell("issue_comment", action, issue=issue, comment=self.comment_json(remark))

    def propose(self, branch, body="", head="", **fields):
        head = head or self.branches.get(branch) or sha(branch)
        return self.open(
            fields.pop("title", "A change"), body=body, branch=branch, head=head, **fields
        )

    def push_branch(self, branch, head):
        self.branches[branch] = head
        for pull in self.pulls():
            if (pull.branch, pull.state, pull.from_fork) == (branch, "open", False):
                self.change(pull.number, "synchronize", head=head)

    def review(self, number, state, body="", by="mia", remarks=(), commit=None):
        pull = self.tickets[number]
        pull.updated = self.tick()
        review = {"id": next(self._ids), "state": state, "body": body, **self._written_by(by)}
        review |= {"commit_id": commit or pull.head, "submitted_at": stamp(self.now)}
        pull.reviews.append((review, list(remarks)))
        as_sent = review | {"state": state.lower()}
        self._tell(
            "pull_request_review", "submitted", review=as_sent, pull_request=self.pull_json(pull)
        )

    def merge(self, number):
        pull = self.tickets[number]
        self.change(number, "closed", state="closed", merged=self.now + self.step)
        if pull.base == "main":
            self._close_by_keywords(pull.body)
            self.push(f"Merge #{number}", sha(f"merge {number}"))

    def push(self, message, commit=None, branch="main"):
        commit = commit or sha(f"{message} {len(self.commits)}")
        pushed_at = self.tick()
        if branch == "main":
            self.commits.append((commit, message, pushed_at))
        listed = [{"id": commit, "message": message, "author": {"name": "Mia"}}]
        repository = self.as_json() | {"pushed_at": pushed_at}
        self._tell("push", ref=f"refs/heads/{branch}", commits=listed, repository=repository)
        if branch == "main":
            self._close_by_keywords(message)
        return commit

    def _close_by_keywords(self, text):
        for number in map(int, CLOSES.findall(text)):
            if number in self.tickets and self.tickets[number].state == "open":
                self.close(number)

    def set_status(self, commit, context, state, description=None):
        status = {"context": context, "state": state, "description": description}
        status |= {"target_url": None, "updated_at": stamp(self.tick())}
        self.statuses.setdefault(commit, []).append(status)
        self._tell("status", sha=commit, **status)
        return status

    def run_check(self, commit, name, conclusion=None):
        run = {"name": name, "status": "completed" if conclusion else "in_progress"}
        run |= {"conclusion": conclusion, "head_sha": commit, "started_at": stamp(self.tick())}
        self.runs.setdefault(commit, {})[name] = run
        self._tell("check_run", "completed" if conclusion else "created", check_run=run)

    def rename(self, name):
        old, self.name = self.name, name
        self.former_names.add(old.lower())
        changes = {"repository": {"name": {"from": old.partition("/")[2]}}}
        self._tell("repository", "renamed", changes=changes)

    # What the API says

    def pulls(self):
        return [ticket for ticket in self.tickets.values() if ticket.branch]

    def issues(self):
        return [ticket for ticket in self.tickets.values() if not ticket.branch]

    def thread(self, number):
        return [each for each in self.comments.values() if each.number == number]

    def as_json(self):
        return {
            "id": self.id,
            "full_name": self.name,
            "html_url": f"https://github.example/{self.name}",
            "default_branch": "main",
            "has_issues": self.has_issues,
        }

    def _api_link(self, number):
        return f"https://github.example/api/v3/repos/{self.name}/issues/{number}"

    def _web_link(self, ticket):
        kind = "pull" if ticket.branch else "issues"
        return f"https://github.example/{self.name}/{kind}/{ticket.number}"

    def _written_by(self, login):
        return {
            "user": {"login": login},
            "author_association": PEOPLE.get(login, PEOPLE["stranger"])[0],
        }

    def _common(self, ticket):
        return {
            "number": ticket.number,
            "node_id": f"I_{self.id}_{ticket.number}",
            "html_url": self._web_link(ticket),
            "title": ticket.title,
            "body": ticket.body or None,
            "state": ticket.state,
            "created_at": stamp(ticket.created),
            "updated_at": stamp(ticket.updated),
        }

    def issue_json(self, ticket):
        item = self._common(ticket) | {
            "state_reason": ticket.state_reason,
            "labels": [{"name": name} for name in ticket.labels],
            "assignees": [{"login": login} for login in ticket.assignees],
        }
        if ticket.branch:
            return item | {"pull_request": {"html_url": self._web_link(ticket)}}
        if not self.has_links:
            return item

        def still_open(numbers):
            return sum(self.tickets[number].state == "open" for number in numbers)

        item["issue_dependencies_summary"] = {
            "blocked_by": still_open(ticket.blocked_by),
            "total_blocked_by": len(ticket.blocked_by),
            "blocking": still_open(ticket.blocking),
            "total_blocking": len(ticket.blocking),
        }
        total = len(ticket.children)
        item["sub_issues_summary"] = {
            "total": total,
            "completed": total - still_open(ticket.children),
        }
        if ticket.parent and self.names_parents:
            item["parent_issue_url"] = self._api_link(ticket.parent)
        return item

    def pull_json(self, pull, whole=False):
        home = {"id": self.id, "full_name": self.name}
        fork = {"id": self.id + 1, "full_name": "stranger/shop"}
        item = self._common(pull) | {
            "head": {
                "ref": pull.branch,
                "sha": pull.head,
                "repo": fork if pull.from_fork else home,
            },
            "base": {"ref": pull.base, "repo": home},
            "merged_at": stamp(pull.merged),
            "merge_commit_sha": sha(f"merge {pull.number}"),
        }
        return item | ({"merged": bool(pull.merged)} if whole else {})

    def comment_json(self, remark):
        return {
            "id": remark.id,
            "body": remark.body,
            "issue_url": self._api_link(remark.number),
            "html_url": f"{self._web_link(self.tickets[remark.number])}#issuecomment-{remark.id}",
            "created_at": stamp(remark.created),
            "updated_at": stamp(remark.updated),
            **self._written_by(remark.by),
        }

    @staticmethod
    def commit_json(commit):
        by = {"name": "Mia", "date": stamp(commit[2])}
        return {"sha": commit[0], "commit": {"message": commit[1], "author": by, "committer": by}}
