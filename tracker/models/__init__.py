from tracker.models.cases import Assignment, Case, FailureKind, Result
from tracker.models.common import Assignable, Priority
from tracker.models.feed import Change, Commit, Deploy, FeedCursor
from tracker.models.github import GitHubConnection, GitHubDelivery
from tracker.models.intake import CaseOrigin, IssueOrigin, Progress, Report
from tracker.models.issues import Block, Issue
from tracker.models.projects import Counter, Feature, Initiative, InitiativeStep, Project

__all__ = [
    "Assignable",
    "Assignment",
    "Block",
    "Case",
    "CaseOrigin",
    "Change",
    "Commit",
    "Counter",
    "Deploy",
    "FailureKind",
    "Feature",
    "FeedCursor",
    "GitHubConnection",
    "GitHubDelivery",
    "Initiative",
    "InitiativeStep",
    "Issue",
    "IssueOrigin",
    "Priority",
    "Progress",
    "Project",
    "Report",
    "Result",
]
