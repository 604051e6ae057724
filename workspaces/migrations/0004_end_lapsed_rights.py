"""End the rights that removed and demoted members had kept, going by the Logs."""

from typing import Any

from django.db import migrations
from django.db.models import Q
from django.utils import timezone


def _record(apps: Any, member: Any, action: str, target: str, **details: Any) -> None:
    apps.get_model("workspaces.LogEntry").objects.create(
        workspace_id=member.workspace_id,
        at=timezone.now(),
        action=action,
        actor="system",
        target=target,
        details=details,
    )


def _entries_about(member: Any) -> Any:
    return member.workspace.log.filter(target=f"user:{member.user.username}")


def end_operators(apps: Any, editor: Any) -> None:
    users = apps.get_model("workspaces.User").objects
    lapsed = Q(action="member.removed") | Q(action="member.role_changed", details__old="owner")
    dismissed = []
    for user in users.filter(Q(is_staff=True) | Q(is_superuser=True)):
        first = user.memberships.order_by("created_at", "pk").first()
        if first and (first.removed_at or _entries_about(first).filter(lapsed).exists()):
            dismissed.append(user.pk)
            _record(apps, first, "member.operator_ended", f"user:{user.username}")
    users.filter(pk__in=dismissed).update(is_staff=False, is_superuser=False)
    is_alone = apps.get_model("workspaces.Workspace").objects.count() == 1
    if (
        dismissed
        and is_alone
        and not users.filter(is_staff=True, is_superuser=True, is_active=True)
    ):
        members = apps.get_model("workspaces.Member").objects.exclude(user__in=dismissed)
        owners = members.filter(role="owner", removed_at=None, user__is_active=True)
        if heir := owners.order_by("created_at", "pk").first():
            users.filter(pk=heir.user_id).update(is_staff=True, is_superuser=True)
            _record(apps, heir, "member.made_operator", f"user:{heir.user.username}")


def end_leads(apps: Any, editor: Any) -> None:
    projects = apps.get_model("tracker.Project").objects
    for pk, key, lead_id in list(projects.exclude(lead=None).values_list("pk", "key", "lead")):
        lead = apps.get_model("workspaces.Member").objects.get(pk=lead_id)
        namings = ("project.created", "project.lead_changed")
        named = lead.workspace.log.filter(target=key, action__in=namings).order_by("pk").last()
        since = _entries_about(lead).filter(pk__gt=named.pk if named else 0)
        if lead.removed_at or since.filter(action="member.removed").exists():
            projects.filter(pk=pk).update(lead=None)
            _record(apps, lead, "project.lead_changed", key, old=lead.user.username, new=None)


def end_keys_made_for_others(apps: Any, editor: Any) -> None:
    keys = apps.get_model("workspaces.Key").objects
    for key in list(keys.filter(revoked_at=None).select_related("agent__member")):
        workspace, target = key.agent.workspace, f"agent:{key.agent.name}"
        making = workspace.log.filter(
            target=target, action="key.created", actor__startswith="user:"
        )
        entry = making.filter(details__prefix=key.prefix).first()
        name = entry.actor.removeprefix("user:") if entry else ""
        if not (maker := workspace.members.filter(user__username=name).first()):
            continue
        key.made_by = maker
        roles = ["owner"] if key.agent.member.role == "owner" else ["owner", "admin"]
        since = _entries_about(maker).filter(pk__gt=entry.pk)
        left = since.filter(action__in=["member.removed", "member.deactivated"]).exists()
        demoted = maker.role not in roles and since.filter(action="member.role_changed").exists()
        if maker != key.agent.member and (left or demoted):
            key.revoked_at = timezone.now()
            _record(apps, maker, "key.revoked", target, prefix=key.prefix)
        key.save(update_fields=["made_by", "revoked_at"])


class Migration(migrations.Migration):
    dependencies = [("workspaces", "0003_key_made_by"), ("tracker", "0001_initial")]

    operations = [
        migrations.RunPython(step, migrations.RunPython.noop)
        for step in (end_operators, end_leads, end_keys_made_for_others)
    ]
