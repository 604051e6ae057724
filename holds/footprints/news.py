"""What holders are told of their overlaps."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime

from django.db.models import Exists, OuterRef, Q

from dibs.footprints.wording import WHY, lines_in_words
from holds import messages
from holds.footprints.models import ChangedPath, Footprint, Level, Overlap, Reserver
from holds.models import Hold, Message

PATHS_NAMED = 8
UNSEEN = "work in another project"


def tell_of_overlaps(mine: Footprint, arisen: Sequence[Overlap], now: datetime) -> None:
    """Tell both sides, each in one message for each rival."""
    worth_telling = [each for each in arisen if each.level != Level.SAME_FILE]
    known = _known_to_holder(mine, now) if worth_telling else {}
    by_rival = defaultdict(list)
    for each in sorted(worth_telling, key=lambda each: (each.gravity, each.path)):
        if each.gravity < known.get(_subject(each), len(Level)):
            known[_subject(each)] = each.gravity
            by_rival[each.other].append(each)
    for other, overlaps in by_rival.items():
        if mine.is_held:
            _warn(overlaps, now)
        if other.is_held:
            _warn([each.mirrored() for each in overlaps], now)


def tell_of_landing(landed: Collection[Footprint], commit: str, now: datetime) -> None:
    """A clash that is over counts too: a merge empties a footprint before it is confirmed."""
    in_mine, in_theirs = (
        Exists(ChangedPath.objects.filter(footprint=OuterRef(side), path=OuterRef(path)))
        for side, path in (("footprint", "path"), ("other", "other_path"))
    )
    was_told = Q(in_mine, clashed_at__isnull=False) | Q(in_theirs, level=Level.RESERVED)
    rows = Overlap.objects.filter(was_told, other__in=landed)
    listening = Footprint.objects.at_stake(now).filter(pk__in=rows.values("footprint"))
    listeners = {each.pk for each in listening if each.is_held}
    by_holder = defaultdict(list)
    for row in rows.select_related("footprint__hold", "other__hold__agent").order_by("pk"):
        if row.footprint_id in listeners:
            by_holder[row.footprint.holder].append(row)
    for overlaps in by_holder.values():
        mine, other = overlaps[0].footprint, overlaps[0].other
        is_seen = other.is_seen_with(mine.sees_only)
        what = f"{other.ref} has landed" if is_seen else f"Some {UNSEEN} has landed"
        what += f" as {commit[:12]}" if commit and is_seen else ""
        paths = sorted({_quoted(each.path) for each in overlaps})
        text = (
            f"{what}. It overlapped your work in:\n{_listed(paths)}\n"
            "Fetch and merge the default branch before you go on in these files."
        )
        _post(mine, other, Message.Kind.LANDED, text, now)


def _known_to_holder(mine: Footprint, now: datetime) -> dict[object, int]:
    """A lease and a claim of one session have the same footprint, which is news only once."""
    agent, session_id = mine.holder
    own = Hold.objects.in_force(now).filter(agent=agent, session_id=session_id)
    rows = Overlap.objects.current(now).filter(footprint__hold__in=own)
    told = rows.exclude(level=Level.SAME_FILE).select_related("other__hold")
    return {_subject(row): row.gravity for row in sorted(told, key=lambda row: -row.gravity)}


def _subject(overlap: Overlap) -> object:
    return overlap.other.work, overlap.path


def _warn(overlaps: Sequence[Overlap], now: datetime) -> None:
    mine, other = overlaps[0].footprint, overlaps[0].other
    found = _listed([_in_words(each) for each in overlaps])
    if other.is_seen_with(mine.sees_only):
        state = "is working on" if other.is_held else "has finished, but not yet landed,"
        whose = f"{other.hold.agent.name} {state} {other.ref}"
        text = f"{whose}, which overlaps your work:\n{found}\n{_advice(mine, other)}"
    else:
        text = f"Your work overlaps {UNSEEN}:\n{found}\nAsk a person which is to go first."
    _post(mine, other, Message.Kind.OVERLAP, text, now)


def _in_words(overlap: Overlap) -> str:
    lines = overlap.other_lines if overlap.reason == Reserver.YOU else overlap.lines
    where = ", ".join(filter(None, [_quoted(overlap.path), lines_in_words(lines)]))
    return f"{where} ({overlap.level}): {WHY[overlap.reason]}"


def _advice(mine: Footprint, other: Footprint) -> str:
    ways = [f"- talk in its thread: add_comment on {other.ref}"]
    if mine.hold.issue_id and other.hold.issue_id:
        ways.append(f"- wait for it: add {other.ref} to the blocked_by of {mine.ref}, and release")
    branch = f" {_quoted(other.shown_branch)}" if other.shown_branch else ""
    ways.append(f"- build on its branch{branch}, once that is pushed")
    return "\n".join(["Nothing is blocked. You can go on, or:", *ways])


def _listed(items: Sequence[str]) -> str:
    more = len(items) - PATHS_NAMED
    rest = [f"and {more:,} more, which `dibs overlaps` lists"] if more > 0 else []
    return "\n".join(f"- {item}" for item in [*items[:PATHS_NAMED], *rest])


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _post(mine: Footprint, other: Footprint, kind: str, text: str, now: datetime) -> None:
    about = other if other.is_seen_with(mine.sees_only) else mine
    messages.post(mine.hold, kind, text, now, author="Dibs", target=about.ref)
