from typing import Any

from django.contrib import admin
from django.db.models import Model, QuerySet
from django.http import HttpRequest

from operations.admin.reading import ReadOnlyAdmin
from operations.operation import Arguments, operation
from operations.refusal import invalid
from workspaces import log, membership
from workspaces.actors import Actor, require_admin
from workspaces.admin.operating import OperatedAdmin, action
from workspaces.api import agents, members
from workspaces.api.workspace import update_settings
from workspaces.models import Agent, Invitation, Key, LogEntry, Member, User, Workspace


@admin.register(Workspace)
class WorkspaceAdmin(OperatedAdmin):
    edits = update_settings
    workspace_path = ""
    list_display = ("slug", "name", "abandon_after_hours", "max_leases_per_agent", "max_expiries")
    list_filter = ("abandon_after_hours",)
    search_fields = ("slug", "name")

    # A new workspace is empty, so no rule applies to it yet and Django's own form makes it.
    def has_add_permission(self, request: HttpRequest) -> bool:
        return admin.ModelAdmin.has_add_permission(self, request)

    def get_fields(self, request: HttpRequest, obj: Model | None = None) -> Any:
        return super().get_fields(request, obj) if obj else ["slug", "name"]

    def get_form(
        self, request: HttpRequest, obj: Model | None = None, change: bool = False, **kwargs: Any
    ) -> Any:
        maker = OperatedAdmin if obj else admin.ModelAdmin
        return maker.get_form(self, request, obj, change, **kwargs)

    def save_form(self, request: HttpRequest, form: Any, change: bool) -> Any:
        return form.instance if change else form.save()


@operation(
    "POST /members", input=members.MemberEdit, output=members.MemberReply, permission=require_admin
)
def add_member(actor: Actor, arguments: Arguments) -> Member:
    """Add someone who has an account. It has no route: only operators see the server's accounts."""
    user = User.objects.filter(username=arguments["username"], is_active=True).first()
    if user is None:
        raise invalid("username", "No active user has this name. Add one under Users first.")
    return membership.add(actor, user, arguments["role"])


@admin.register(Member)
class MemberAdmin(OperatedAdmin):
    adds, edits, deletes = add_member, members.update_member, members.remove_member
    identity = {"username": "user__username"}
    list_display = ("user", "workspace", "role", "created_at", "removed_at")
    list_filter = ("workspace", "role", ("removed_at", admin.EmptyFieldListFilter))
    search_fields = ("user__username",)
    actions = (action(members.remove_member, "Remove members"),)


@admin.register(Agent)
class AgentAdmin(OperatedAdmin):
    edits = agents.update_agent
    identity = {"name": "name"}
    attributes = {"disabled": "disabled_at"}
    list_display = ("name", "workspace", "member", "max_leases", "disabled_at")
    list_select_related = ("workspace", "member__user")
    list_filter = ("workspace", ("disabled_at", admin.EmptyFieldListFilter))
    search_fields = ("name", "member__user__username")
    actions = (
        action(agents.update_agent, "Disable agents", disabled=True),
        action(agents.update_agent, "Enable agents", disabled=False),
    )


@admin.register(Key)
class KeyAdmin(OperatedAdmin):
    identity = {"key_id": "pk"}
    workspace_path = "agent__workspace"
    secrets = ("digest",)
    list_display = ("prefix", "agent", "scope", "project_key", "last_used_at", "revoked_at")
    list_filter = ("agent__workspace", "scope", ("revoked_at", admin.EmptyFieldListFilter))
    search_fields = ("prefix", "agent__name")
    actions = (action(agents.revoke_key, "Revoke keys"),)


@admin.register(Invitation)
class InvitationAdmin(OperatedAdmin):
    identity = {"invitation_id": "pk"}
    secrets = ("digest",)
    list_display = ("id", "workspace", "role", "invited_by", "expires_at", "used_at")
    list_select_related = ("workspace", "invited_by__user")
    list_filter = ("workspace", "role", ("used_at", admin.EmptyFieldListFilter))
    search_fields = ("invited_by__user__username",)
    actions = (action(members.revoke_invitation, "Withdraw invitations"),)


class Subject(admin.SimpleListFilter):
    """Django's own filter would read the whole table to list the actions."""

    title = parameter_name = "subject"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return list(log.SUBJECTS.items())

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        if self.value() not in log.SUBJECTS:
            return queryset
        return queryset.filter(action__startswith=self.value())


@admin.register(LogEntry)
class LogEntryAdmin(ReadOnlyAdmin):
    list_display = ("at", "workspace", "action", "actor", "target")
    list_filter = ("workspace", Subject, "at")
    search_fields = ("action", "actor", "target")
