from typing import Any

from django.utils import timezone
from rest_framework import serializers

from operations.fields import Input, OrNull, Ref, Time
from operations.operation import Arguments, operation
from operations.paging import Paged, page, page_of
from tracker import cases
from tracker.api.cases import CaseRef
from tracker.api.common import assignee_field
from tracker.locks import lock_case
from tracker.lookups import find, to_columns
from tracker.models import Assignment, Case
from tracker.models.common import WITH_ASSIGNEE
from workspaces.actors import Actor, allow_everyone, require_work_scope


class AssignmentReply(serializers.Serializer):
    ref = serializers.CharField()
    case = serializers.CharField(source="case.ref")
    purpose = serializers.ChoiceField(Assignment.Purpose.values)
    status = serializers.ChoiceField(Assignment.Status.values)
    assignee = OrNull()
    due_at = Time(allow_null=True)
    created_at = Time()


class NewAssignment(CaseRef):
    assignee = assignee_field(allow_null=True)
    purpose = serializers.ChoiceField(Assignment.Purpose.values, default="run")
    due_at = Time(required=False, allow_null=True)


class AssignmentEdit(Input):
    ref = Ref(help_text="The assignment's ref, such as WEB-A3.")
    assignee = assignee_field(required=False, allow_null=True)
    due_at = Time(required=False, allow_null=True)
    status = serializers.ChoiceField(Assignment.Status.values, required=False)


class AssignmentQuery(CaseRef, Paged):
    pass


@operation(
    "POST /cases/{ref}/assignments",
    input=NewAssignment,
    output=AssignmentReply,
    permission=require_work_scope,
    tool=True,
    status=201,
)
def assign_case(actor: Actor, arguments: Arguments) -> Assignment:
    """Ask for a case to be run, or for its spec to be written.

    With assignee `any_agent` it enters the inbox. Asking again for what is already open returns
    that assignment.
    """
    case = lock_case(find(actor, Case, arguments.pop("ref")))
    return cases.assign(actor, case, to_columns(actor, case.project, arguments), timezone.now())


@operation(
    "GET /cases/{ref}/assignments",
    input=AssignmentQuery,
    output=page_of(AssignmentReply),
    permission=allow_everyone,
)
def list_assignments(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """List a case's assignments, newest first."""
    rows = find(actor, Case, arguments["ref"]).assignments.select_related(*WITH_ASSIGNEE)
    return page(rows, arguments, newest_first=True)


@operation(
    "PATCH /assignments/{ref}",
    input=AssignmentEdit,
    output=AssignmentReply,
    permission=require_work_scope,
)
def update_assignment(actor: Actor, arguments: Arguments) -> Assignment:
    """Reassign, close or reopen an assignment. Taking it out of the pool ends its lease."""
    ref = arguments.pop("ref")
    case = lock_case(find(actor, Assignment, ref).case)
    assignment = case.assignments.get(ref=ref)
    columns = to_columns(actor, case.project, arguments)
    cases.update_assignment(actor, assignment, columns, timezone.now())
    return assignment
