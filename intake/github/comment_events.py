"""An event about a comment on an issue."""

from intake.github import comments, issue_events, people
from intake.github.event import LEFT_TO_THE_SYNC, Effect, Event, ignored


def comment_changed(event: Event) -> Effect:
    heard, item = issue_events.own_issue(event, "issue"), event.item("comment")
    said = comments.read(item, heard.number) if heard else None
    if heard is None or said is None:
        return ignored("It is Dibs' own comment, or is not on an issue.")
    issue = issue_events.store(event, heard).row
    if issue is None:
        return ignored(f"#{heard.number} was deleted, here or on GitHub.")
    if event.line("action") == "deleted":
        if comments.delete(event, said.id):
            return Effect(f"Removed a comment from {issue.ref}.")
        return ignored(f"{issue.ref} does not have this comment.")
    may_write = people.may_write(event.connection, item, event.now)
    if may_write is None:
        return Effect(LEFT_TO_THE_SYNC)
    said.may_write = may_write
    if comments.store(event, [said], is_current=False):
        return Effect(f"Stored a comment on {issue.ref}.")
    return ignored(f"{issue.ref} has this comment, or later news of it.")
