from datetime import datetime
from typing import Any

from django.db import models
from django.db.models import Q

from holds.models import IS_LEASE, Hold
from operations.db import BytewiseCharField, only_where_set
from tracker.models import Assignment, Case, Issue, Project
from workspaces.models import Agent, Workspace

RANK = ("-pinned", "-score", "source_updated_at", "task_id")
LISTED = Q(absence="", project_absence="", parked="", group=None)
"""What keeps a task out until something is written. What time alone ends is in `availability`."""
POOLED = LISTED & Q(agent=None)


class Source(models.TextChoices):
    BUG = "bug"
    ASSIGNMENT = "assignment"
    SPEC_GAP = "spec_gap", "Spec gap"
    FAILURE_TRIAGE = "failure_triage", "Failure triage"
    REVIEW = "review"
    MERGE = "merge"


ON_REQUEST = (Source.REVIEW, Source.MERGE)
"""Offered only to callers that name the source, since a builder's loop could not finish them."""


class Absence(models.TextChoices):
    FINISHED = "finished"
    REASSIGNED = "reassigned"
    DELETED = "deleted"
    BLOCKED = "blocked"
    ON_HOLD = "on_hold", "On hold"
    HAS_CHILDREN = "has_children", "It has unfinished children"
    STOOD_IN = "stood_in", "An assignment stands in for it"


GONE = (Absence.FINISHED, Absence.REASSIGNED, Absence.DELETED)
"""The source has left the pool, which ends its lease. Other absences only hide a task."""
WAITING = (Absence.BLOCKED, Absence.ON_HOLD, Absence.HAS_CHILDREN)
"""Its issue waits for other issues, or for a hold to be lifted."""


class ProjectAbsence(models.TextChoices):
    PAUSED = "paused"
    CLOSED = "project_closed"


class Parked(models.TextChoices):
    FAILURES = "failures", "It failed three times"
    QUESTION = "question", "An agent asked a question"
    EXPIRIES = "expiries", "Its leases keep expiring"
    ROUNDS = "rounds", "Changes were requested three times"
    LANDINGS = "landings", "It keeps failing to land"
    NOT_PUSHED = "not_pushed", "Its approved commit was never pushed"


FRESH_START: dict[str, Any] = {
    "failed_releases": 0,
    "expiries": 0,
    "cooling_until": None,
    "crash_wait_until": None,
    "parked": "",
    "parked_at": None,
}
"""What a requeue forgets."""
NEW_WORK: dict[str, Any] = {**FRESH_START, "pinned": False, "snoozed_until": None}
"""What finishing forgets: if the work returns, it is new work."""


def asks_for(row: "Task | Hold") -> str:
    """Its work key, but one for all requests to run a case: asking again makes no new work."""
    return f"run:{row.case_id}" if row.work_key.startswith(Source.ASSIGNMENT) else row.work_key


ASKS_FOR = """CASE WHEN substr(work_key, 1, 10) = 'assignment'
    THEN 'run:' || coalesce(case_id, 0) ELSE work_key END"""
"""`asks_for` in SQL."""


