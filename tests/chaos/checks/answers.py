"""Any answer but a success or an ordinary refusal is a fault, and so is a process that quits."""

from tests.chaos.history import NO_ANSWER

ORDINARY = {
    *("", "held", "not_in_pool", "lease_expired", "lease_lost", "too_many_leases", "over_budget"),
}
ORDINARY_FOR_A_RUNNER = {*ORDINARY, NO_ANSWER, "conflict", "lease_withdrawn"}
ABOUT_WHAT_WAS_LOST = {"not_found", "claim_lost", "invalid"}


def odd_answer(history):
    lost, readers_of_lost = set(), set()
    for call in history.calls:
        if call.doubtful:
            claim = call.reply.get("claim", {})
            lost |= {call.reply.get("ref"), claim.get("claim_id")}
            lost.add(call.reply.get("lease", {}).get("task_id"))
            if call.reply.get("changes"):
                readers_of_lost.add(call.agent)
    for call in history.calls:
        if call.refusal in ABOUT_WHAT_WAS_LOST and lost & _subjects(call):
            continue
        if call.refusal == "cursor_expired" and call.agent in readers_of_lost:
            continue
        if call.refusal not in ORDINARY:
            yield f"{call} got {call.refusal}: {call.reply.get('detail')}"
    for call in history.runner_calls:
        if (call.operation, call.refusal) == ("review_issue", "forbidden") and (
            "generation" not in call.arguments
        ):
            continue  # A reviewer that has lost its lease gives its verdict without one.
        may_be_lost = any(restore["reopened"] < call.answered for restore in history.restores)
        if call.refusal not in ORDINARY_FOR_A_RUNNER | ({"not_found"} if may_be_lost else set()):
            yield f"{call} got {call.refusal}: {call.reply.get('detail')}"


def odd_exit(history):
    for each in history.exits:
        yield f"A process quit by itself. {each['log']} ended with: {each['ending']}"


def _subjects(call):
    given = call.arguments
    named = {given.get(name) for name in ("target", "task_id", "claim_id")}
    return {*named, given.get("task_id", "").partition(":")[2], *given.get("blocked_by", [])} - {
        None
    }
