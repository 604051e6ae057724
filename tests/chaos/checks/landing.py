"""What reached the remote, against what the runners said and were told."""

import json
from collections import defaultdict
from math import inf

from tests.chaos.checks.remote import NOTHING
from tests.chaos.history import CHECKS, NO_ANSWER


def unapproved_landing(history, remote):
    """Main moves only by a merge of itself with a commit that a reviewer had approved."""
    approved_at = {}
    for call in history.runner_calls:
        if call.arguments.get("verdict") == "approve" and call.refusal in ("", NO_ANSWER):
            commit = call.arguments["commit"]
            approved_at[commit] = min(call.sent, approved_at.get(commit, inf))
    for move in remote.landings:
        merge = remote.commits[move.new]
        if len(merge.parents) != 2 or merge.parents[0] != move.old:
            yield f"{move.new} is no merge onto main"
        elif not move.is_after(approved_at.get(merge.parents[1], inf)):
            yield f"{merge.subject} merged {merge.parents[1]}, which nobody had approved"
        elif merge.tree != remote.git("merge-tree", "--write-tree", *merge.parents):
            yield f"{move.new} has other changes than those that were approved"


def double_landing(history, remote):
    """An issue is built and landed again only if a restore has forgotten its landing."""
    merged, landed = set(), {}
    for move in remote.landings:
        merge = remote.commits[move.new]
        first = landed.get(merge.title)
        was_forgotten = first and any(
            first.is_after(each["backup_began"]) and move.is_after(each["reopened"])
            for each in history.restores
        )
        if merge.parents[-1] in merged or (first and not was_forgotten):
            yield f"{merge.subject} landed again, as {move.new}"
        merged.add(merge.parents[-1])
        landed[merge.title] = move


def unchecked_landing(history, remote):
    passed_at, path = {}, history.folder / CHECKS
    for check in map(json.loads, path.read_text().splitlines() if path.exists() else []):
        if check["passed"]:
            passed_at.setdefault(check["commit"], check["at"])
    for move in remote.landings:
        if not move.is_after(passed_at.get(move.new, inf)):
            yield f"{move.new} was pushed to main, and no check had passed on it"


def grant_before_landing(history, remote):
    blockers, landed_at = {each["title"]: each["blocker"] for each in history.commissions}, {}
    for move in remote.landings:
        landed_at.setdefault(remote.commits[move.new].title, move.at)
    for call in history.runner_calls:
        blocker = call.reply.get("task") and blockers.get(call.reply["task"]["title"])
        if blocker and call.answered < landed_at.get(blocker, inf):
            yield f"{call} got {call.reply['lease']['task_id']} before its blocker had landed"


def lost_push(history, remote):
    """Branches only move forwards, and a runner checks only what it has pushed."""
    for move in remote.moves:
        if move.old != NOTHING and not remote.contains(move.new, move.old):
            yield f"{move.new} overwrote {move.old} on {move.branch}"
    for call in history.runner_calls:
        if "check_passed" in call.arguments and call.arguments["commit"] not in remote.on_a_branch:
            yield f"{call} names a commit that no branch has"


def done_but_not_landed(history, remote):
    landings = defaultdict(set)
    for move in remote.landings:
        landings[remote.commits[move.new].title].add(move.new)
    for issue in history.shop_issues:
        if issue["status"] != "done" or issue["merged_commit"] not in landings[issue["title"]]:
            yield f"{issue} is not among the landings on main"