class Task(models.Model):
    """A row of the inbox: an index over the tracked work, and the lock for its leases.

    It stays after its work has left the pool, so that generations only ever rise.
    """

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    task_id = BytewiseCharField(max_length=64)
    source = models.CharField(max_length=16, choices=Source)
    work_key = models.CharField(max_length=64, help_text="The same for tasks that are one work.")
    project = models.ForeignKey(Project, models.CASCADE, related_name="tasks")
    project_key = models.CharField(max_length=10)
    issue = models.ForeignKey(Issue, models.CASCADE, null=True, related_name="+", db_index=False)
    case = models.ForeignKey(Case, models.CASCADE, null=True, related_name="+", db_index=False)
    assignment = models.ForeignKey(
        Assignment, models.CASCADE, null=True, related_name="+", db_index=False
    )

    # Derived from the tracked work.
    absence = models.CharField(max_length=16, choices=Absence, blank=True)
    project_absence = models.CharField(max_length=16, choices=ProjectAbsence, blank=True)
    agent = models.ForeignKey(Agent, models.PROTECT, null=True, related_name="+", db_index=False)
    title = models.CharField(max_length=1000)
    priority = models.CharField(max_length=8, blank=True)
    labels = models.JSONField(default=list)
    due_at = models.DateTimeField(null=True)
    has_repro = models.BooleanField(default=False)
    has_trace = models.BooleanField(default=False)
    blocks_others = models.BooleanField(default=False)
    source_updated_at = models.DateTimeField()
    count = models.PositiveIntegerField(default=0, help_text="Its failures, or a group's cases.")
    signature = models.CharField(max_length=32, blank=True)
    variant_of = models.CharField(
        max_length=32, blank=True, help_text="Equal for the variants of one parametrised test."
    )
    last_failure_id = models.BigIntegerField(null=True)
    leaves_at = models.DateTimeField(null=True, help_text="When its last failure gets too old.")
    was_claimed = models.BooleanField(default=False)
    claimed_until = models.DateTimeField(null=True, help_text="Set until a newer hold follows.")
    group = models.ForeignKey(
        "self", models.SET_NULL, null=True, related_name="members", db_index=False
    )

    # The score, and the next moments at which time alone changes it.
    since = models.DateTimeField(help_text="Its age counts from here.")
    score = models.PositiveSmallIntegerField(default=0)
    rescore_at = models.DateTimeField(null=True, help_text="It gains a point of age.")
    recheck_at = models.DateTimeField(null=True, help_text="It falls due, or a failure ages out.")

    # Its leases, and how they went. Only `leases` writes the first two.
    generation = models.PositiveBigIntegerField(default=0)
    held_until = models.DateTimeField(null=True, help_text="Set until the lease's end is recorded.")
    failed_releases = models.PositiveSmallIntegerField(default=0)
    expiries = models.PositiveIntegerField(default=0)
    cooling_until = models.DateTimeField(null=True)
    crash_wait_until = models.DateTimeField(
        null=True, help_text="How long it cools down if its latest lease expires."
    )
    parked = models.CharField(max_length=16, choices=Parked, blank=True)
    parked_at = models.DateTimeField(null=True)

    # How people steer it.
    pinned = models.BooleanField(default=False)
    snoozed_until = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint("workspace", "task_id", name="one_row_per_task")]
        indexes = [
            models.Index(fields=["workspace", *RANK], condition=POOLED, name="task_rank"),
            models.Index(fields=["project", *RANK], condition=POOLED, name="task_rank_by_project"),
            models.Index(
                fields=["workspace", "source", *RANK], condition=POOLED, name="task_rank_by_source"
            ),
            only_where_set("task", "agent", *RANK),
            only_where_set("task", "issue"),
            only_where_set("task", "case"),
            only_where_set("task", "assignment"),
            only_where_set("task", "group"),
            only_where_set("task", "rescore_at", within="workspace"),
            only_where_set("task", "recheck_at", within="workspace"),
            only_where_set("task", "parked_at", within="workspace"),
            only_where_set("task", "cooling_until", within="workspace"),
            only_where_set("task", "crash_wait_until", within="workspace"),
            only_where_set("task", "snoozed_until", within="workspace"),
            models.Index(
                fields=["workspace", *RANK], condition=Q(absence="blocked"), name="task_blocked"
            ),
            models.Index(
                fields=["workspace", *RANK], condition=Q(absence="on_hold"), name="task_on_hold"
            ),
            models.Index(
                fields=["workspace", *RANK], condition=Q(absence="has_children"), name="task_parent"
            ),
            models.Index(
                fields=["workspace", "score", "id"],
                condition=Q(source="failure_triage", absence="", group=None),
                name="task_to_triage",
            ),
            models.Index(
                fields=["project", "signature"],
                condition=Q(source="failure_triage", absence=""),
                name="task_by_signature",
            ),
            models.Index(
                fields=["project", "variant_of"],
                condition=Q(source="failure_triage", absence=""),
                name="task_by_test",
            ),
        ]

    def __str__(self) -> str:
        return self.task_id

    @property
    def ref(self) -> str:
        return self.task_id.partition(":")[2]

    @property
    def is_group(self) -> bool:
        return self.source == Source.FAILURE_TRIAGE and self.case_id is None

    @property
    def group_keys(self) -> set[str]:
        """What `inbox.groups` knows it by. Only a triage task has any."""
        return {self.signature, self.variant_of} if self.source == Source.FAILURE_TRIAGE else set()

    @property
    def its_error(self) -> Q:
        """The filter for those of its cases' failures that it is about."""
        return Q(signature=self.signature) if self.is_group and not self.variant_of else Q()

    @property
    def is_spec_work(self) -> bool:
        """A spec gap, or an assignment to write that spec: a lease on one excludes the others."""
        return self.work_key.startswith(Source.SPEC_GAP)

    @property
    def its_leases(self) -> Q:
        """The filter for its leases, and those of any task that is the same work."""
        if self.is_spec_work:
            return Q(IS_LEASE, case=self.case_id, work_key=self.work_key)
        return Q(IS_LEASE, workspace=self.workspace_id, target=self.task_id)

    def same_work(self) -> models.QuerySet["Task"]:
        """This task, and any other that shares its leases."""
        twins = Q(case=self.case_id, work_key=self.work_key)
        return Task.objects.filter(twins if self.is_spec_work else Q(pk=self.pk))

    def change(self, **columns: Any) -> None:
        Task.objects.filter(pk=self.pk).update(**columns)
        vars(self).update(columns)

    def is_kept_back(self, now: datetime) -> bool:
        """Parked, cooling down or snoozed, which only time or a manager may end."""
        waits = (self.cooling_until, self.snoozed_until)
        return bool(self.parked) or any(until and now < until for until in waits)

    def is_leased(self, now: datetime) -> bool:
        return self.held_until is not None and now < self.held_until

    def has_expired_lease(self, now: datetime) -> bool:
        """One whose expiry is not recorded yet."""
        return self.held_until is not None and now >= self.held_until

    def is_claimed(self, now: datetime) -> bool:
        return self.claimed_until is not None and now < self.claimed_until


class TaskLabel(models.Model):
    """A task's label beside a copy of its rank, so that a label's top rows are one index scan."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="label_rows")
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    name = models.CharField(max_length=600, help_text="Case-folded.")
    pinned = models.BooleanField()
    score = models.PositiveSmallIntegerField()
    source_updated_at = models.DateTimeField()
    task_key = BytewiseCharField(max_length=64)

    class Meta:
        indexes = [
            models.Index(fields=["workspace", "name", *RANK[:-1], "task_key"], name="label_rank")
        ]

    def __str__(self) -> str:
        return f"{self.task_key}: {self.name}"


class PoolSample(models.Model):
    """How many tasks a workspace had at one moment, for the digest's chart."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    at = models.DateTimeField()
    counts = models.JSONField(help_text="By project key, then by ready, held, deferred and parked.")

    class Meta:
        indexes = [models.Index(fields=["workspace", "at"], name="pool_sample_by_time")]

    def __str__(self) -> str:
        return f"The pool at {self.at:%Y-%m-%d %H:%M} UTC"
