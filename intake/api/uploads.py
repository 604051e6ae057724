import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from rest_framework import serializers

from intake import reports
from intake.imports import files
from intake.imports.identity import MATCH_BY
from intake.imports.options import Options
from intake.models import Progress
from intake.progress import Meter
from intake.readers import TooLarge, UnreadableFile
from intake.readers.dates import DATE_ORDERS
from intake.readers.decoding import is_known_encoding
from operations.fields import Link, Name, OrNull, Strings, Time
from operations.operation import Arguments, operation
from operations.paging import Paged, page, page_of
from operations.refusal import Refusal
from tracker.api.common import InProject, branch_field, commit_field
from tracker.lookups import find_project
from tracker.models import Project
from workspaces.actors import Actor, allow_everyone, require_work_scope


class Upload(InProject):
    dry_run = serializers.BooleanField(
        default=False, help_text="Check the file and say what would happen, but store nothing."
    )
    progress = Name(
        max_length=100,
        required=False,
        help_text="A name of your choosing, to follow this upload with `get_progress`.",
    )
    encoding = Name(
        max_length=40,
        required=False,
        help_text="Such as windows-1252, for a file that is not UTF-8 and has no byte-order mark.",
    )

    def validate_encoding(self, name: str) -> str:
        if not is_known_encoding(name):
            raise serializers.ValidationError(
                "Not a known encoding. Use a name such as utf-8, windows-1252 or shift_jis."
            )
        return name


class NewReport(Upload):
    commit = commit_field(required=False, allow_blank=True)
    branch = branch_field()
    default_branch = branch_field("The repository's. A project that has none takes it.")
    run = Name(required=False, allow_blank=True, help_text="Names the CI run and its attempt.")
    committed_at = Time(required=False, help_text="The commit's date, which puts it in order.")
    ancestors = Name(
        max_length=2_000,
        required=False,
        allow_blank=True,
        help_text="The SHAs of the commits before it, newest first, with commas between.",
    )
    repeats_are_retries = serializers.BooleanField(
        default=False, help_text="A test that is listed again after failing was retried."
    )

    def validate_ancestors(self, given: str) -> list[str]:
        shas = given.replace(",", " ").split()
        if not all(re.fullmatch(r"[0-9a-fA-F]{4,64}", sha) for sha in shas):
            raise serializers.ValidationError("Give commits' SHAs, with commas between.")
        return shas


class NewImport(Upload):
    date_order = serializers.ChoiceField(
        DATE_ORDERS, required=False, help_text="How to read a date such as 03/04/26."
    )
    sheet = Name(
        max_length=100, required=False, help_text="Which sheet of a workbook, if several could be."
    )
    match_by = serializers.ChoiceField(
        MATCH_BY,
        required=False,
        help_text="What to believe where ids and titles disagree with an earlier import. "
        "source: that this is a list of its own, however like another.",
    )
    source = Name(  # type: ignore[assignment]
        max_length=100,
        required=False,
        allow_blank=True,
        help_text="Names this list, to keep it apart from another that has the same ids.",
    )


class NewIssueImport(NewImport):
    pool = serializers.BooleanField(
        default=False, help_text="Put open issues that nobody is assigned to in the pool."
    )
    include_confidential = serializers.BooleanField(
        default=False, help_text="Also take issues that the source restricts. All can read them."
    )
    link_prefix = Link(
        required=False,
        help_text="Where the file has no links, each is this and then the issue's id: "
        "https://acme.atlassian.net/browse/.",
    )


class ReportQuery(InProject, Paged):
    pass


class ProgressQuery(InProject):
    progress = Name(max_length=100, help_text="The name that the upload was given.")


class Counts(serializers.Serializer):
    format = serializers.CharField(help_text="junit or ctrf.")
    tests = serializers.IntegerField(help_text="Every entry in the file, repeats included.")
    passed = serializers.IntegerField()
    failed = serializers.IntegerField()
    skipped = serializers.IntegerField()
    flaky = serializers.IntegerField()
    unshown = serializers.IntegerField(help_text="Failures that it declares and no entry shows.")


class ReportReply(Counts):
    commit = OrNull()
    branch = OrNull()
    run = OrNull()
    actor = serializers.CharField()
    received_at = Time()
    finished_at = Time(allow_null=True, help_text="Null until all of it is stored.")


class FailurePreview(serializers.Serializer):
    title = serializers.CharField()
    message = serializers.CharField()


class UploadReply(Counts):
    duplicate = serializers.BooleanField(help_text="It was stored before, and not again.")
    dry_run = serializers.BooleanField()
    failures = FailurePreview(many=True, help_text="The first 20, unless it is a duplicate.")
    fixed = serializers.IntegerField(help_text="The cases whose earlier failures this settled.")
    learnt_default_branch = OrNull(help_text="The default branch that this gave the project.")
    warnings = Strings()


