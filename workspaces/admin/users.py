from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.forms import AdminPasswordChangeForm, UserChangeForm
from django.db import transaction
from django.http import HttpRequest

from operations import edit_conflicts
from operations.admin.forms import explained
from operations.admin.reading import QuickAdmin
from operations.refusal import Refusal
from workspaces import account_log, membership, operators, signing_in
from workspaces.admin.operating import operator, operator_name
from workspaces.models import CURRENT_MEMBER, User

OPEN_ADMIN = ("is_active", "is_staff", "is_superuser")


def _keep_an_operator(form: forms.BaseForm, field: str, user: User) -> None:
    try:
        operators.check_not_the_last(user)
    except Refusal as refusal:
        form.add_error(field, refusal.detail)


class PasswordForm(AdminPasswordChangeForm):
    def clean(self) -> Any:
        if self.cleaned_data.get("usable_password") == "false":
            _keep_an_operator(self, "usable_password", self.user)
        return super().clean()


class UserForm(UserChangeForm):
    request: HttpRequest

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in self.columns:
            self.fields[name].show_hidden_initial = True

    @property
    def columns(self) -> set[str]:
        return {field.name for field in User._meta.fields} & self.fields.keys() - {"password"}

    def clean(self) -> Any:
        for name in OPEN_ADMIN:
            if name in self.changed_data and not self.cleaned_data[name]:
                _keep_an_operator(self, name, self.instance)
        edit_conflicts.show_as_errors(self, {name: self.initial[name] for name in self.columns})
        return super().clean()

    def full_clean(self) -> None:
        super().full_clean()
        if not self.is_valid():
            return
        if "is_active" not in self.changed_data or self.cleaned_data["is_active"]:
            return
        members = self.instance.memberships.filter(CURRENT_MEMBER).order_by("workspace")
        try:
            with transaction.atomic():
                for member in members:
                    membership.deactivate(operator(self.request, member.workspace), member)
                signing_in.sign_out_everywhere(self.instance)
        except Refusal as refusal:
            self.add_error("is_active", f"In {member.workspace}: {explained(refusal)}")


@admin.register(User)
class UserAdmin(QuickAdmin, auth_admin.UserAdmin):
    form = UserForm
    change_password_form = PasswordForm
    list_display = ("username", "email", "is_active", "is_staff", "last_login")
    list_filter = ("is_active", "is_staff", "is_superuser")
    readonly_fields = ("last_login", "date_joined")
    secrets = ("password",)

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        form: Any = super().get_form(request, *args, **kwargs)
        form.request = request
        return form

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        shown, counts, lacking, protected = super().get_deleted_objects(objs, request)
        able = operators.able_to_sign_in()
        if able.exists() and not able.exclude(pk__in=[user.pk for user in objs]).exists():
            protected = [*protected, "The last operator's way into Django admin"]
        return shown, counts, lacking, protected

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        obj.save(update_fields=form.columns.intersection(form.changed_data) if change else None)
        if change:
            _log_edit(operator_name(request), obj, form)

    def user_change_password(self, request: HttpRequest, id: str, form_url: str = "") -> Any:
        by, before = operator_name(request), self.get_object(request, id)
        with transaction.atomic(), account_log.passwords_set_by(by):
            response = super().user_change_password(request, id, form_url)
            user = self.get_object(request, id)
            if before and user and before.has_usable_password() > user.has_usable_password():
                account_log.record(by, user, "member.password_removed")
        return response


def _log_edit(by: str, user: User, form: UserForm) -> None:
    """A deactivation is logged with all that it ends."""
    old = {name: form.initial[name] for name in form.changed_data if name in form.columns}
    if "username" in old and (was := old.pop("username")) != user.username:
        account_log.record(by, user, "member.renamed", old=was, new=user.username)
    if not old.pop("is_active", True) and user.is_active:
        account_log.record(by, user, "member.reactivated")
    changes = [{"field": name, "old": was, "new": getattr(user, name)} for name, was in old.items()]
    if changes := [change for change in changes if change["old"] != change["new"]]:
        account_log.record(by, user, "member.edited", changes=changes)
