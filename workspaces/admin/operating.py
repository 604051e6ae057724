"""Admin forms and actions that write only by running operations, in the operator's name."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse

from operations.admin.forms import OperationForm, explained, form_field
from operations.admin.reading import ReadOnlyAdmin
from operations.operation import Arguments, Operation
from operations.refusal import Refusal
from operations.runner import perform
from workspaces.actors import Actor
from workspaces.models import Workspace

MOST_ROWS_IN_AN_ACTION = 500


def operator(request: HttpRequest, workspace: Workspace) -> Actor:
    return Actor.server(workspace, operator_name(request))


def operator_name(request: HttpRequest) -> str:
    return f"operator:{request.user.get_username()}"


class OperatedAdmin(ReadOnlyAdmin):
    """Read-only, but for the operations that it names."""

    adds: Operation | None = None
    edits: Operation | None = None
    deletes: Operation | None = None
    identity: dict[str, str] = {}
    """The arguments that name a row to an operation, each with the row's attribute for it."""
    attributes: dict[str, str] = {}
    """The row's attribute for an editable argument, where the names differ."""
    fixed: tuple[str, ...] = ()
    """Arguments of `edits` that are not offered."""
    workspace_path = "workspace"

    def workspace_of(self, row: Model) -> Workspace:
        return _follow(row, self.workspace_path)

    def run(self, request: HttpRequest, op: Operation, row: Model, given: Arguments) -> Any:
        naming = {name: _follow(row, path) for name, path in self.identity.items()}
        return perform(op, operator(request, self.workspace_of(row)), naming | given)

    def added_row(self, workspace: Workspace, reply: dict[str, Any]) -> Model:
        """The row that `adds` made."""
        name, lookup = next(iter(self.identity.items()))
        found = {lookup: reply[lookup if lookup in reply else name], self.workspace_path: workspace}
        return self.model._default_manager.get(**found)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return bool(self.adds) and admin.ModelAdmin.has_add_permission(self, request)

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return bool(self.edits) and admin.ModelAdmin.has_change_permission(self, request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return bool(self.deletes) and admin.ModelAdmin.has_delete_permission(self, request, obj)

    def get_fields(self, request: HttpRequest, obj: Model | None = None) -> Any:
        return [*self._form_fields(request, obj), *self.get_readonly_fields(request, obj)]

    def get_readonly_fields(self, request: HttpRequest, obj: Model | None = None) -> Any:
        editable = self._form_fields(request, obj)
        return [name for name in super().get_fields(request) if obj and name not in editable]

    def get_form(
        self, request: HttpRequest, obj: Model | None = None, change: bool = False, **kwargs: Any
    ) -> Any:
        def submit(form: OperationForm, changed: Arguments) -> Model:
            return self._edit(request, obj, changed) if obj else self._add(request, changed)

        # Django is to copy no field onto the row, and check none: only the operation does that.
        columns = [field.name for field in self.opts.fields]
        meta = type("Meta", (), {"model": self.model, "fields": (), "exclude": columns})
        members = {**self._form_fields(request, obj), "Meta": meta, "submit": submit}
        return type("Form", (OperationForm,), members)

    def save_form(self, request: HttpRequest, form: Any, change: bool) -> Any:
        return form.instance

    def save_model(self, *args: Any, **kwargs: Any) -> None:
        """The form's operation has done it."""

    def save_related(self, *args: Any, **kwargs: Any) -> None:
        """The form's operation has done it."""

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        # Django would load everything inside a project, and ask for the right to delete each.
        assert self.deletes
        return [f"{row}: {self.deletes.description}" for row in objs], {}, set(), []

    def delete_model(self, request: HttpRequest, obj: Model) -> None:
        assert self.deletes
        self.run(request, self.deletes, obj, {})

    def delete_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return super().delete_view(request, *args, **kwargs)
        except Refusal as refusal:
            self.message_user(request, explained(refusal), messages.ERROR)
            return HttpResponseRedirect(request.get_full_path())

    def _form_fields(self, request: HttpRequest, row: Model | None) -> dict[str, forms.Field]:
        if row is None and self.adds:
            workspace = forms.ModelChoiceField(Workspace.objects.order_by("slug"))
            # An operator holds no work, and so has no session.
            arguments = [
                pair for pair in self.adds.input().fields.items() if pair[0] != "session_id"
            ]
            return {"workspace": workspace} | {name: form_field(a) for name, a in arguments}
        if not (row and self.edits and self.has_change_permission(request, row)):
            return {}
        fields = {}
        for name, argument in self.edits.input().fields.items():
            if name not in (*self.identity, *self.fixed):
                field = fields[name] = form_field(argument)
                value = getattr(row, self.attributes.get(name, name))
                is_flag = isinstance(field, forms.BooleanField)
                field.initial = bool(value) if is_flag else value
        return fields

    def _add(self, request: HttpRequest, given: Arguments) -> Model:
        assert self.adds
        workspace = given.pop("workspace")
        return self.added_row(workspace, perform(self.adds, operator(request, workspace), given))

    def _edit(self, request: HttpRequest, row: Model, changed: Arguments) -> Model:
        assert self.edits
        arguments = self.edits.validator.fields
        emptied = [name for name in changed if changed[name] == "" and arguments[name].allow_null]
        if changed:
            self.run(request, self.edits, row, changed | dict.fromkeys(emptied))
        return self.model._default_manager.filter(pk=row.pk).first() or row


def action(op: Operation, label: str, ask: str = "", **given: Any) -> Callable[..., Any]:
    """An action that runs `op` on each chosen row, after asking. `ask` names a text argument."""

    def run_on_rows(page: OperatedAdmin, request: HttpRequest, chosen: QuerySet) -> Any:
        rows = list(chosen[: MOST_ROWS_IN_AN_ACTION + 1])
        if len(rows) > MOST_ROWS_IN_AN_ACTION:
            too_many = f"Choose at most {MOST_ROWS_IN_AN_ACTION} rows at a time."
            return page.message_user(request, too_many, messages.ERROR)
        if "confirmed" not in request.POST:
            context = {"title": label, "opts": page.opts, "rows": rows, "op": op, "ask": ask}
            context |= page.admin_site.each_context(request)
            return TemplateResponse(request, "admin/confirm_operation.html", context)
        typed = {ask: request.POST.get(ask, "")} if ask else {}
        done = 0
        for row in rows:
            try:
                page.run(request, op, row, given | typed)
                done += 1
            except Refusal as refusal:
                page.message_user(request, f"{row}: {explained(refusal)}", messages.ERROR)
        level = messages.SUCCESS if done == len(rows) else messages.WARNING
        return page.message_user(request, f"{label}: done for {done} of {len(rows)}.", level)

    run_on_rows.__name__ = label.lower().replace(" ", "_")
    permission = "delete" if op.name.startswith("delete_") else "operate"
    return admin.action(run_on_rows, description=label, permissions=[permission])


def _follow(row: Any, path: str) -> Any:
    for name in filter(None, path.split("__")):
        row = getattr(row, name)
    return row
