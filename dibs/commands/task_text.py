"""A task, and what earlier holders left, as text for people."""

from textwrap import indent
from typing import Any

from dibs.commands.output import holder_name, relative, table

FACTS = {
    "priority": "Priority",
    "labels": "Labels",
    "feature": "Feature",
    "due_at": "Due",
    "cause": "Out of the inbox",
    "available_at": "Back at",
    "on_hold": "On hold",
    "waits_for": "Waits for",
    "discovered_from": "Discovered from",
    "case": "Case",
    "cases": "Cases",
    "spec": "Spec",
    "repro_command": "Reproduce",
    "repro_links": "Links",
    "source_url": "Source",
    "branch": "Branch",
    "commit": "Commit",
    "diff_url": "Diff",
}
HANDOFF = {
    "branch": "Branch",
    "commit": "Commit",
    "links": "Links",
    "note": "Note",
    "reason": "Reason",
    "question": "Question",
    "answer": "Answer",
}
FINISHING_COMMANDS = {
    "review_issue": "dibs review {ref} --approve | --request-changes --note TEXT",
    "confirm_merge": "dibs merged {ref} --commit SHA",
    "record_test_result": "dibs call record_test_result ref={ref} status=passed|failed",
    "attach_spec": "dibs call attach_spec ref={ref} spec=PATH",
    "triage_failure": "dibs call triage_failure ref={ref} failure_kind=KIND|bug=REF",
}
TRACE_LINES = 20


def reasons(task: Any) -> list[str]:
    return [f"+{part['points']} {part['reason']}" for part in task["explain"]]


def describe_task(task: Any) -> str:
    finish = FINISHING_COMMANDS.get(task["finished_by"], "dibs complete {task_id}")
    head = [task["title"], f"Score: {task['score']} ({'; '.join(reasons(task))})"]
    head += _labelled(task, FACTS)
    if holder := task["holder"]:
        head.append(f"Held by: {holder_name(holder)}, session {holder['session_id']}")
    if not task["cause"]:
        ref = task.get("case", task["ref"])
        head.append("Finish with: " + finish.format(task_id=task["task_id"], ref=ref))
    texts = [task.get(name, "").strip() for name in ("description", "repro_steps", "steps")]
    texts += [_describe_ancestor(ancestor) for ancestor in task.get("ancestors", ())]
    texts.append("\n".join(f"Child: {_relative(child)}" for child in task.get("children", ())))
    texts += _describe_work(task)
    failures = map(_describe_failure, task["failures"][:1])
    attempts = map(describe_attempt, task["attempts"])
    comments = _describe_comments(task, task.get("case", task["ref"]))
    parts = ["\n".join(head), *texts, *comments, *failures, *attempts]
    return "\n\n".join(filter(None, parts))


def _describe_work(task: Any) -> list[str]:
    """What was handed in for review."""
    parts = [
        f"{label}:\n{indent(task[name], '  ')}"
        for name, label in (("summary", "Its author's summary"), ("diffstat", "Changes"))
        if task.get(name)
    ]
    if check := task.get("check"):
        parts.append(f"Check {'passed' if check['passed'] else 'failed'}: {check['command']}")
    if task.get("merge_default_branch"):
        parts.append("It failed to land. Merge the default branch into its branch first.")
    return parts


def describe_briefing(start: Any) -> list[str]:
    """The paragraphs of what `start_work` says of its target."""
    caution = start.get("caution", "").partition(". ")[0]  # The rest is advice for a model.
    in_the_way = "\n".join([caution and f"{caution}.", *_labelled(start, FACTS)])
    rows = [
        (each["ref"], each["status"].replace("_", " "), _what_delays(each), each["title"])
        for each in start["issues"]
    ]
    unfinished = [table(("UNFINISHED", "STATUS", "NOTE", "TITLE"), rows)] if rows else []
    if more := start["issue_count"] - len(rows):
        unfinished.append(f"… and {more:,} more.")
    parts = [in_the_way, start["title"], start["brief"], "\n".join(unfinished)]
    parts += _describe_comments(start, start["claim"]["target"])
    return [part.strip() for part in parts if part.strip()]


def _what_delays(issue: Any) -> str:
    if "held_by" in issue:
        return f"held by {issue['held_by']}"
    if "blocked_by" in issue:
        return f"after {', '.join(issue['blocked_by'][:3])}"
    return "on hold" if "on_hold" in issue else ""


def describe_attempt(attempt: Any) -> str:
    ending = attempt["state"].replace("_", " ") + (" as failed" if attempt["failed"] else "")
    heading = f"Earlier: {holder_name(attempt)}, {ending} {relative(attempt['ended_at'])}"
    lines = _labelled(attempt, HANDOFF)
    if diffstat := attempt.get("diffstat"):
        lines.append(f"Changes:\n{indent(diffstat, ' ')}")
    if check := attempt.get("check"):
        lines.append(f"Check {'passed' if check['passed'] else 'failed'}: {check['command']}")
    return "\n".join([heading, *(indent(line, "  ") for line in lines)])


def describe_comment(said: Any) -> str:
    """Or a message. Every line is quoted, so that none can pass for the task's own text."""
    what = "Question" if said.get("question") else said.get("kind", "comment").capitalize()
    what += f" {said['id']}, unanswered," if said.get("awaits_answer") else ""
    what += f" on {said['target']}" if "held" in said else ""
    heading = f"{what} by {said['author']}, {relative(said['created_at'])}:"
    return "\n".join([heading, *(f"  > {line}" for line in said["text"].splitlines())])


def _describe_comments(task: Any, target: str) -> list[str]:
    comments = task.get("comments", [])
    parts = [describe_comment(comment) for comment in comments]
    if earlier := task.get("comment_count", 0) - len(comments):
        parts.insert(0, f"Earlier comments: {earlier:,}, which `dibs comment {target}` shows.")
    return parts


def _describe_ancestor(ancestor: Any) -> str:
    return f"Part of {_relative(ancestor)}\n{indent(ancestor['description'] or '', '  ')}".strip()


def _relative(issue: Any) -> str:
    return f"{issue['ref']} ({issue['status'].replace('_', ' ')}) {issue['title'] or ''}".strip()


def _describe_failure(failure: Any) -> str:
    lines = [*failure["message"].splitlines(), *failure["trace"].splitlines()]
    if len(lines) > TRACE_LINES:
        lines[TRACE_LINES:] = [f"… and {len(lines) - TRACE_LINES} more lines, which --json shows"]
    heading = f"Latest failure, {relative(failure['received_at'])}:"
    return "\n".join([heading, *(f"  {line}" for line in lines)])


def _labelled(record: Any, labels: dict[str, str]) -> list[str]:
    values = ((label, record.get(name)) for name, label in labels.items())
    return [
        f"{label}: {', '.join(value) if isinstance(value, list) else value}"
        for label, value in values
        if value
    ]