class RecordPreview(serializers.Serializer):
    line = serializers.IntegerField()
    action = serializers.CharField(help_text="created or updated.")
    ref = OrNull(help_text="Null for what a dry run would create.")
    title = serializers.CharField()
    status = OrNull()
    priority = OrNull()
    changed = Strings(help_text="The fields that an update changes.")


class ImportReasonReply(serializers.Serializer):
    reason = serializers.CharField()
    count = serializers.IntegerField()
    examples = Strings(help_text="The first 20, by their ids in the file or by their lines.")


class ImportReply(serializers.Serializer):
    format = serializers.CharField(
        help_text="github, jira, linear, gitlab, beads, dibs, or else csv, xlsx or json."
    )
    records = serializers.IntegerField(help_text="The sum of the next four.")
    created = serializers.IntegerField()
    updated = serializers.IntegerField()
    unchanged = serializers.IntegerField()
    skipped = serializers.IntegerField()
    left_out = ImportReasonReply(many=True, help_text="Why records were skipped.")
    held_back = ImportReasonReply(
        many=True, help_text="Open issues that agents are not offered yet."
    )
    warnings = Strings()
    dry_run = serializers.BooleanField()
    preview = RecordPreview(many=True, help_text="The first 20 that are created or updated.")


class ProgressReply(serializers.Serializer):
    stage = serializers.ChoiceField(Progress.Stage.values)
    done = serializers.IntegerField(help_text="Records checked, and then records stored.")
    total = serializers.IntegerField(allow_null=True, help_text="Null until the file is checked.")
    updated_at = Time()


@contextmanager
def _receiving(actor: Actor, arguments: Arguments) -> Iterator[tuple[Project, IO[bytes], Meter]]:
    """Takes out of the arguments what every upload has, and refuses a file that is unreadable."""
    project = find_project(actor, arguments.pop("project"))
    try:
        with Meter(project, arguments.pop("progress", None)) as meter:
            yield project, arguments.pop("file"), meter
    except UnreadableFile as fault:
        advice = f"Nothing was stored. {fault.remedy}"
        code = "too_large" if isinstance(fault, TooLarge) else "unreadable_file"
        raise Refusal(code, str(fault), line=fault.line, column=fault.column, next=advice) from None


@operation(
    "POST /projects/{project}/reports",
    input=NewReport,
    output=UploadReply,
    permission=require_work_scope,
    upload=True,
)
def upload_report(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Store the results in a JUnit XML or CTRF JSON report, sent as the body.

    A test seen for the first time becomes an accepted, automated case. The same file with the
    same commit, branch and run is stored once. A warning says when failures made no task.
    """
    with _receiving(actor, arguments) as (project, file, meter):
        receipt = reports.upload(actor, project, file, meter, **arguments)
    return vars(receipt.report) | vars(receipt)


@operation(
    "GET /projects/{project}/reports",
    input=ReportQuery,
    output=page_of(ReportReply),
    permission=allow_everyone,
)
def list_reports(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """List the reports uploaded to a project, newest first."""
    project = find_project(actor, arguments["project"])
    return page(project.reports.all(), arguments, newest_first=True)


@operation(
    "POST /projects/{project}/imports",
    input=NewIssueImport,
    output=ImportReply,
    permission=require_work_scope,
    upload=True,
)
def import_issues(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Import the issues in an export or a sheet (CSV or .xlsx), sent as the body.

    Exports of GitHub, Jira, Linear, GitLab, Beads and Dibs are known. A second import applies what
    changed at the source, and undoes nothing done in Dibs.
    """
    with _receiving(actor, arguments) as (project, file, meter):
        return files.import_issues(actor, project, file, meter, Options(**arguments))


@operation(
    "POST /projects/{project}/case-imports",
    input=NewImport,
    output=ImportReply,
    permission=require_work_scope,
    upload=True,
)
def import_cases(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Import the test cases in a CSV or .xlsx file with a title column, sent as the body."""
    with _receiving(actor, arguments) as (project, file, meter):
        return files.import_cases(actor, project, file, meter, Options(**arguments))


@operation(
    "GET /projects/{project}/progress/{progress}",
    input=ProgressQuery,
    output=ProgressReply,
    permission=allow_everyone,
)
def get_progress(actor: Actor, arguments: Arguments) -> Progress:
    """Follow an upload or import that was given a `progress` name."""
    project = find_project(actor, arguments["project"])
    if found := Progress.objects.filter(project=project, name=arguments["progress"]).first():
        return found
    raise Refusal(
        "not_found", "No upload has this name. One that is still being sent has none yet."
    )
