import re
from datetime import datetime
from types import SimpleNamespace
from typing import Any

from django.db.models import F, Q, QuerySet
from django.utils import timezone
from rest_framework import serializers

from inbox import groups
from inbox.locking import locked
from inbox.lookups import find_task
from inbox.models import Source, Task
from inbox.ranking import PRIORITY_POINTS
from inbox.sources import SOURCES
from leases import completing_cases, endings
from leases.api.leases import generation_field
from leases.completing_cases import Quote
from leases.models import Lease
from leases.transitions import Handoff
from operations.bodies import MAX_JSON_BYTES
from operations.fields import Items, Link, MachineText, Name, OrNull, Ref, Strings, Text, WithExtras
from operations.operation import Arguments, operation, typed
from operations.refusal import Refusal, invalid
from tracker import cases, results
from tracker.api.cases import MAX_SPEC, CaseRef, CaseReply, ResultReply
from tracker.api.common import branch_field, commit_field
from tracker.locks import enter_project, lock_case, lock_cases, lock_issue
from tracker.lookups import find
from tracker.models import Assignment, Case, FailureKind, Issue, Project, Result
from tracker.models.cases import UNTRIAGED, VERDICTS
from workspaces.actors import Actor, require_work_scope

GROUP_REF = re.compile(r"[A-Z0-9]+-G\d+")


class FinishingInput(CaseRef):
    session_id = Name(
        required=False, help_text="With generation: your lease, which this completes."
    )
    generation = generation_field(required=False)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "generation" in attrs and "session_id" not in attrs:
            raise serializers.ValidationError({"session_id": "A generation needs its session."})
        return attrs


class NewResult(FinishingInput):
    status = serializers.ChoiceField(Result.Status.values)
    message = MachineText(MAX_JSON_BYTES)
    trace = MachineText(MAX_JSON_BYTES, help_text="Past 64 KB, its head and tail are kept.")
    links = Items(Link(), help_text="Evidence.")
    commit = commit_field(required=False, allow_blank=True)
    branch = branch_field()
    flaky = serializers.BooleanField(required=False, help_text="It passed on a retry.")


class NewSpec(FinishingInput):
    spec = Text(max_length=MAX_SPEC, help_text="Where the executable test is.")


