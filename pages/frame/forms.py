"""Forms that end in an operation. The operation has the rules; a form only reads what was typed."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import IO, Any

from django import forms
from django.db.models import Model
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone

from inbox.locking import locked
from operations.edit_conflicts import CHANGED_MEANWHILE, find_conflicts
from operations.operation import Operation
from operations.refusal import Refusal
from operations.runner import guarded, perform
from pages.frame.access import PageRequest
from pages.frame.listing import labelled_choices
from pages.frame.wording import in_plain_words, labelled
from tracker.due import MIDNIGHT, day_of
from tracker.models import Project
from workspaces.models import CURRENT_MEMBER, Workspace


class OperationForm(forms.Form):
    """Its fields are named as the operation's arguments are.

    When it is `editing` a row, each field carries the value that the person was shown, and only
    those that they changed are sent. So what someone changed meanwhile stands, and if both changed
    one field the form comes back with both versions.
    """

    def __init__(self, request: PageRequest, editing: Model | None = None, **options: Any) -> None:
        if options.pop("bound", request.method == "POST"):
            options |= {"data": request.POST, "files": request.FILES}
        options.setdefault("initial", editing and self.values_of(editing))
        super().__init__(**options)
        self.request, self.editing = request, editing
        self.conflicts: dict[str, str] = {}
        self.is_edit = editing is not None
        self.set_up()
        for field in self.fields.values():
            field.show_hidden_initial = self.is_edit

    def values_of(self, row: Any) -> dict[str, Any]:
        """What the fields show of the row that is edited."""
        return {name: getattr(row, name) for name in self.base_fields}

    def set_up(self) -> None:
        """For subclasses: fill in choices, add or drop fields."""

    def offer(self, name: str, choices: Iterable[Any], empty: str = "") -> None:
        """A choice is as for Django, or a text that is its own label. `empty` labels "none"."""
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = [*([("", empty)] if empty else []), *labelled_choices(choices)]

    def submit(self, op: Operation, file: IO[bytes] | None = None, /, **fixed: Any) -> Any:
        """The operation's reply; or None if nothing was posted, or the form now shows why not."""
        if not self.is_valid():
            return None
        if self.is_edit:
            op = guarded(op, lambda *_: self._refuse_conflicts())
        try:
            return perform(op, self.request.actor, self._arguments(op) | fixed, file)
        except Refusal as refusal:
            if refusal.code == "forbidden":
                raise
            self._show(refusal)
            return None

    def _refuse_conflicts(self) -> None:
        """The row stays locked until the edit is stored, so no other can come between."""
        assert self.editing
        rows = type(self.editing)._default_manager.filter(pk=self.editing.pk)
        for row in locked(rows):
            self.conflicts = find_conflicts(self, self.values_of(row))
        if self.conflicts:
            errors = {name: [CHANGED_MEANWHILE] for name in self.conflicts}
            raise Refusal("conflict", CHANGED_MEANWHILE, errors=errors)

    def _arguments(self, op: Operation) -> dict[str, Any]:
        known, arguments = op.validator.fields, {}
        for name in self.changed_data if self.is_edit else self.fields:
            value = self.cleaned_data[name]
            is_empty = value in ("", None)
            if name in known and (self.is_edit or not is_empty):
                arguments[name] = None if is_empty and known[name].allow_null else value
        return arguments

    def _show(self, refusal: Refusal) -> None:
        by_field = refusal.fields.get("errors") or {self._field_named_in(refusal): [refusal.detail]}
        for name, messages in by_field.items():
            if name in self.fields:
                self.add_error(name, [in_plain_words(message) for message in messages])
            elif name and refusal.code == "invalid":
                self.add_error(None, [labelled(name, message) for message in messages])
            else:
                self.add_error(None, [in_plain_words(message) for message in messages])

    def _field_named_in(self, refusal: Refusal) -> str:
        """A form may know which field caused a refusal that names none."""
        return ""


def form_page(
    request: PageRequest, template: str, form: forms.BaseForm, **context: Any
) -> HttpResponse:
    return render(request, template, {"form": form, **context}, status=400 if form.errors else 200)


