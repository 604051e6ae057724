from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone
from rest_framework import serializers

from operations.fields import Input, Name, OrNull, Time
from operations.operation import Arguments, operation
from operations.paging import Paged, page, page_of
from operations.transactions import pass_gate
from workspaces import budgets, log
from workspaces.actors import Actor, allow_everyone, require_admin
from workspaces.models import IdleTime, Role, Scope, Workspace
from workspaces.signals import idle_time_changed

SETTINGS_GATE = "settings"


class IdentityReply(serializers.Serializer):
    agent = serializers.CharField(allow_null=True)
    person = serializers.CharField(allow_null=True)
    role = serializers.ChoiceField(Role.values)
    workspace = serializers.CharField()
    scope = serializers.ChoiceField(Scope.values)
    project = OrNull()
    server_time = Time()
    version = serializers.CharField()


class SettingsReply(budgets.BudgetReply):
    slug = serializers.CharField()
    name = serializers.CharField()
    abandon_after_hours = serializers.IntegerField()
    max_leases_per_agent = serializers.IntegerField()
    max_expiries = serializers.IntegerField(allow_null=True)


class SettingsEdit(budgets.BudgetFields):
    name = Name(required=False)
    abandon_after_hours = serializers.ChoiceField(
        IdleTime.values, required=False, help_text="How long a quiet claim lasts."
    )
    max_leases_per_agent = serializers.IntegerField(required=False, min_value=1, max_value=100_000)
    max_expiries = serializers.IntegerField(
        required=False,
        allow_null=True,
        min_value=1,
        max_value=1_000,
        help_text="Park a task once this many of its leases have expired; null for never.",
    )


class LogReply(serializers.Serializer):
    action = serializers.CharField()
    actor = serializers.CharField()
    target = serializers.CharField()
    at = Time()
    details = serializers.JSONField()


class LogFilter(Input):
    action = Name(required=False, help_text="An action, or its first word, such as `lease`.")
    actor = Name(required=False, help_text="Such as `agent:NAME` or `user:NAME`.")
    target = Name(required=False)
    since = Time(required=False)
    until = Time(required=False)


class LogQuery(LogFilter, Paged):
    pass


@operation("GET /me", input=Input, output=IdentityReply, permission=allow_everyone)
def whoami(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Who this key acts as, and the server's clock and version."""
    return {
        "agent": actor.agent,
        "person": actor.member,
        "role": actor.role,
        "workspace": actor.workspace.slug,
        "scope": actor.scope,
        "project": actor.project_key,
        "server_time": timezone.now(),
        "version": settings.DIBS_VERSION,
    }


@operation("GET /settings", input=Input, output=SettingsReply, permission=allow_everyone)
def get_settings(actor: Actor, arguments: Arguments) -> Workspace:
    """Read the workspace's settings."""
    return actor.workspace


@operation("PATCH /settings", input=SettingsEdit, output=SettingsReply, permission=require_admin)
def update_settings(actor: Actor, arguments: Arguments) -> Workspace:
    """Change the workspace's settings. A new idle time applies to claims still in force."""
    workspace = actor.workspace
    pass_gate(SETTINGS_GATE, workspace.pk, alone=True)
    workspace.refresh_from_db()
    new_budgets = budgets.take_changes(workspace, arguments)
    budgets.change(actor, workspace, new_budgets, "settings.changed", workspace.slug)
    changed = {name: new for name, new in arguments.items() if new != getattr(workspace, name)}
    for name, new in changed.items():
        old = getattr(workspace, name)
        log.record(actor, "settings.changed", name, timezone.now(), setting=name, old=old, new=new)
        setattr(workspace, name, new)
    workspace.save(update_fields=list(changed))
    if "abandon_after_hours" in changed:
        idle_time_changed.send(None, actor=actor)
    return workspace


@operation("GET /log", input=LogQuery, output=page_of(LogReply), permission=require_admin)
def list_log(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Read the workspace's Logs, newest first."""
    return page(filtered_log(actor, arguments), arguments, newest_first=True)


def filtered_log(actor: Actor, arguments: Arguments) -> QuerySet:
    lookups = {
        "action": "action__startswith",
        "actor": "actor",
        "target": "target",
        "since": "at__gte",
        "until": "at__lt",
    }
    filters = {lookup: arguments[name] for name, lookup in lookups.items() if name in arguments}
    return actor.workspace.log.filter(**filters)
