"""Files into a project, with a preview and progress; and its issues and cases out again."""

from typing import Any

from django import forms
from django.http import Http404, HttpResponse, HttpResponseBase, JsonResponse
from django.urls import path

from intake.api.exports import export_cases, export_issues
from intake.api.uploads import get_progress, import_cases, import_issues, upload_report
from operations.bodies import MAX_UPLOAD_BYTES, MEGABYTE
from operations.refusal import Refusal
from operations.runner import perform
from pages.frame.access import PageRequest, page
from pages.frame.forms import Line, OperationForm, form_page
from pages.frame.wording import in_plain_words, label_of
from tracker.lookups import find_project

REPORTS_SHOWN = 10
TOO_LARGE = f"The file is over the limit of {MAX_UPLOAD_BYTES // MEGABYTE} MB."
DATE_ORDERS = [
    ("", "Work it out from the file"),
    ("dmy", "Day first: 31/12/26"),
    ("mdy", "Month first: 12/31/26"),
    ("ymd", "Year first: 26/12/31"),
]
MATCH_BY = [
    ("", "Ask when in doubt"),
    ("id", "id: the same id is the same row"),
    ("title", "title: the same title is the same row"),
    ("source", "source: this is a list of its own"),
]
ENCODINGS = [
    ("", "UTF-8, or as the file says"),
    ("windows-1252", "Western European (Windows-1252)"),
    ("windows-1250", "Central European (Windows-1250)"),
    ("windows-1251", "Cyrillic (Windows-1251)"),
    ("windows-1253", "Greek (Windows-1253)"),
    ("windows-1254", "Turkish (Windows-1254)"),
    ("windows-1255", "Hebrew (Windows-1255)"),
    ("windows-1256", "Arabic (Windows-1256)"),
    ("windows-1257", "Baltic (Windows-1257)"),
    ("windows-1258", "Vietnamese (Windows-1258)"),
    ("windows-874", "Thai (Windows-874)"),
    ("shift_jis", "Japanese (Shift JIS)"),
    ("gb18030", "Simplified Chinese (GB18030)"),
    ("big5", "Traditional Chinese (Big5)"),
    ("euc-kr", "Korean (EUC-KR)"),
    ("macintosh", "Western European (Mac)"),
    ("utf-16le", "UTF-16, little-endian"),
    ("utf-16be", "UTF-16, big-endian"),
]


class FileForm(OperationForm):
    file = forms.FileField(
        widget=forms.FileInput({"data-most-bytes": MAX_UPLOAD_BYTES, "data-too-large": TOO_LARGE})
    )
    encoding = forms.ChoiceField(
        choices=ENCODINGS,
        required=False,
        help_text="Choose another if the file is refused, or the preview's letters look wrong.",
    )
    progress = forms.CharField(required=False, widget=forms.HiddenInput)

    def clean_file(self) -> Any:
        if self.cleaned_data["file"].size > MAX_UPLOAD_BYTES:
            raise forms.ValidationError(TOO_LARGE)
        return self.cleaned_data["file"]

    def _field_named_in(self, refusal: Refusal) -> str:
        return "file" if refusal.code in ("unreadable_file", "too_large") else ""


class CasesForm(FileForm):
    date_order = forms.ChoiceField(label="Dates", choices=DATE_ORDERS, required=False)
    match_by = forms.ChoiceField(label="Match by", choices=MATCH_BY, required=False)
    sheet = Line(required=False, help_text="Only needed if a workbook has several tables.")
    source = Line(
        label="Source: the name of this list",
        required=False,
        help_text="Only needed to keep two lists apart that use the same ids.",
    )


class IssuesForm(CasesForm):
    link_prefix = Line(
        label="Start of each link back",
        required=False,
        help_text="Jira and Linear export no links. Such as https://acme.atlassian.net/browse/",
    )
    pool = forms.BooleanField(
        label="Put open, unassigned issues in the inbox for Any agent", required=False
    )
    include_confidential = forms.BooleanField(
        label="Include confidential issues, which every member and agent can then read",
        required=False,
    )


class ReportForm(FileForm):
    commit = Line(required=False)
    branch = Line(required=False, help_text="Only failures on the default branch make tasks.")
    run = Line(required=False, help_text="The same file, commit, branch and run is stored once.")
    repeats_are_retries = forms.BooleanField(
        label="A test that is listed again after failing was retried", required=False
    )


KINDS = {
    "issues": (
        IssuesForm,
        import_issues,
        "An export from GitHub, Jira, Linear, GitLab or Beads, or a CSV or .xlsx file with a "
        "title column. Importing it again applies what changed, and undoes nothing done here.",
    ),
    "report": (
        ReportForm,
        upload_report,
        "JUnit XML or CTRF JSON. A test seen for the first time becomes a case.",
    ),
    "cases": (CasesForm, import_cases, "A CSV or .xlsx file with a title column."),
}
EXPORTS = {"issues": export_issues, "cases": export_cases}


@page
def upload(request: PageRequest, key: str) -> HttpResponse:
    project, kind = find_project(request.actor, key.upper()), request.GET.get("kind", "issues")
    if kind not in KINDS:
        raise Http404
    form_class, op, hint = KINDS[kind]
    form = form_class(request)
    form.fields["file"].help_text = hint
    file: Any = request.FILES.get("file")
    dry_run = "store" not in request.POST
    outcome = form.submit(op, file and file.file, project=project.key, dry_run=dry_run)
    context = {
        "project": project,
        "kind": kind,
        "outcome": outcome and _reworded(outcome),
        "reports": project.reports.order_by("-pk")[:REPORTS_SHOWN],
    }
    return form_page(request, "upload/upload.html", form, **context)


def _reworded(outcome: dict[str, Any]) -> dict[str, Any]:
    rows = outcome.get("preview", ())
    return outcome | {
        "warnings": [in_plain_words(warning) for warning in outcome["warnings"]],
        "left_out": [
            each | {"reason": in_plain_words(each["reason"])}
            for each in outcome.get("left_out", ())
        ],
        "preview": [row | {"changed": list(map(label_of, row["changed"]))} for row in rows],
    }


@page
def progress(request: PageRequest, key: str, name: str) -> HttpResponse:
    try:
        return JsonResponse(
            perform(get_progress, request.actor, {"project": key, "progress": name})
        )
    except Refusal:
        return JsonResponse({"stage": "checking", "done": 0, "total": None})  # not begun yet


@page
def export(request: PageRequest, key: str, what: str, kind: str) -> HttpResponseBase:
    return perform(EXPORTS[what], request.actor, {"project": key, "format": kind})


urlpatterns = [
    path("projects/<str:key>/upload", upload, name="upload"),
    path("projects/<str:key>/upload/progress/<slug:name>", progress),
    *(
        path(f"projects/<str:key>/{what}.<slug:kind>", export, {"what": what}, f"{what}-export")
        for what in EXPORTS
    ),
]
