from django import template

from dibs.footprints.comparing import changed_lines
from dibs.footprints.shape import FileChange
from dibs.footprints.wording import WHY, lines_in_words
from holds.footprints.models import Level, Overlap, Reserver
from pages.work.outcomes import Badge
from pages.work.overlaps import BADGES

register = template.Library()
register.filter(lines_in_words)


@register.filter
def level_badge(overlap: Overlap) -> Badge:
    return BADGES[Level(overlap.level)]


@register.filter
def why(overlap: Overlap) -> str:
    if overlap.level != Level.RESERVED:
        return WHY[overlap.reason]
    reserver = overlap.footprint if overlap.reason == Reserver.YOU else overlap.other
    return f"{reserver.ref} has reserved it"


@register.filter
def change_in_words(change: FileChange) -> str:
    if not change["old_path"] or not change["mode"]:
        return "new" if change["mode"] else "deleted"
    words = [f"from {change['old_path']}"] if change["old_path"] != change["path"] else []
    words += [lines_in_words(changed_lines(change))] if change["hunks"] else []
    return ", ".join([*words, *(["not all compared"] if change["cut"] else [])]) or "changed"
