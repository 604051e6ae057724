"""`review:WEB-12`, an issue that awaits a verdict, and `merge:WEB-12`, one that awaits landing."""

from abc import abstractmethod
from collections.abc import Iterable
from datetime import datetime
from typing import Any
from urllib.parse import quote

from holds.attempts import handed_in
from inbox.models import Source, Task
from inbox.sources.base import TaskSource
from inbox.sources.bugs import Bugs, note_blocking, note_obstacles
from tracker.models import Issue


class InReview(TaskSource[Issue]):
    """A claim withholds neither task: an author's claim may outlast its work by days."""

    about = Issue

    @abstractmethod
    def is_due(self, issue: Issue) -> bool: ...

    def derive(self, work: dict[int, Issue], now: datetime) -> Iterable[Task]:
        tasks = {
            pk: self.new_task(
                issue.ref, issue, now, issue_id=pk, labels=issue.labels, due_at=issue.due_at
            )
            for pk, issue in work.items()
            if issue.status == Issue.Status.IN_REVIEW and self.is_due(issue)
        }
        if tasks:
            note_obstacles(tasks, [work[pk] for pk in tasks])
            note_blocking(tasks)
        return tasks.values()

    def details(self, task: Task) -> dict[str, Any]:
        issue = Issue.objects.select_related("project").filter(pk=task.issue_id or 0).first()
        return Bugs().details(task) | work_of(issue) if issue else {}

    def is_finished_for_good(self, task: Task) -> bool:
        return True


class Reviews(InReview):
    name = Source.REVIEW

    def is_due(self, issue: Issue) -> bool:
        return issue.project.agent_review and not issue.approved

    def finished_by(self, task: Task) -> str:
        return "review_issue"


class Merges(InReview):
    name = Source.MERGE

    def is_due(self, issue: Issue) -> bool:
        return bool(issue.approved_commit)

    def finished_by(self, task: Task) -> str:
        return "confirm_merge"


def work_of(issue: Issue) -> dict[str, Any]:
    """What a reviewer is shown beside the brief, be it an agent or a person."""
    return {
        "branch": issue.branch,
        "commit": issue.commit,
        "default_branch": issue.project.default_branch,
        "diff_url": _diff_url(issue),
        **handed_in(issue),
    }


def _diff_url(issue: Issue) -> str:
    project, head = issue.project, quote(issue.commit or issue.branch)
    github = getattr(project, "github", None)
    home = project.repository_url or (github and github.web_url)
    if not (home and head):
        return ""
    # GitHub, GitLab, Gitea and Forgejo all answer at this path.
    return f"{home}/compare/{quote(project.default_branch or 'main')}...{head}"
