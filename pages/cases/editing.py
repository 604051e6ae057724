from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path, reverse

from leases.api.testing import record_test_result
from pages.frame.access import PageRequest, page
from pages.frame.actions import act, act_on_selected, action, posted
from pages.frame.forms import (
    Choice,
    Due,
    Line,
    Lines,
    OperationForm,
    Paragraphs,
    active_project_choices,
    assignee_choices,
    form_page,
)
from tracker.api.assignments import assign_case, update_assignment
from tracker.api.cases import create_case, delete_case, update_case
from tracker.lookups import find
from tracker.models import Assignment, Case, Priority, Result
from tracker.models.common import ANY_AGENT

CHANGES: dict[str, tuple[dict[str, object], str]] = {
    "flag": ({"needs_reverify": True}, "Flagged for another run"),
    "unflag": ({"needs_reverify": False}, "No longer flagged"),
    "accept": ({"status": Case.Status.ACCEPTED}, "Accepted"),
    "retire": ({"status": Case.Status.RETIRED}, "Retired"),
}


class CaseForm(OperationForm):
    project = Choice()
    title = Line(max_length=1000, widget=forms.TextInput({"autofocus": True}))
    steps = Paragraphs(rows=8, help_text="Markdown. Changing them flags the case for another run.")
    status = forms.ChoiceField(choices=Case.Status.choices, initial=Case.Status.ACCEPTED)
    priority = forms.ChoiceField(choices=[("", "None"), *Priority.choices], required=False)
    automation = forms.ChoiceField(choices=Case.Automation.choices)
    spec = Line(
        required=False,
        help_text="Where its executable test is. An accepted, automated case without one "
        "enters the inbox, for an agent to write it.",
    )
    feature = Line(required=False, help_text="A new name makes a new feature.")

    def set_up(self) -> None:
        if self.is_edit:
            del self.fields["project"]
        else:
            self.offer("project", active_project_choices(self.request.workspace))


class AssignmentForm(OperationForm):
    assignee = Choice(help_text="Any agent puts it in the inbox.")
    purpose = forms.ChoiceField(choices=Assignment.Purpose.choices)
    due_at = Due()

    def set_up(self) -> None:
        self.offer("assignee", assignee_choices(self.request.workspace))


class ResultForm(OperationForm):
    status = forms.ChoiceField(label="Result", choices=Result.Status.choices)
    message = Paragraphs(rows=2)
    trace = Paragraphs(label="Output")
    links = Lines(help_text="Evidence, one link on each line.")
    commit = Line(required=False)
    branch = Line(required=False, help_text="A failure on another branch makes no triage task.")


@page
def new(request: PageRequest) -> HttpResponse:
    form = CaseForm(
        request, initial={name: request.GET.get(name) for name in ("project", "feature")}
    )
    if made := form.submit(create_case):
        messages.success(request, f"Created {made['ref']}.")
        return redirect("case", made["ref"])
    heading, cancel = "New test case", reverse("cases")
    return form_page(
        request, "cases/form.html", form, heading=heading, submit="Create", cancel=cancel
    )


@page
def edit(request: PageRequest, ref: str) -> HttpResponse:
    case = find(request.actor, Case, ref.upper())
    form, address = CaseForm(request, editing=case), reverse("case", args=[case.ref])
    if form.submit(update_case, ref=case.ref):
        messages.success(request, "Saved.")
        return redirect(address)
    return form_page(request, "cases/form.html", form, heading=f"Edit {case}", cancel=address)


@page
def assign(request: PageRequest, ref: str) -> HttpResponse:
    case = find(request.actor, Case, ref.upper())
    form, address = AssignmentForm(request), reverse("case", args=[case.ref])
    if made := form.submit(assign_case, ref=case.ref):
        messages.success(request, f"Assigned as {made['ref']}.")
        return redirect(address)
    heading = f"Assign {case}"
    return form_page(request, "form.html", form, heading=heading, submit="Assign", cancel=address)


@page
def record(request: PageRequest, ref: str) -> HttpResponse:
    case = find(request.actor, Case, ref.upper())
    form, address = ResultForm(request), reverse("case", args=[case.ref])
    if form.submit(record_test_result, ref=case.ref):
        messages.success(request, "Result recorded.")
        return redirect(address)
    heading = f"Record a result for {case}"
    return form_page(request, "form.html", form, heading=heading, submit="Record", cancel=address)


@action
def change(request: PageRequest, ref: str, name: str) -> HttpResponse:
    arguments, done = CHANGES[name]
    return act(request, update_case, {"ref": ref, **arguments}, f"{done}.")


@action
def delete(request: PageRequest, ref: str) -> HttpResponse:
    return act(request, delete_case, {"ref": ref}, f"Deleted {ref}.", then=reverse("cases"))


@action
def cancel_assignment(request: PageRequest, ref: str) -> HttpResponse:
    arguments = {"ref": ref, "status": Assignment.Status.CANCELLED}
    return act(request, update_assignment, arguments, f"Cancelled {ref}.")


@action
def pool_assignment(request: PageRequest, ref: str) -> HttpResponse:
    arguments = {"ref": ref, "assignee": ANY_AGENT}
    return act(request, update_assignment, arguments, f"Gave {ref} to Any agent.")


@action
def in_bulk(request: PageRequest) -> HttpResponse:
    wanted = request.POST.get("do", "")
    if wanted == "delete":
        return act_on_selected(request, delete_case, "ref", {}, "Deleted")
    if wanted in CHANGES:
        return act_on_selected(request, update_case, "ref", *CHANGES[wanted])
    arguments = posted(request, "assignee", "purpose")
    return act_on_selected(request, assign_case, "ref", arguments, "Assigned")


urlpatterns = [
    path("cases/new", new, name="new-case"),
    path("cases/bulk", in_bulk, name="cases-bulk"),
    path("cases/<str:ref>/edit", edit, name="case-edit"),
    path("cases/<str:ref>/assign", assign, name="case-assign"),
    path("cases/<str:ref>/record", record, name="case-record"),
    path("cases/<str:ref>/delete", delete, name="case-delete"),
    *(path(f"cases/<str:ref>/{name}", change, {"name": name}) for name in CHANGES),
    path("assignments/<str:ref>/cancel", cancel_assignment, name="assignment-cancel"),
    path("assignments/<str:ref>/pool", pool_assignment, name="assignment-pool"),
]
