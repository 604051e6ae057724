"""What was acknowledged, against what is there in the end."""

from collections import Counter, defaultdict

from tests.chaos.checks.holds import GRANTS, notes, shown_in
from tests.chaos.history import ref_of


def lost_write(history):
    """Each acknowledged write is there in the end, and once."""
    for call, copies in _not_stored_once(history):
        yield f"{call} was acknowledged, and is stored {copies} times"
    completed = Counter(
        ref_of(call.arguments)
        for call in history.kept
        if call.took_effect and call.arguments.get("action") == "complete"
    )
    yield from (
        f"{ref} was completed {times} times" for ref, times in completed.items() if times > 1
    )


def lost_by_restore(history):
    """What came before a backup outlives its restore, and no lost hold's number comes again."""
    if not history.restores:
        return
    for call, copies in _not_stored_once(history):
        if not copies and call.answered < history.restores[-1]["backup_began"]:
            yield f"{call} was acknowledged before a backup, and is gone"
    holders = defaultdict(set)
    for call in history.calls:
        if shown := shown_in(call):
            ref, name, start, *_ = shown
            holders[name if name.startswith("claim") else f"{name} of {ref}"].add(start)
    yield from (f"{name} was given out twice" for name, all in holders.items() if len(all) > 1)


def miscounted_comment(history):
    stored = Counter(
        (ref, text) for ref in history.issues for text in history.issues[ref]["comments"]
    )
    for call in history.of("add_comment"):
        copies = stored[call.arguments["target"], call.arguments["text"]]
        if copies > 1 or (not copies and call.took_effect and not call.doubtful):
            yield f"{call} is stored {copies} times"


def skipped_change(history):
    """A reader sees the last feed, and beyond that only what a restore then lost."""
    in_feed, followed = set(history.feed), defaultdict(list)
    for call in history.of("whats_changed_since"):
        changes = call.reply.get("changes", [])
        followed[call.agent] += [each for each in changes if each in in_feed or not call.doubtful]
    for agent, changes in followed.items():
        if changes != history.feed:
            missing = sorted(in_feed - set(changes))
            yield f"{agent} read {len(changes)} of {len(history.feed)} changes; not {missing[:5]}"
    copies = _refs_in_feed(history)
    for ref in history.issues:
        if copies[ref] != 1:
            yield f"{ref} is in the feed {copies[ref]} times"


def stranded_task(history):
    for ref, issue in history.issues.items():
        if issue["status"] != "in_review":
            yield f"{ref} is still {issue['status']}, and claim-next does not offer it"


def _not_stored_once(history):
    titles = Counter(issue["title"] for issue in history.issues.values())
    feed = _refs_in_feed(history)
    for call in filter(lambda call: call.took_effect, history.kept):
        given, reply, copies = call.arguments, call.reply, 1
        if call.operation == "create_issue":
            is_there = history.issues.get(reply["ref"], {}).get("title") == given["title"]
            copies = titles[given["title"]] * is_there
        elif call.operation == "record_commit":
            copies = feed[given["sha"]]
        elif call.operation == "update_task_lease":
            copies = notes(history, ref_of(given)).count(given["note"])
        elif call.operation == "update_work":
            copies = notes(history, reply["claim"]["target"]).count(given["note"])
        elif call.operation in GRANTS and (shown := shown_in(call)):
            attempts, granted = history.attempts(shown[0]), (call.agent, shown[2])
            copies = sum((past["agent"], past["started_at"]) == granted for past in attempts)
        if copies != 1:
            yield call, copies


def _refs_in_feed(history):
    return Counter(change.split()[0] for change in history.feed)
