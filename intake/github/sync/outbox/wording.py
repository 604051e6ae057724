"""What Dibs says on GitHub. Others' words go there as text that mentions and closes nothing."""

import re
from collections.abc import Sequence

from dibs.client.redaction import redact
from dibs.log_limits import OUTPUT_FOLLOWS
from holds.models import Hold
from intake.github.closing_keywords import KEYWORD
from intake.models import PullRequest
from intake.readers.text import one_line, paragraphs, shorten
from tracker.models import Issue

GAP = "\u200b"
"""It cannot be seen, and ends a mention, a reference or a keyword."""
LONGEST_TITLE = 250
LONGEST_SUMMARY = 20_000
_ACTIVE = re.compile(r"@(?=\w)|#(?=\d)|\bGH-(?=\d)|/(?:issues|pull)/(?=\d)", re.I)
_REF_AFTER_A_KEYWORD = re.compile(rf"{KEYWORD.pattern}[ \t]+[\[(*]{{0,2}}\w+-(?=\d)", re.I)
DOING = {"review": "is being reviewed by", "merge": "is being landed by"}


def inert(text: str) -> str:
    """A code block is not enough: a squash merge makes a commit message of the description."""
    text = redact(paragraphs(text), ())
    for pattern in (_ACTIVE, _REF_AFTER_A_KEYWORD):
        text = pattern.sub(lambda found: found[0] + GAP, text)
    return text


def _as_code(name: str) -> str:
    return f"`{inert(one_line(name)).replace('`', chr(39))}`"


def _as_block(text: str) -> str:
    text = inert(text)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def pull_title(issue: Issue) -> str:
    return shorten(f"{issue.ref}: {inert(one_line(issue.title))}", LONGEST_TITLE)


def pull_body(issue: Issue, number: int, author: str, note: str) -> str:
    """`number` is the issue's on GitHub, or 0."""
    summary = shorten(note.partition(OUTPUT_FOLLOWS)[0].strip(), LONGEST_SUMMARY)
    by = f" by {_as_code(author)}" if author else ""
    parts = [
        f"Closes #{number}." if number else "",
        f"The work on `{issue.ref}`, handed in to Dibs{by}.",
        _as_block(summary) if summary else "",
    ]
    return "\n\n".join(filter(None, parts))


def status_comment(
    issue: Issue, holds: Sequence[Hold], pulls: Sequence[PullRequest], is_parked: bool
) -> str:
    """It has no times in it, so that it changes only when the issue's state does."""
    where = " and ".join(f"#{pull.number}" for pull in pulls)
    where = f" Pull request: {where}." if where else ""
    return f"**Dibs:** `{issue.ref}` {_state(issue, holds, is_parked)}.{where}"


def _state(issue: Issue, holds: Sequence[Hold], is_parked: bool) -> str:
    if issue.is_closed:
        return "is done" if issue.status == Issue.Status.DONE else "is cancelled"
    if holds:
        hold = max(holds, key=lambda each: (each.is_lease, each.pk))
        doing = DOING.get(hold.work_key.partition(":")[0], "is held by")
        if issue.status == Issue.Status.OPEN or hold.is_lease:
            return f"{doing} {_as_code(hold.agent.name)}"
    if is_parked:
        return "waits for a person"
    if issue.on_hold:
        return "is on hold"
    if issue.status == Issue.Status.IN_REVIEW:
        return "is approved, and waits to be merged" if issue.approved else "is in review"
    return "is open, and nobody holds it"
