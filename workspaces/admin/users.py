from typing import Any

from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.forms import UserChangeForm
from django.db import transaction
from django.http import HttpRequest

from operations.admin.forms import explained
from operations.admin.reading import QuickAdmin
from operations.refusal import Refusal
from workspaces import membership, signing_in
from workspaces.admin.operating import operator
from workspaces.models import CURRENT_MEMBER, User


class UserForm(UserChangeForm):
    request: HttpRequest

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in self.columns:
            self.fields[name].show_hidden_initial = True

    @property
    def columns(self) -> set[str]:
        return {field.name for field in User._meta.fields} & self.fields.keys() - {"password"}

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
    list_display = ("username", "email", "is_active", "is_staff", "last_login")
    list_filter = ("is_active", "is_staff", "is_superuser")
    readonly_fields = ("last_login", "date_joined")
    secrets = ("password",)

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        form: Any = super().get_form(request, *args, **kwargs)
        form.request = request
        return form

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        obj.save(update_fields=form.columns.intersection(form.changed_data) if change else None)
