"""Claims: `start`, `merged`, `stop`, `status`."""

import sys
from typing import Any

import click

from dibs.client import DibsError, Refused
from dibs.commands.base import Invocation, client_command, exit_status
from dibs.commands.output import explain_problem, holder_name, relative, say, table
from dibs.commands.task_text import describe_attempt, describe_briefing
from dibs.plugin import claim_index
from dibs.plugin.checkout import ask_git, is_in_force
from dibs.plugin.hook import latest_claim
from dibs.plugin.ledger import CLAIM_OVER

target_argument = click.argument("target", required=False, type=str.upper)
note_option = click.option("--note", help="What was done, or where you got to.")


@client_command()
@click.argument("target")
@click.option("--take-over", is_flag=True, default=None, help="Take it from a quiet holder.")
@click.option("--branch", help="The branch of the work; this checkout's unless given.")
@click.option(
    "--reserve/--no-reserve", default=None, help="Keep a project's tasks for this session."
)
def start(this: Invocation, **arguments: Any) -> None:
    """Claim a project or an issue, such as WEB or WEB-12."""

    def for_people(reply: Any) -> str:
        claim = reply["claim"]
        verb = "You already hold" if reply["already_yours"] else "Started"
        branch = f" on the branch {claim['branch']}" if claim["branch"] else ""
        heading = f"{verb} {claim['target']}{branch}. End it with `dibs merged` or `dibs stop`."
        if claim["reserve"]:
            heading += " Until then its tasks are reserved for this session."
        attempts = map(describe_attempt, reply["attempts"])
        return "\n\n".join([heading, *describe_briefing(reply), *attempts])

    this.show(this.call("start_work", **arguments), for_people)


@client_command()
@target_argument
@click.option("--commit", metavar="SHA", help="The merge's commit; HEAD unless given.")
@click.option("--close", is_flag=True, default=None, help="Also complete the project.")
@click.option("--keep-open", is_flag=True, default=None, help="Leave the issue open.")
@note_option
def merged(this: Invocation, target: str | None, commit: str | None, **arguments: Any) -> None:
    """Confirm that the work is merged, which ends its claim.

    It works from any checkout on the machine. From another machine it takes over first. It also
    finishes an issue that was worked on under a lease, and merged by hand.
    """
    if ref := _leased_issue(this, target):
        if arguments["close"] or arguments["keep_open"]:
            raise click.UsageError(f"--close and --keep-open are for claims, and {ref} has none.")
        reply = this.call(
            "confirm_merge", ref=ref, commit=commit or _head(), note=arguments["note"]
        )
        this.show(reply, _describe_merge)
        return
    claim_id = _claim_id(this, target)
    if target is None:
        _refuse_if_given_up(this, claim_id)
    commit = commit or _head()
    reply = this.call("update_work", claim_id=claim_id, action="merged", commit=commit, **arguments)
    this.show(reply, _describe_ending)
    if problem := reply["close_refusal"]:
        say(explain_problem(problem), err=True)
        say("  The merge stands.", err=True)
        sys.exit(exit_status(Refused(problem)))


@client_command()
@target_argument
@note_option
@click.option("--request", is_flag=True, help="Ask another holder to stop.")
def stop(this: Invocation, target: str | None, note: str | None, request: bool) -> None:
    """End a claim without a merge."""
    if request:
        claim = _claim_on(this, target) if target else None
        claim_id = claim["claim_id"] if claim else _claim_id(this, target)
        reply = this.call("request_release", claim_id=claim_id, reason=note)
    else:
        claim_id = _claim_id(this, target)
        reply = this.call("update_work", claim_id=claim_id, action="release", note=note)
    this.show(reply, _describe_ending)


@client_command()
@click.option("--project", metavar="KEY", help="Only this project's holds.")
@click.option("--mine", is_flag=True, help="Only this session's holds.")
def status(this: Invocation, project: str | None, mine: bool) -> None:
    """Show who holds what."""
    session = this.holder.session
    here = {record["session_id"] for record in session.checkout.sessions().values()}

    def row(name: str, hold: Any, state: str) -> tuple[str, ...]:
        mark = " (this checkout)" if hold["session_id"] in here else ""
        mark = " (you)" if this.holder.holds(hold) else mark
        return name, holder_name(hold), hold["session_id"] + mark, state

    def for_people(reply: Any) -> str:
        rows = [row(claim["target"], claim, _claim_state(claim)) for claim in reply["claims"]]
        for lease in reply["leases"]:
            rows.append(row(lease["task_id"], lease, f"expires {relative(lease['expires_at'])}"))
        return table(("HOLD", "AGENT", "SESSION", "STATE"), rows) if rows else "Nothing is held."

    whose = {"agent": this.holder.agent, "session_id": session.id} if mine else {}
    holds = this.call("list_holds", project=project, **whose)
    this.show(holds, for_people)


def _claim_state(claim: Any) -> str:
    parts = [claim["state"].replace("_", " "), claim["stage"], claim["reserve"] and "reserved"]
    return ", ".join(filter(None, [*parts, f"active {relative(claim['last_activity_at'])}"]))


