from datetime import datetime
from typing import ClassVar, Self

from django.db import models
from django.db.models import Exists, OuterRef, Q

from dibs.footprints import shape
from holds.models import Hold
from operations.db import only_where_set
from operations.transactions import pass_gate
from tracker.models import Issue, Project
from tracker.submissions import BUILDING
from workspaces.models import Workspace

HEADER = ("repository", "base", "base_is_guessed", "commits", "files_left_out", "cut")
"""The columns that are as a client sent them."""


class Level(models.TextChoices):
    """The gravest first."""

    SAME_LINES = "same_lines"
    RESERVED = "reserved"
    SAME_FILE = "same_file"


class Reserver(models.TextChoices):
    """The `reason` of a `reserved` overlap."""

    YOU = "reserved_by_you"
    OTHER = "reserved_by_other"


def take_turn(workspace_id: int) -> None:
    """Before any write, or two edits made at once could miss each other."""
    pass_gate("footprints", workspace_id, alone=True)


def _is_in_force(hold: str, now: datetime) -> Exists:
    return Exists(Hold.objects.in_force(now).filter(pk=OuterRef(hold)))


class FootprintQuerySet(models.QuerySet["Footprint"]):
    def at_stake(self, now: datetime) -> Self:
        """Those that can overlap: of holds in force, and of work that waits to land."""
        later = Hold.objects.filter(BUILDING, issue=OuterRef("hold__issue"))
        is_last = ~Exists(later.filter(pk__gt=OuterRef("hold")))
        waits = Q(is_last, hold__issue__status=Issue.Status.IN_REVIEW)
        its_project = Q(workspace=OuterRef("workspace"), key=OuterRef("hold__project_key"))
        is_on = Exists(Project.objects.filter(its_project, footprints=True))
        wanted = self.filter(Q(_is_in_force("hold", now)) | waits, is_on, is_watched=True)
        return wanted.annotate(is_held=_is_in_force("hold", now))


class Footprint(models.Model):
    """With no `repository`, its holder has only reserved paths so far."""

    hold = models.OneToOneField(Hold, models.CASCADE, related_name="footprint")
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    repository = models.JSONField(default=list, blank=True)
    base = models.CharField(max_length=64, blank=True)
    base_is_guessed = models.BooleanField(default=False)
    commits = models.JSONField(default=list, blank=True)
    file_count = models.PositiveIntegerField(default=0)
    files_left_out = models.PositiveIntegerField(default=0)
    cut = models.BooleanField(default=False)
    branch = models.CharField(max_length=255, blank=True)
    checkout = models.CharField(max_length=64, blank=True, help_text="Names the working folder.")
    stamp = models.CharField(max_length=64, blank=True, help_text="The client's name for this one.")
    sees_only = models.CharField(
        max_length=10, blank=True, help_text="The project to which its holder's key is limited."
    )
    is_watched = models.BooleanField(default=True, help_text="Until it has landed or is given up.")
    reported_at = models.DateTimeField()

    objects: ClassVar = FootprintQuerySet.as_manager()
    is_held: bool
    """From `at_stake`: its hold is in force. Otherwise its work waits to land."""

    class Meta:
        indexes = [
            models.Index(fields=["workspace"], condition=Q(is_watched=True), name="footprint_watch")
        ]

    def __str__(self) -> str:
        return f"Footprint of {self.hold}"

    @property
    def ref(self) -> str:
        return self.hold.target.rpartition(":")[2]

    @property
    def holder(self) -> tuple[int, str]:
        return self.hold.agent_id, self.hold.session_id

    @property
    def work(self) -> tuple[object, ...]:
        """The same for a holder's lease and claim on one issue."""
        return *self.holder, self.ref

    @property
    def shown_branch(self) -> str:
        return self.hold.branch or self.branch

    def is_seen_with(self, key_limit: str) -> bool:
        """A key that is limited to another project learns of the overlap, but not whose it is."""
        return key_limit in ("", self.hold.project_key)

    def as_sent(self, files: list[shape.FileChange]) -> shape.Footprint:
        return shape.Footprint(
            repository=self.repository,
            base=self.base,
            base_is_guessed=self.base_is_guessed,
            commits=self.commits,
            files=files,
            files_left_out=self.files_left_out,
            cut=self.cut,
        )


