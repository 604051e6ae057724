from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db.models import Q
from django.utils import timezone
from rest_framework import serializers

from holds.footprints import listing, recording
from holds.footprints.inputs import FootprintInput, Glob, Hex
from holds.footprints.models import Footprint, Level, Overlap, take_turn
from holds.holder import Holder, SessionInput
from holds.models import Hold
from operations.fields import Items, MachineText, Name, OrNull, Strings
from operations.operation import Arguments, operation, typed
from operations.paging import DEFAULT_ROWS, Paged, cursor_number, page_of
from operations.refusal import Refusal
from tracker.models import Project
from workspaces.actors import Actor, require_agent

ONLY_LOOKS = Q(work_key__startswith="review:") | Q(work_key__startswith="merge:")
RANGES_ON_A_PAGE = 10


class HoldsInput(SessionInput):
    held = Items(Name(), help_text="Task ids or claims' targets. By default all that you hold.")


class FootprintReportInput(HoldsInput):
    footprint = FootprintInput(help_text="docs/footprints.md describes it.")
    branch = MachineText(255)
    checkout = Hex(required=False, help_text="Holds in one working folder do not overlap.")
    stamp = Hex(required=False, help_text="Anything that changes when the footprint does.")
    list_overlaps = serializers.BooleanField(default=False, help_text="Reply with all of them.")


class ReserveInput(HoldsInput):
    paths = Items(
        Glob(),
        recording.MOST_GLOBS,
        required=True,
        min_length=1,
        help_text="Globs from the top of the repository, such as src/api/**.",
    )


class OverlapsQuery(SessionInput, Paged):
    pass


def lines_field(help_text: str) -> serializers.ListField:
    first_and_last = serializers.ListField(child=serializers.IntegerField())
    return serializers.ListField(child=first_and_last, help_text=help_text)


class OverlapReply(serializers.Serializer):
    path = serializers.CharField()
    level = serializers.ChoiceField(Level.values)
    reason = serializers.CharField(help_text="docs/footprints.md lists them.")
    lines = lines_field("Yours: the first and last of each range, numbered as in the base.")
    other_lines = lines_field("The other's.")
    other_path = serializers.CharField(help_text="It differs if one of you renamed the file.")
    task = OrNull(help_text="The other's task id or target. Null if your key may not see it.")
    agent = OrNull()
    branch = OrNull()
    state = serializers.ChoiceField(["held", "waiting_to_land"])


OverlapPage = page_of(OverlapReply)


class FootprintStatusReply(serializers.Serializer):
    held = Strings(help_text="Those of your holds that take a footprint.")
    turned_off = serializers.BooleanField(help_text="In the project of one of them. Send none.")
    default_branch = OrNull()
    stamp = OrNull(help_text="That of the footprint that they all have.")


class FootprintReply(serializers.Serializer):
    held = Strings(help_text="The holds that it was stored for.")
    cut = serializers.BooleanField(help_text="It reached a limit, so overlaps may be missing.")
    items = OverlapReply(many=True, allow_null=True, help_text="Null without `list_overlaps`.")


class ReservedReply(OverlapPage):  # type: ignore[misc,valid-type]
    reserved = Strings()


