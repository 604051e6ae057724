"""The events that a webhook can ask for, each with the words that follow its target's name."""

from workspaces.models import LogEntry

NEEDS_A_PERSON = {
    "task.parked": "is parked",
    "task.question": "has a question",
    "comment.question": "has a question in its thread",
    "task.cooling": "is cooling down: its leases keep expiring",
    "issue.in_review": "is ready for review",
    "issue.chain_stopped": "is on hold for a person",
    "issue.landed_late": "reached the default branch after its approval had ended",
    "landing.stuck": "needs a person before it can land",
    "claim.recovery_required": "needs recovery",
    "runner.stuck": "keeps failing",
    "runner.gone": "is gone, and ready work has no runner left",
    "budget.exceeded": "is over its daily budget",
    "github.stuck": "needs a person for its sync with GitHub",
}
HOLDS = {
    "lease.granted": "was leased",
    "lease.released": "was released",
    "lease.completed": "was completed",
    "lease.expired": "is free: its lease expired",
    "lease.withdrawn": "had its lease withdrawn",
    "claim.started": "was claimed",
    "claim.resumed": "was resumed in a new session",
    "claim.merged": "was merged",
    "claim.stopped": "is free: its claim was stopped",
    "claim.closed": "was closed, which ended its claim",
    "claim.taken_over": "was taken over",
    "claim.abandoned": "is free: its claim was abandoned",
}
REVIEWS = {
    "issue.ready": "is ready: what it waited for is out of the way",
    "issue.approved": "was approved",
    "issue.changes_requested": "was sent back for changes",
    "issue.landed": "has landed",
    "issue.landing_failed": "did not land",
}
THREADS = {"comment.added": "has a new comment"}
EVENTS = NEEDS_A_PERSON | THREADS | HOLDS | REVIEWS
PING = "ping"


def event_of(entry: LogEntry) -> str | None:
    """Most events are a log action of the same name."""
    if entry.action == "task.parked" and entry.details.get("cause") == "question":
        return "task.question"
    if entry.action == "issue.status_changed" and entry.details.get("new") == "in_review":
        return "issue.in_review"
    return entry.action if entry.action in EVENTS else None