class ChangedPath(models.Model):
    """A renamed file has two, so that one index finds it by either name."""

    footprint = models.ForeignKey(Footprint, models.CASCADE, related_name="paths")
    path = models.TextField()
    change = models.JSONField()
    is_former_name = models.BooleanField(default=False)
    watched_in = models.BigIntegerField(
        null=True, blank=True, help_text="Its workspace while it is watched, so history is free."
    )

    class Meta:
        indexes = [only_where_set("changed_path", "watched_in", "path")]

    def __str__(self) -> str:
        return self.path


class Reservation(models.Model):
    footprint = models.ForeignKey(Footprint, models.CASCADE, related_name="reservations")
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    glob = models.CharField(max_length=200)
    start = models.CharField(max_length=200, blank=True, help_text="All that it names is in here.")

    class Meta:
        indexes = [models.Index(fields=["workspace", "start"], name="reservation_by_start")]

    def __str__(self) -> str:
        return self.glob


class OverlapQuerySet(models.QuerySet["Overlap"]):
    def current(self, now: datetime) -> Self:
        at_stake = Footprint.objects.at_stake(now)
        both = (Exists(at_stake.filter(pk=OuterRef(side))) for side in ("footprint", "other"))
        is_still_reserved = (
            ~Q(level=Level.RESERVED)
            | Q(_is_in_force("footprint__hold", now), reason=Reserver.YOU)
            | Q(_is_in_force("other__hold", now), reason=Reserver.OTHER)
        )
        return self.filter(*both, is_still_reserved, is_over=False)

    def end(self) -> None:
        """Only those that once clashed are kept."""
        self.filter(clashed_at=None).delete()
        self.update(is_over=True)

    def current_levels(self, now: datetime) -> set[tuple[int, str]]:
        """The holds and levels of `current`, which takes too long to build for a polled page."""
        columns = ("footprint", "other", "footprint__hold", "level", "reason")
        if not (rows := list(self.filter(is_over=False).values_list(*columns).distinct())):
            return set()
        sides = Footprint.objects.filter(pk__in={pk for row in rows for pk in row[:2]})
        is_held = dict(sides.at_stake(now).values_list("pk", "is_held"))  # type: ignore[misc]
        return {
            (hold, level)
            for own, other, hold, level, reason in rows
            if own in is_held and other in is_held
            if level != Level.RESERVED or is_held[own if reason == Reserver.YOU else other]
        }


class Overlap(models.Model):
    """As one side sees it. Each has a mirror image, for the other."""

    footprint = models.ForeignKey(Footprint, models.CASCADE, "overlaps", db_index=False)
    other = models.ForeignKey(Footprint, models.CASCADE, related_name="+", db_index=False)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    path = models.TextField()
    other_path = models.TextField()
    level = models.CharField(max_length=16, choices=Level)
    reason = models.CharField(max_length=24)
    lines = models.JSONField(default=list, blank=True)
    other_lines = models.JSONField(default=list, blank=True)
    clashed_at = models.DateTimeField(
        null=True, blank=True, help_text="When it last became `same_lines`."
    )
    is_over = models.BooleanField(default=False, help_text="Kept only because it once clashed.")

    objects: ClassVar = OverlapQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["footprint", "path"], name="overlap_by_path"),
            models.Index(fields=["other", "other_path"], name="overlap_by_other_path"),
            only_where_set("overlap", "clashed_at", within="workspace"),
        ]

    def __str__(self) -> str:
        return f"{self.level} in {self.path}"

    @property
    def gravity(self) -> int:
        """0 is the gravest."""
        return Level.values.index(self.level)

    def mirrored(self) -> "Overlap":
        swapped: dict[str, str] = {Reserver.YOU: Reserver.OTHER, Reserver.OTHER: Reserver.YOU}
        return Overlap(
            workspace_id=self.workspace_id,
            footprint=self.other,
            other=self.footprint,
            path=self.other_path,
            other_path=self.path,
            level=self.level,
            reason=swapped.get(self.reason, self.reason),
            lines=self.other_lines,
            other_lines=self.lines,
        )
