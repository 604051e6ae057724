"""What the readers give back."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Generic, Literal, NamedTuple, TypedDict, TypeVar

from .naming import Name
from .problems import Warnings

Outcome = Literal["passed", "failed", "skipped"]
KEYED_BY_TITLE = "title:"
"""Starts the key of a record whose file gives it no id."""

IS_TEMPLATE = "It is a template, or a part of one."


@dataclass(slots=True)
class ResultRecord:
    """One entry of a test report. `identity` is the same for this test in every run."""

    identity: str
    title: str
    spec: str
    status: Outcome
    message: str = ""
    trace: str = ""
    duration_ms: int | None = None
    retries: int = 0
    flaky: bool = False
    # Its number, where each attempt has an entry of its own. The first is 0.
    attempt: int = 0
    # The identities of the tests that it is a subtest of, if it failed.
    parents: tuple[str, ...] = ()
    # False if it printed only logs, as a parent does whose subtest failed.
    has_own_error: bool = True
    in_subtest: bool = False
    # The name under which its case may be stored.
    former: Name | None = None


@dataclass(slots=True)
class Overall:
    """What a report says apart from its entries. It is complete once they are read."""

    # Failures and errors that its totals declare, and that no entry shows.
    unshown: int = 0
    # A runner names a suite's own failure only when there is one. These would have been the names.
    sound_suites: set[str] = field(default_factory=set)


class IssueFields(TypedDict, total=False):
    """A missing key means that the file does not say; an empty value, that it says "none"."""

    title: str
    description: str
    kind: str
    priority: str
    status: str
    labels: list[str]
    due_at: datetime | None
    feature: str
    blocked_by: list[str]
    parent: str
    duplicate_of: str
    discovered_from: str
    on_hold: str
    assignee: str
    repro_command: str
    repro_steps: str
    repro_links: list[str]


class OnHold(NamedTuple):
    """One reason that a source has for not wanting an issue started."""

    reason: str
    until: datetime | None = None
    holds_children: bool = True


class Mention(NamedTuple):
    """What a record says of an issue that it is linked to."""

    title: str
    is_open: bool


class Tally(NamedTuple):
    open: int
    total: int


@dataclass(slots=True)
class Ties:
    """What a record says of others, which only the whole file can turn into links or `OnHold`."""

    children: Sequence[str] = ()
    other_parents: Sequence[str] = ()
    after_children_of: Sequence[str] = ()
    after_a_child_of: Sequence[str] = ()
    mentions: dict[str, Mention] = field(default_factory=dict)
    blockers_counted: Tally | None = None
    children_counted: Tally | None = None
    # Once the whole file is read: its open blockers that are not in it.
    open_elsewhere: Sequence[str] = ()

    @property
    def names_others(self) -> bool:
        return any(
            (self.mentions, self.other_parents, self.after_children_of, self.after_a_child_of)
        )


@dataclass(slots=True)
class CommentRecord:
    """`source_id` is the same in every export, also after the text was edited."""

    source_id: str
    author: str
    text: str
    created_at: datetime | None
    question: bool = False
    awaits_answer: bool = False
    outsider: bool = False


@dataclass(slots=True)
class IssueRecord:
    """`key` names the issue within its format, and is what links such as `blocked_by` hold."""

    line: int
    key: str
    fields: IssueFields
    url: str = ""
    # The tracker's inner id, which stays when a move changes the key.
    fixed_id: str = ""
    created_at: datetime | None = None
    updated_at: datetime | None = None
    # Someone has it at the source, so it is not for the pool. None: the export left that out.
    taken: bool | None = False
    confidential: bool = False
    deleted: bool = False
    # The file says "closed" but not whether the work was done or dropped.
    outcome_unknown: bool = False
    # Fields that the file has no word on, and that were worked out from others.
    inferred: tuple[str, ...] = ()
    comments: Sequence[CommentRecord] = ()
    # By what they follow from. None: the file says that this holds nothing back.
    on_hold: dict[str, OnHold | None] = field(default_factory=dict)
    ties: Ties | None = None
    # Why it is left out, if it is a template, a message or the like.
    not_work: str = ""
    never_blocks: bool = False
    # What a parent column may hold in place of its key.
    alias: str = ""
    # Only Dibs' own exports have these.
    source_id: str | None = None
    place_in_chain: int = 0
    handed_in: Mapping[str, object] | None = None
    features: Mapping[str, str] | None = None


class CaseFields(TypedDict, total=False):
    title: str
    steps: str
    priority: str
    status: str
    automation: str
    spec: str
    feature: str
    reverify_cause: str


class AssignmentRecord(NamedTuple):
    purpose: str
    assignee: str
    due_at: datetime | None
    created_at: datetime | None
    updated_at: datetime | None


@dataclass(slots=True)
class CaseRecord:
    line: int
    key: str
    fields: CaseFields
    identity: str = ""
    created_at: datetime | None = None
    updated_at: datetime | None = None
    assignments: Sequence[AssignmentRecord] = ()
    comments: Sequence[CommentRecord] = ()
    features: Mapping[str, str] | None = None


@dataclass(slots=True)
class Skipped:
    """A record that is counted but not imported: a pull request, or a bad row."""

    line: int
    reason: str


Record = TypeVar("Record")


@dataclass
class Reading(Generic[Record]):
    """A file being read. `warnings` is complete once `records` is used up."""

    format: str
    records: Iterator[Record]
    warnings: Warnings


@dataclass
class ReportReading(Reading[ResultRecord]):
    overall: Overall
