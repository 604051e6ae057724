"""Claims, tasks and issues, drawn alike on every page."""

from functools import cache
from typing import Any

from django import template
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from claims import states
from claims.models import Claim
from claims.states import State
from inbox.availability import IN_WORDS
from inbox.models import Source
from inbox.news import Subject
from inbox.ranking import Part
from pages.frame import seen
from pages.work.holds import project_of, title_of
from tracker.comments import thread_of
from tracker.models import Project
from tracker.permissions import manages, may_steer

COMMENTS_SHOWN = 100

register = template.Library()
register.filter("claim_title", title_of)
register.filter("claim_project", project_of)

# A tone, and an icon or else three dots.
LOOKS = {
    State.IN_EXECUTION: ("blue", ""),
    State.INTEGRATING: ("violet", "merge"),
    State.IDLE: ("gray", ""),
    State.RECOVERY_REQUIRED: ("red", "alert"),
    State.CANCELLING: ("amber", "stop"),
    State.ABANDONED: ("gray", "pointer-off"),
    State.EXECUTION_EXPIRED: ("gray", "pointer-off"),
}
CAUSES = {
    "parked": "Parked",
    "cooling": "Cooling down",
    "snoozed": "Snoozed",
    "blocked": "Blocked",
    "on_hold": "On hold",
    "has_children": "Waits for sub-issues",
    "paused": "Project paused",
    "reserved": "Project reserved",
    "grouped": "In a group",
}


@register.inclusion_tag("claims/state.html", takes_context=True)
def claim_state(
    context: template.Context, claim: Claim | None, project: Project, shape: str, place: str = ""
) -> dict[str, Any]:
    """`shape` is `banner`, `cell` or `flow`. `place` tells two drawings on one page apart."""
    now = timezone.now()
    if claim is None or (state := states.state_of(claim, now)) is State.ENDED:
        return {}
    actor, lapsed = context["request"].actor, state in states.LAPSED
    may_ask = not lapsed and state is not State.CANCELLING
    return {
        "claim": claim,
        "state": state,
        "tone": LOOKS[state][0],
        "symbol": LOOKS[state][1],
        "shape": shape,
        "card_id": f"claim-{claim.pk}-{place or shape}",
        "is_running": state in (State.IN_EXECUTION, State.INTEGRATING),
        "is_quiet": now >= states.quiet_from(claim),
        "lapsed": lapsed,
        "blocks_until": claim.ends_at,
        "may_request_release": may_ask and may_steer(actor, project, claim.agent),
        "may_dismiss": lapsed and manages(actor, project),
    }


@register.inclusion_tag("claims/buttons.html", takes_context=True)
def claim_buttons(context: template.Context, claim: Claim, project: Project) -> dict[str, Any]:
    return claim_state(context, claim, project, "buttons")


@register.filter(name="seen")
def seen_token(subject: Any, sight: str) -> str:
    return seen.token(sight, subject)


@register.filter
def address(name: str) -> str:
    """The page for a task id, an issue's or a case's ref, or a project's key."""
    source, _, ref = name.rpartition(":")
    if source and source != Source.BUG:
        return f"/tasks/{name}"
    if "-T" in ref:
        return f"/cases/{ref}"
    return f"/issues/{ref}" if "-" in ref else f"/projects/{ref}"


@register.filter
def ref_of(name: str) -> str:
    return name.rpartition(":")[2]


@register.filter
def cause_label(cause: str) -> str:
    return CAUSES.get(cause, "Out of the inbox")


@register.filter
def cause_reason(cause: str) -> str:
    return IN_WORDS[cause]


@register.simple_tag
def score_bar(parts: list[Part]) -> SafeString:
    """The parts of a score, end to end, out of 100."""
    starts = [sum(part.points for part in parts[:at]) for at in range(len(parts))]
    segments = format_html_join(
        "",
        '<rect class="part-{}" x="{}" width="{}" height="1"/>',
        ((part.part, start, part.points) for part, start in zip(parts, starts, strict=True)),
    )
    return format_html(
        '<svg class="score-bar" viewBox="0 0 100 1" preserveAspectRatio="none" '
        'aria-hidden="true">{}</svg>',
        segments,
    )


@register.simple_tag
@cache
def priority(value: str) -> SafeString:
    return format_html(
        '<span class="priority priority-{}"><svg class="icon" aria-hidden="true">'
        '<path d="M3 13v-3"/><path d="M8 13V7"/><path d="M13 13V3"/></svg><span>{}</span></span>',
        value or "unset",
        value.capitalize() or "None",
    )


@register.simple_tag
@cache
def status(value: str) -> SafeString:
    tones = {"in_review": "violet", "done": "green", "completed": "green", "active": "blue"}
    label = value.replace("_", " ").capitalize()
    return format_html('<span class="badge {}">{}</span>', tones.get(value, "gray"), label)


@register.inclusion_tag("parts/comments.html", takes_context=True)
def thread(context: Any, subject: Subject) -> dict[str, Any]:
    """The latest comments, unless the address has `comments=all`, and a box for one more."""
    most = None if context["request"].GET.get("comments") == "all" else COMMENTS_SHOWN
    latest = list(thread_of(subject).reverse()[: most and most + 1])
    shown = latest[:most][::-1]
    return {"target": subject.ref, "comments": shown, "has_earlier": len(latest) > len(shown)}
