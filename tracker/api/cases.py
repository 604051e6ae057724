from typing import Any

from django.utils import timezone
from rest_framework import serializers

from operations.fields import (
    MAX_DESCRIPTION,
    MAX_TITLE,
    Deleted,
    Input,
    OrNull,
    Prose,
    Ref,
    Strings,
    Text,
    Time,
)
from operations.operation import Arguments, operation
from operations.paging import Paged, page, page_of
from tracker import cases
from tracker.api.common import Clearable, InProject, feature_field, priority_field
from tracker.locks import enter_project, lock_case
from tracker.lookups import find, find_project, to_columns
from tracker.models import Case, FailureKind, Result
from workspaces.actors import Actor, allow_everyone, require_work_scope

MAX_SPEC = 2_000


class CaseReply(serializers.Serializer):
    ref = serializers.CharField()
    project = serializers.CharField(source="project.key")
    title = serializers.CharField()
    steps = serializers.CharField()
    priority = priority_field(required=True)
    feature = OrNull()
    status = serializers.ChoiceField(Case.Status.values)
    automation = serializers.ChoiceField(Case.Automation.values)
    spec = OrNull()
    needs_reverify = serializers.BooleanField()
    created_at = Time()
    updated_at = Time()


class ResultReply(serializers.Serializer):
    id = serializers.IntegerField()
    case = serializers.CharField(source="case.ref")
    status = serializers.ChoiceField(Result.Status.values)
    message = serializers.CharField()
    trace = serializers.CharField()
    links = Strings()
    commit = OrNull()
    branch = OrNull()
    flaky = serializers.BooleanField()
    retries = serializers.IntegerField()
    duration_ms = serializers.IntegerField(allow_null=True)
    in_subtest = serializers.BooleanField(help_text="It failed only because a subtest did.")
    failure_kind = Clearable(FailureKind.values, required=True)
    bug = OrNull()
    triage_note = OrNull()
    actor = serializers.CharField()
    received_at = Time()


class CaseRef(Input):
    ref = Ref(help_text="The case's ref, such as WEB-T7.")


class CaseFields(Input):
    title = Text(max_length=MAX_TITLE, required=False)
    steps = Prose(MAX_DESCRIPTION)
    priority = priority_field()
    status = serializers.ChoiceField(
        Case.Status.values, required=False, help_text="accepted unless given."
    )
    automation = serializers.ChoiceField(
        Case.Automation.values, required=False, help_text="manual unless given."
    )
    spec = Text(
        max_length=MAX_SPEC,
        required=False,
        allow_blank=True,
        allow_null=True,
        help_text="Where its executable test is.",
    )
    feature = feature_field()

    def validate_spec(self, spec: str | None) -> str:
        return spec or ""


class NewCase(InProject, CaseFields):
    title = Text(max_length=MAX_TITLE)


class CaseEdit(CaseRef, CaseFields):
    needs_reverify = serializers.BooleanField(required=False, help_text="Flag it for another run.")


class CaseQuery(InProject, Paged):
    status = serializers.ChoiceField(Case.Status.values, required=False)
    automation = serializers.ChoiceField(Case.Automation.values, required=False)


class ResultQuery(CaseRef, Paged):
    pass


@operation(
    "POST /projects/{project}/cases",
    input=NewCase,
    output=CaseReply,
    permission=require_work_scope,
    tool=True,
    status=201,
)
def create_case(actor: Actor, arguments: Arguments) -> Case:
    """Create a test case. An accepted, automated one without a spec enters the inbox."""
    project = find_project(actor, arguments.pop("project"))
    enter_project(project)
    return cases.create(actor, project, to_columns(actor, project, arguments), timezone.now())


@operation(
    "GET /projects/{project}/cases",
    input=CaseQuery,
    output=page_of(CaseReply),
    permission=allow_everyone,
)
def list_cases(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """List a project's test cases, oldest first."""
    filters = {name: arguments[name] for name in arguments.keys() & {"status", "automation"}}
    rows = find_project(actor, arguments["project"]).cases.filter(**filters)
    return page(rows.select_related("feature"), arguments)


@operation(
    "GET /cases/{ref}", input=CaseRef, output=CaseReply, permission=allow_everyone, tool=True
)
def get_case(actor: Actor, arguments: Arguments) -> Case:
    """Read a test case: its steps, its spec, and whether it needs another run."""
    return find(actor, Case, arguments["ref"])


@operation(
    "PATCH /cases/{ref}", input=CaseEdit, output=CaseReply, permission=require_work_scope, tool=True
)
def update_case(actor: Actor, arguments: Arguments) -> Case:
    """Change the given fields of a test case. New steps flag it for another run."""
    case = lock_case(find(actor, Case, arguments.pop("ref")))
    if "needs_reverify" in arguments:
        cause = case.reverify_cause or Case.Reverify.FLAGGED
        arguments["reverify_cause"] = cause if arguments.pop("needs_reverify") else ""
    cases.update(actor, case, to_columns(actor, case.project, arguments), timezone.now())
    return case


@operation("DELETE /cases/{ref}", input=CaseRef, output=Deleted, permission=require_work_scope)
def delete_case(actor: Actor, arguments: Arguments) -> dict[str, str]:
    """Delete a test case with its results. One that others have worked on needs a manager."""
    case = lock_case(find(actor, Case, arguments["ref"]))
    cases.delete(actor, case, timezone.now())
    return {"deleted": case.ref}


@operation(
    "GET /cases/{ref}/results",
    input=ResultQuery,
    output=page_of(ResultReply),
    permission=allow_everyone,
)
def list_results(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """List a case's results, newest first."""
    rows = find(actor, Case, arguments["ref"]).results.select_related("bug")
    return page(rows, arguments, newest_first=True)
