"""`dibs review`: a verdict, under a review lease or as someone who manages the project."""

from typing import Any

import click

from dibs.commands.base import Invocation, client_command


@client_command()
@click.argument("ref", metavar="ISSUE")
@click.option("--approve", is_flag=True, help="Queue its commit for `dibs land`.")
@click.option("--request-changes", is_flag=True, help="Send it back to the pool, with --note.")
@click.option("--accept", is_flag=True, help="Mark it done without merging. For managers.")
@click.option("--note", metavar="TEXT", help="What must change, or a remark on an approval.")
@click.option("--commit", metavar="SHA", help="Refuse unless the issue is still at this commit.")
@click.option("--generation", type=int, help="The lease's generation, if not this session's.")
def review(
    this: Invocation, ref: str, approve: bool, request_changes: bool, accept: bool, **more: Any
) -> None:
    """Give a verdict on an issue in review. `dibs next --source review` takes one to judge."""
    if approve + request_changes + accept != 1:
        raise click.UsageError("Give one of --approve, --request-changes and --accept.")
    ref = ref.rpartition(":")[2]
    if accept:
        if more["note"]:
            raise click.UsageError("--note does not go with --accept. Use `dibs comment`.")
        reply = this.call("accept_issue", ref=ref, commit=more["commit"])
    else:
        verdict = "approve" if approve else "request_changes"
        reply = this.call("review_issue", ref=ref, verdict=verdict, **more)
    this.show(reply, _describe)


def _describe(issue: Any) -> str:
    if issue["status"] != "in_review" or not issue["approved"]:
        return f"{issue['ref']} is {issue['status'].replace('_', ' ')}."
    if commit := issue["approved_commit"]:
        return f"{issue['ref']} is approved, and waits for `dibs land` to merge {commit[:12]}."
    return f"{issue['ref']} is approved, but its branch has no recorded commit. A person is asked."