def _describe_ending(reply: Any) -> str:
    claim = reply["claim"]
    if claim["state"] == "cancelling":
        return f"Asked {holder_name(claim)} to stop work on {claim['target']} within a minute."
    ending = (claim["end_reason"] or claim["state"]).replace("_", " ")
    verb = "had already ended" if reply.get("already_done") else "has ended"
    return f"The claim on {claim['target']} {verb}: {ending}."


def _describe_merge(issue: Any) -> str:
    if issue["status"] == "done":
        return f"{issue['ref']} is done: merged as {issue['merged_commit']}."
    return f"{issue['ref']} is {issue['status'].replace('_', ' ')}. {issue['next']}"


def _leased_issue(this: Invocation, target: str | None) -> str | None:
    """The issue meant, if it has no claim in force and its latest holder had a lease."""
    ref = target.rpartition(":")[2] if target else _latest_lease(this)
    if not ref or "-" not in ref:
        return None
    issue = this.client.call("get_issue", ref=ref)
    if issue["claim"] and issue["claim"]["state"] not in CLAIM_OVER:
        return None
    try:
        task = this.client.get_task(f"bug:{ref}")
    except Refused as refusal:
        if refusal.status != 404:
            raise
        return None
    if task["holder"] and (target or this.holder.holds(task["holder"])):
        return ref
    was_leased = task["attempts"] and task["attempts"][-1]["kind"] == "lease"
    # Work that this session gave back is never guessed.
    return ref if was_leased and (target or issue["status"] in ("in_review", "done")) else None


def _latest_lease(this: Invocation) -> str | None:
    """Of this checkout's leases on issues, unless a claim here is in force or more recent."""
    session = this.holder.session
    shared = session.checkout.sessions().values() if session.kind == "shell" else ()
    records = [session.read(), *(each for each in shared if each["identity"] == session.identity)]
    claims = [hold for record in records for hold in record["claims"].values()]
    started = [(hold["started_at"], "") for hold in claims] + [
        (hold["started_at"], task_id.partition(":")[2])
        for record in records
        for task_id, hold in record["leases"].items()
        if task_id.startswith(("bug:", "merge:"))
    ]
    is_claiming = any(is_in_force(hold) for hold in claims)
    return None if is_claiming or not started else max(started)[1]


def _claim_id(this: Invocation, target: str | None) -> Any:
    """The claim meant. A session's own comes first, so that an old holder is told of its loss."""
    session = this.holder.session
    own = session.read()["claims"]
    if target is None:
        return _latest_claim_id(this)
    if target in own and own[target]["state"] != "ended":
        return own[target]["claim_id"]
    claim = _claim_on(this, target)
    if claim and (target not in own or claim_index.find(session.identity, claim["claim_id"])):
        return claim["claim_id"]
    if target in own:
        return own[target]["claim_id"]
    for entry in claim_index.claims_of(session.identity):
        if entry["target"] == target:
            return entry["claim_id"]
    raise DibsError(f"Nobody has a claim on {target}. `dibs start {target}` makes one.")


def _latest_claim_id(this: Invocation) -> Any:
    """With no target: this session's latest claim, or else this checkout's."""
    session = this.holder.session
    record = session.read()
    sessions = session.checkout.sessions().items()
    same_agent = {path: each for path, each in sessions if each["identity"] == session.identity}
    shared = same_agent if session.kind == "shell" else {}
    if latest := latest_claim({session.path: record}) or latest_claim(shared):
        return latest[1]["claim_id"]

    live = _live_on_this_machine(this)
    if mine := [claim for claim in live if this.holder.holds(claim)]:
        return mine[-1]["claim_id"]
    # Typing the command twice must repeat it, and never end some other checkout's claim.
    if ended := [hold for each in (record, *shared.values()) for hold in each["claims"].values()]:
        return max(ended, key=lambda hold: hold["started_at"])["claim_id"]
    raise _name_the_target("No claim was started in this checkout", live)


def _refuse_if_given_up(this: Invocation, claim_id: Any) -> None:
    """A late merge finishes an open issue, so it is never guessed if another could be meant."""
    claim = this.client.get_claim(claim_id)
    if claim["end_reason"] == "stopped" and (live := _live_on_this_machine(this)):
        raise _name_the_target(f"This checkout's claim on {claim['target']} was stopped", live)


def _live_on_this_machine(this: Invocation) -> list[Any]:
    session = this.holder.session
    started_here = {entry["claim_id"] for entry in claim_index.claims_of(session.identity)}
    return [
        claim
        for claim in this.client.list_holds()["claims"]
        if claim["claim_id"] in started_here or this.holder.holds(claim)
    ]


def _name_the_target(reason: str, live: list[Any]) -> DibsError:
    others = f" Claimed on this machine: {', '.join(c['target'] for c in live)}." if live else ""
    return DibsError(f"{reason}, so name the target.{others}")


def _claim_on(this: Invocation, target: str) -> Any:
    if "-" in target:
        return this.client.call("get_issue", ref=target)["claim"]
    return this.client.call("get_project", project=target)["claim"]


def _head() -> str:
    if head := ask_git("rev-parse", "--verify", "HEAD"):
        return head
    raise click.UsageError("There is no HEAD here to take as the merge: give --commit.")
