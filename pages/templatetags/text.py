"""Times, Markdown and names, as templates show them."""

from datetime import datetime

from django import template
from django.template.defaultfilters import stringfilter
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.text import Truncator

from operations.fields import is_web_link, stamp
from pages.frame.listing import MOST_COUNTED
from pages.frame.markdown import to_html
from tracker.due import day_of

register = template.Library()

MINUTE, HOUR, DAY = 60, 3_600, 86_400


@register.filter
def markdown(text: str) -> SafeString:
    return format_html('<div class="prose" dir="auto">{}</div>', mark_safe(to_html(text or "")))


@register.filter(is_safe=True)
@stringfilter
def truncatechars(text: str, most: int) -> str:
    """Django's, which is slow even where there is nothing to cut."""
    return text if len(text) <= most else Truncator(text).chars(most)


@register.filter
def web_link(address: str) -> str:
    """A link if it is http(s), and otherwise plain text."""
    if not is_web_link(address):
        return address
    return format_html('<a class="link" href="{0}" rel="nofollow noreferrer">{0}</a>', address)


@register.filter
def when(moment: datetime | None) -> str:
    """4 Mar, 09:00; with the year if it is another."""
    if moment is None:
        return ""
    local = timezone.localtime(moment)
    year = "" if local.year == timezone.localtime().year else f" {local.year}"
    return _time(moment, f"{local.day} {local:%b}{year}, {local:%H:%M}")


@register.filter
def due(due_at: datetime) -> str:
    """4 Mar, 09:00; or 4 Mar, for a whole day, which is the same in every reader's zone."""
    if (day := day_of(due_at)) is None:
        return when(due_at)
    year = "" if day.year == timezone.localdate().year else f" {day.year}"
    return format_html(
        '<time datetime="{}">{}</time>', day.isoformat(), f"{day.day} {day:%b}{year}"
    )


@register.filter
def ago(moment: datetime | None) -> str:
    """5 min ago, or in 2 h; for a time far off, its month."""
    if moment is None:
        return ""
    seconds = (timezone.now() - moment).total_seconds()
    if abs(seconds) >= 60 * DAY:
        return _time(moment, f"{timezone.localtime(moment):%b %Y}")
    if 0 <= seconds < 5:
        return _time(moment, "just now")
    return _time(moment, f"{span(seconds)} ago" if seconds > 0 else f"in {span(-seconds)}")


@register.filter
def since(moment: datetime) -> str:
    """5 min."""
    return _time(moment, span((timezone.now() - moment).total_seconds()))


@register.filter
def countdown(deadline: datetime) -> str:
    """14:59, which the page's script keeps ticking."""
    minutes, seconds = divmod(max(int((deadline - timezone.now()).total_seconds()), 0), 60)
    hours, minutes = divmod(minutes, 60)
    text = f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"
    return SafeString(
        f'<time class="countdown" role="timer" datetime="{stamp(deadline)}">{text}</time>'
    )


@register.filter
def span(seconds: float) -> str:
    for least, unit, name in ((2 * DAY, DAY, "days"), (HOUR, HOUR, "h"), (MINUTE, MINUTE, "min")):
        if seconds >= least:
            return f"{int(seconds // unit)} {name}"
    return f"{max(int(seconds), 0)} s"


@register.filter
def figure(count: int) -> str:
    """A number from `count_up_to`."""
    return f"{MOST_COUNTED}+" if count > MOST_COUNTED else str(count)


@register.filter
def who(name: str | None) -> str:
    """An assignee or an actor without its prefix."""
    if name == "any_agent":
        return "Any agent"
    return (name or "").removeprefix("agent:").removeprefix("user:")


@register.filter
def words(name: str) -> str:
    """in_review as In review."""
    return str(name).replace("_", " ").capitalize()


def _time(moment: datetime, text: str) -> SafeString:
    in_full = f"{timezone.localtime(moment):%a %d %b %Y, %H:%M:%S %Z}"
    # Only dates and numbers are in it, so there is nothing to escape.
    return SafeString(f'<time datetime="{stamp(moment)}" title="{in_full}">{text}</time>')
