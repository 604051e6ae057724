from intake.models.github import GitHubConnection, GitHubDelivery, GitHubFact
from intake.models.github_sync import (
    GitHubPage,
    GitHubPerson,
    GitHubReread,
    GitHubSync,
    GitHubWrite,
)
from intake.models.pulls import PullLink, PullRequest
from intake.models.uploads import CaseOrigin, IssueOrigin, Progress, Report

__all__ = [
    "CaseOrigin",
    "GitHubConnection",
    "GitHubDelivery",
    "GitHubFact",
    "GitHubPage",
    "GitHubPerson",
    "GitHubReread",
    "GitHubSync",
    "GitHubWrite",
    "IssueOrigin",
    "Progress",
    "PullLink",
    "PullRequest",
    "Report",
]