class Verdict(FinishingInput):
    ref = Ref(help_text="A case (WEB-T7) or a group of failures (WEB-G3).")
    failure_kind = serializers.ChoiceField([kind for kind, _ in VERDICTS], required=False)
    bug = Ref(required=False, help_text="The issue that explains the failure.")
    note = MachineText()
    cases = Items(Ref(), 1_000, help_text="Of a group: settle only these cases.")
    file_bug = serializers.BooleanField(
        required=False, help_text="File a bug whatever the failure_kind."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if not attrs.keys() & {"failure_kind", "bug"}:
            raise serializers.ValidationError({"failure_kind": "Give a failure_kind or a bug."})
        if attrs.get("file_bug") and "bug" in attrs:
            raise serializers.ValidationError({"bug": "Name a known bug or file one, not both."})
        if "cases" in attrs and not attrs["cases"]:
            raise serializers.ValidationError({"cases": "Name a case, or leave this out for all."})
        return super().validate(attrs)


class RecordedResultReply(ResultReply):
    already_done = serializers.BooleanField()


class SpecReply(CaseReply):
    already_done = serializers.BooleanField()


class TriageReply(SpecReply):
    """The case; or for a group, its ref, project and title."""

    triaged = serializers.IntegerField(help_text="The failures that this call settled.")
    cases = Strings(help_text="The cases that it was about.")
    bug = OrNull(help_text="The issue that it named or filed.")
    next = serializers.CharField(required=False, help_text="Set if that issue is finished.")

    def get_fields(self) -> dict[str, serializers.Field]:
        fields = super().get_fields()
        for name in CaseReply().fields.keys() - {"ref", "project", "title"}:
            fields[name].required = False
        return fields


@operation(
    "POST /cases/{ref}/results",
    input=NewResult,
    output=RecordedResultReply,
    permission=require_work_scope,
    tool=True,
    status=201,
)
def record_test_result(actor: Actor, arguments: Arguments) -> WithExtras:
    """Record a run of a test case.

    With your lease it finishes the assignment that you hold. Without, it
    finishes run assignments that nobody holds: yours, and the pool's if the test passed or failed
    on the default branch. Only such a run clears needs_reverify. A pass there at a later commit
    marks earlier failures as fixed.
    """
    with completing_cases.looking_up(actor, arguments["ref"], _quote(arguments)):
        case = lock_case(find(actor, Case, arguments["ref"]))
    now = timezone.now()
    runs = Task.objects.filter(case=case, source=Source.ASSIGNMENT, work_key=F("task_id"))
    finish = _finish(actor, arguments, runs, now)
    if finish and finish.already_done:
        first = case.results.filter(
            pk__in=case.assignments.filter(ref=finish.task.ref).values("result")
        ).first()
        if first is None:
            raise Refusal("not_found", "This lease's result is no longer stored.")
        return WithExtras(first, already_done=True)
    columns = arguments.keys() & {
        "status",
        "message",
        "trace",
        "links",
        "commit",
        "branch",
        "flaky",
    }
    result = Result(case=case, **{name: arguments[name] for name in columns})
    assignments = cases.open_assignments(case, Assignment.Purpose.RUN)
    if finish:
        assignments = assignments.filter(ref=finish.task.ref)
    else:
        held = runs.filter(held_until__gt=now).values("assignment")
        assignments = assignments.filter(_open_to(actor)).exclude(pk__in=held)
    results.store(actor, case.project, [result], now)
    if not (finish or results.verifies(result, case.project)):
        assignments = assignments.exclude(assignee_agent=None, assignee_member=None)
    cases.finish_assignments(actor, case, assignments, now, result)
    return WithExtras(result, already_done=False)


@operation(
    "POST /cases/{ref}/spec",
    input=NewSpec,
    output=SpecReply,
    permission=require_work_scope,
    tool=True,
    idempotent=True,
)
def attach_spec(actor: Actor, arguments: Arguments) -> WithExtras:
    """Say where a case's executable test is. This finishes the task that asks for it."""
    with completing_cases.looking_up(actor, arguments["ref"], _quote(arguments)):
        case = lock_case(find(actor, Case, arguments["ref"]))
    now = timezone.now()
    tasks = Task.objects.filter(case=case, work_key=SOURCES[Source.SPEC_GAP].task_id(case.ref))
    finish = _finish(actor, arguments, tasks, now)
    if finish and finish.already_done:
        return WithExtras(case, already_done=True)
    completing_cases.check_not_held(actor, tasks, now)
    cases.update(actor, case, {"spec": arguments["spec"]}, now)
    assignments = cases.open_assignments(case, Assignment.Purpose.WRITE_SPEC)
    cases.finish_assignments(actor, case, assignments, now)
    return WithExtras(case, already_done=False)


@operation(
    "POST /cases/{ref}/triage",
    input=Verdict,
    output=TriageReply,
    permission=require_work_scope,
    tool=True,
)
def triage_failure(actor: Actor, arguments: Arguments) -> WithExtras:
    """Say why a case, or a group of cases, failed: give a failure_kind, or the bug behind it.

    product_bug with no bug files one for Any agent, with your note. Under a lease it
    settles the failures that the task had when you took it; later ones bring the task back.
    """
    ref = arguments["ref"]
    with completing_cases.looking_up(actor, arguments["ref"], _quote(arguments)):
        bug = lock_issue(find(actor, Issue, arguments["bug"])) if "bug" in arguments else None
        group = _lock_group(actor, ref) if GROUP_REF.fullmatch(ref) else None
        subject: Any = group or lock_case(find(actor, Case, ref))
    if group:
        subject = SimpleNamespace(ref=ref, project=group.project, title=group.title)
        about = list(Case.objects.filter(pk__in=group.members.values("case")).order_by("pk"))
        tasks = Task.objects.filter(pk=group.pk)
    else:
        about = [subject]
        tasks = Task.objects.filter(case=subject, source=Source.FAILURE_TRIAGE)
    now = timezone.now()
    finish = _finish(actor, arguments, tasks, now)
    if finish and finish.already_done:
        judged = Result.objects.filter(pk=finish.lease.last_failure_id or 0)
        bug = bug or Issue.objects.filter(pk__in=judged.values("bug")).first()
        return WithExtras(subject, already_done=True, triaged=0, cases=[], bug=bug)
    completing_cases.check_not_held(actor, tasks, now)
    completing_cases.check_not_held(actor, Task.objects.filter(pk__in=tasks.values("group")), now)
    about = _chosen(subject.project, about, arguments)
    of_cases = Result.objects.filter(case__in=about)
    failures = of_cases.filter(UNTRIAGED, group.its_error if group else Q())
    if finish:
        failures = failures.filter(_seen_by(finish.lease, subject.project.default_branches))
    kind, note = arguments.get("failure_kind", ""), arguments.get("note", "")
    files_bug = not bug and (kind == FailureKind.PRODUCT_BUG or arguments.get("file_bug"))
    columns = _bug_for(subject, group, about, failures) if files_bug else {}
    count = results.triage(actor, failures, kind, bug, note, now)
    # Even with nothing settled: a pass may have left the task empty, and only its lease kept it.
    for task in tasks.all() if group or not count else ():
        endings.regroup(actor, task, now)
    if count and files_bug:
        columns |= {"description": note, "discovered_from": ref}
        settled = of_cases.filter(failure_kind=kind, bug=None, triaged_at=now)
        session_id = arguments.get("session_id", "")
        bug = results.file_bug(actor, subject.project, settled, columns, now, session_id)
    reply = {"triaged": count, "cases": [case.ref for case in about], "bug": bug}
    if count and bug and bug.is_closed:
        reply["next"] = f"{bug.ref} is {bug.status}, so nobody will fix this unless it is reopened."
    return WithExtras(subject, already_done=not (count or finish), **reply)


def _bug_for(
    subject: Any, group: Task | None, chosen: list[Case], failures: QuerySet[Result]
) -> dict[str, Any]:
    """Its title and priority, which owe nothing to a group's cases that were left out."""
    if group is None or len(chosen) == group.count:
        return {"title": subject.title, "priority": (group or subject).priority}
    newest = failures.select_related("case").order_by("pk").last()
    if newest is None:
        return {}
    title = groups.title(group, len(chosen), newest) if len(chosen) > 1 else newest.case.title
    priority = max((case.priority for case in chosen), key=PRIORITY_POINTS.__getitem__)
    return {"title": title, "priority": priority}


def _quote(arguments: Arguments) -> Quote | None:
    return typed(Quote, arguments) if "generation" in arguments else None


def _finish(
    actor: Actor, arguments: Arguments, tasks: QuerySet[Task], now: datetime
) -> completing_cases.Finish | None:
    if quote := _quote(arguments):
        handoff = typed(Handoff, arguments)
        return completing_cases.complete_quoted_lease(
            actor, arguments["ref"], tasks, quote, handoff, now
        )
    return None


def _open_to(actor: Actor) -> Q:
    pooled_or_unassigned = Q(assignee_agent=None, assignee_member=None)
    if actor.agent:
        return pooled_or_unassigned | Q(assignee_agent=actor.agent)
    return pooled_or_unassigned | Q(assignee_member__pk=actor.member.pk if actor.member else 0)


def _lock_group(actor: Actor, ref: str) -> Task:
    seen = find_task(actor, SOURCES[Source.FAILURE_TRIAGE].task_id(ref))
    enter_project(seen.project)
    lock_cases(list(seen.members.values_list("case", flat=True)))
    return locked(Task.objects.filter(pk=seen.pk)).get()


def _chosen(project: Project, about: list[Case], arguments: Arguments) -> list[Case]:
    if "cases" not in arguments:
        return about
    by_ref = {case.ref: case for case in about}
    if strangers := [ref for ref in arguments["cases"] if ref not in by_ref]:
        # A pass may have taken a member out since the caller looked.
        fixed = project.cases.filter(ref__in=strangers, results__failure_kind=FailureKind.FIXED)
        if strangers := sorted(set(strangers) - set(fixed.values_list("ref", flat=True))):
            raise invalid("cases", f"Not part of {arguments['ref']}: {', '.join(strangers[:10])}.")
    return [by_ref[ref] for ref in arguments["cases"] if ref in by_ref]


def _seen_by(lease: Lease, branches: list[str]) -> Q:
    return Q(pk__lte=lease.last_failure_id, branch__in=branches)
