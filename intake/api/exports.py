from django.http import StreamingHttpResponse
from rest_framework import serializers

from intake.exports import columns
from intake.exports.formats import CONTENT_TYPES, download
from operations.fields import Input
from operations.operation import Arguments, operation
from tracker.api.common import InProject
from tracker.lookups import find_project
from workspaces.actors import Actor, allow_everyone, require_admin
from workspaces.api.workspace import LogFilter, filtered_log


class Export(Input):
    format = serializers.ChoiceField(list(CONTENT_TYPES), default="csv")


class ProjectExport(InProject, Export):
    pass


class LogExport(LogFilter, Export):
    pass


@operation(
    "GET /projects/{project}/issues/export",
    input=ProjectExport,
    output=None,
    permission=allow_everyone,
)
def export_issues(actor: Actor, arguments: Arguments) -> StreamingHttpResponse:
    """Download a project's issues as CSV or JSON, in a form that `import_issues` reads."""
    project = find_project(actor, arguments["project"])
    rows = columns.issues_of(actor, project)
    shown = columns.ISSUES | columns.unused_features(project)
    return download(rows, shown, f"{project.key}-issues", arguments["format"])


@operation(
    "GET /projects/{project}/cases/export",
    input=ProjectExport,
    output=None,
    permission=allow_everyone,
)
def export_cases(actor: Actor, arguments: Arguments) -> StreamingHttpResponse:
    """Download a project's test cases as CSV or JSON, in a form that `import_cases` reads."""
    project = find_project(actor, arguments["project"])
    rows, shown = columns.cases_of(project), columns.CASES | columns.unused_features(project)
    return download(rows, shown, f"{project.key}-cases", arguments["format"])


@operation("GET /log/export", input=LogExport, output=None, permission=require_admin)
def export_log(actor: Actor, arguments: Arguments) -> StreamingHttpResponse:
    """Download the workspace's Logs as CSV or JSON, oldest first."""
    return download(filtered_log(actor, arguments), columns.LOG, "logs", arguments["format"])