class Line(forms.CharField):
    def to_python(self, value: Any) -> str:
        # Browsers drop line breaks from a one-line input, which must not count as an edit.
        return re.sub(r"[\r\n]", "", super().to_python(value) or "")


class Paragraphs(forms.CharField):
    def __init__(self, rows: int = 4, **options: Any) -> None:
        options = {"required": False, "widget": forms.Textarea({"rows": rows}), **options}
        super().__init__(strip=False, **options)

    def to_python(self, value: Any) -> str:
        return re.sub(r"\r\n?", "\n", super().to_python(value) or "")


class Words(forms.Field):
    """A list, typed with commas between its items. One that has a comma stands in quotes."""

    ITEM = re.compile(r'\s*"((?:[^"]|"")*)"\s*(?=,|$)|([^,]+)')

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"required": False, **options})

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(map(self._quoted, value)) if isinstance(value, list) else value

    def to_python(self, value: Any) -> list[str]:
        found = self.ITEM.findall(value or "")
        items = (quoted.replace('""', '"') or plain for quoted, plain in found)
        return [item.strip() for item in items if item.strip()]

    def _quoted(self, item: str) -> str:
        needs_quotes = "," in item or item.startswith('"')
        return '"{}"'.format(item.replace('"', '""')) if needs_quotes else item


class Lines(Words):
    """A list, typed with one item a line."""

    widget = forms.Textarea({"rows": 3})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> list[str]:
        return [line.strip() for line in (value or "").split("\n") if line.strip()]


class Moment(forms.DateTimeField):
    """A date and time in the reader's zone."""

    widget = forms.TextInput({"type": "datetime-local"})

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"required": False, **options})

    def prepare_value(self, value: Any) -> Any:
        is_time = isinstance(value, datetime)
        return f"{timezone.localtime(value):%Y-%m-%dT%H:%M}" if is_time else value


class Due(Moment):
    """The reader's own midnight stands for the whole day."""

    def __init__(self) -> None:
        super().__init__(label="Due", help_text="00:00 means the whole day.")

    def prepare_value(self, value: Any) -> Any:
        day = day_of(value) if isinstance(value, datetime) else None
        return f"{day}T00:00" if day else super().prepare_value(value)

    def to_python(self, value: Any) -> datetime | None:
        typed = super().to_python(value)
        if typed is None:
            return None
        if typed.time() == MIDNIGHT:
            return typed.replace(tzinfo=UTC)
        # Five in the afternoon in California is a time, although it is midnight in UTC.
        return typed + timedelta(seconds=1) if day_of(typed) else typed


class Choice(forms.ChoiceField):
    """Leaves it to the operation to refuse a choice, which may have gone since it was shown."""

    def valid_value(self, value: str) -> bool:
        return True


def member_names(workspace: Workspace) -> list[str]:
    members = workspace.members.filter(CURRENT_MEMBER).order_by("user__username")
    return list(members.values_list("user__username", flat=True))


def project_keys(workspace: Workspace) -> list[str]:
    return list(workspace.projects.order_by("key").values_list("key", flat=True))


def active_project_choices(workspace: Workspace) -> list[tuple[str, str]]:
    active = workspace.projects.filter(status=Project.Status.ACTIVE).order_by("key")
    return [(key, f"{key} · {name[:60]}") for key, name in active.values_list("key", "name")]


def assignee_choices(workspace: Workspace, current: str | None = None) -> list[Any]:
    """Any agent, each agent and each person; also `current`, should it be none of those now."""
    agents = workspace.agents.filter(disabled_at=None).order_by("folded_name")
    groups = {
        "Agents": [(f"agent:{agent}", agent.name) for agent in agents],
        "People": [(f"user:{name}", name) for name in member_names(workspace)],
    }
    offered = {"any_agent", *(value for group in groups.values() for value, _ in group)}
    if current and current not in offered:
        groups["No longer here"] = [(current, current.partition(":")[2])]
    return [("any_agent", "Any agent"), *((name, group) for name, group in groups.items() if group)]
