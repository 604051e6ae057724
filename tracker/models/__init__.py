from tracker.models.cases import Assignment, Case, FailureKind, Result
from tracker.models.comments import Comment
from tracker.models.common import Assignable, Priority
from tracker.models.feed import Change, Commit, Deploy, FeedCursor, Sighting
from tracker.models.issues import Block, Issue
from tracker.models.projects import Counter, Feature, Initiative, InitiativeStep, Project
from tracker.models.reviews import LandingAlert, Submitter
from tracker.models.terms import IssueTerms

__all__ = [
    "Assignable",
    "Assignment",
    "Block",
    "Case",
    "Change",
    "Comment",
    "Commit",
    "Counter",
    "Deploy",
    "FailureKind",
    "Feature",
    "FeedCursor",
    "Initiative",
    "InitiativeStep",
    "Issue",
    "IssueTerms",
    "LandingAlert",
    "Priority",
    "Project",
    "Result",
    "Sighting",
    "Submitter",
]