@operation(
    "GET /footprint", input=HoldsInput, output=FootprintStatusReply, permission=require_agent
)
def get_footprint_status(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Whether your session is to send a footprint. Ask before each, so that none leaves in vain."""
    holds = _holds(actor, arguments, timezone.now())
    projects = _projects(actor, holds)
    stored = dict(Footprint.objects.filter(hold__in=holds).values_list("hold", "stamp"))
    stamps = {stored.get(hold.pk, "") for hold in holds}
    branches = {project.default_branch for project in projects} - {""}
    return {
        "held": [hold.target for hold in holds],
        "turned_off": not all(project.footprints for project in projects),
        "default_branch": branches.pop() if len(branches) == 1 else "",
        "stamp": stamps.pop() if len(stamps) == 1 else "",
    }


@operation(
    "POST /footprint",
    input=FootprintReportInput,
    output=FootprintReply,
    permission=require_agent,
    idempotent=True,
    had_effect=lambda reply: False,
)
def report_footprint(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Replace the footprint of what your session holds. This renews nothing, and is not activity.

    If it holds nothing, nothing is stored and nobody is told, but the overlaps can be listed.
    """
    holder, report = Holder.of(actor, arguments), typed(recording.Report, arguments)
    holds, now = _holds_to_write(actor, arguments)
    if report.checkout and not arguments.get("held"):
        # A session's name may be given in any folder, and must not wipe the work in another.
        stored = Footprint.objects.filter(hold__in=holds, file_count__gt=0)
        holds = [] if stored.exclude(checkout__in=("", report.checkout)).exists() else holds
    recording.record(actor, holds, report, now)
    reply = {"held": [hold.target for hold in holds], "cut": report.footprint["cut"], "items": None}
    if not arguments["list_overlaps"]:
        return reply
    asker = Hold(agent=holder.agent, session_id=holder.session_id, project_key=actor.project_key)
    found = _stored(holds, now) if holds else recording.preview(actor, asker, report, now)
    return reply | {"items": [_shown(actor, row) for row in listing.each_once(found)]}


@operation(
    "POST /reservations",
    input=ReserveInput,
    output=ReservedReply,
    permission=require_agent,
    tool=True,
    idempotent=True,
)
def reserve_paths(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Announce paths that you will edit, until your hold ends. It blocks nobody."""
    holds, now = _holds_to_write(actor, arguments)
    if not holds:
        raise Refusal(
            "conflict",
            "This session holds no work for which to reserve paths.",
            next="Claim a task or start work first.",
        )
    reserved = recording.reserve(actor, holds, arguments["paths"], now)
    return {"reserved": reserved, **_page(actor, _stored(holds, now), 0, DEFAULT_ROWS)}


@operation(
    "GET /overlaps", input=OverlapsQuery, output=OverlapPage, permission=require_agent, tool=True
)
def list_overlaps(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """List where others' unlanded work meets yours. At `same_lines`, git would conflict."""
    now = timezone.now()
    found = _stored(_holds(actor, arguments, now), now)
    return _page(actor, found, cursor_number(arguments) or 0, arguments["limit"])


def _holds(actor: Actor, arguments: Arguments, now: datetime) -> list[Hold]:
    own = Hold.objects.in_force(now).filter(agent=actor.agent, session_id=arguments["session_id"])
    own = own.filter(project_key=actor.project_key) if actor.project_key else own
    named = {name.casefold() for name in arguments.get("held", ())}
    holds = sorted(own.exclude(ONLY_LOOKS).select_related("agent"), key=lambda hold: hold.pk)
    return [hold for hold in holds if not named or hold.target.casefold() in named]


def _holds_to_write(actor: Actor, arguments: Arguments) -> tuple[list[Hold], datetime]:
    take_turn(actor.workspace.pk)
    now = timezone.now()
    holds = _holds(actor, arguments, now)
    if off := [project.key for project in _projects(actor, holds) if not project.footprints]:
        raise Refusal("forbidden", f"The project {off[0]} has turned footprints off.")
    return holds, now


def _projects(actor: Actor, holds: Sequence[Hold]) -> list[Project]:
    """Without a hold, the checkout may be of any that the key can see."""
    keys = {hold.project_key for hold in holds} or {actor.project_key} - {""}
    projects = actor.workspace.projects.filter(Q(key__in=keys) if keys else Q())
    return list(projects.only("workspace", "key", "footprints", "default_branch").order_by("pk"))


def _stored(holds: Sequence[Hold], now: datetime) -> list[Overlap]:
    return listing.with_sides(Overlap.objects.current(now).filter(footprint__hold__in=holds), now)


def _page(actor: Actor, found: list[Overlap], start: int, limit: int) -> dict[str, Any]:
    """A model reads this, so a file's many ranges are cut short."""
    rows, stop = listing.each_once(found), start + limit
    items = [_shown(actor, row, RANGES_ON_A_PAGE) for row in rows[start:stop]]
    return {"items": items, "next_cursor": str(stop) if stop < len(rows) else None}


def _shown(actor: Actor, row: Overlap, ranges: int | None = None) -> dict[str, Any]:
    other = row.other
    whose = {
        "task": other.hold.target,
        "agent": other.hold.agent.name,
        "branch": other.shown_branch,
    }
    return {
        **{name: getattr(row, name) for name in ("path", "level", "reason", "other_path")},
        **(whose if other.is_seen_with(actor.project_key) else dict.fromkeys(whose, "")),
        "lines": row.lines[:ranges],
        "other_lines": row.other_lines[:ranges],
        "state": "held" if other.is_held else "waiting_to_land",
    }
