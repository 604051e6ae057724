import re
from typing import Any

from django.apps import apps
from django.utils import timezone
from rest_framework import serializers

from operations.fields import MAX_INTEGER, Input, Name, OrNull, Ref, Time
from operations.operation import Arguments, operation
from operations.paging import Paged, page, page_of
from operations.refusal import Refusal, invalid
from workspaces import budgets, keys, log, membership
from workspaces.actors import (
    Actor,
    allow_everyone,
    require_admin,
    require_person,
    require_work_scope,
)
from workspaces.lookups import find_agent, find_member
from workspaces.models import Agent, Key, Member, Scope

AGENT_NAME = re.compile(r"\w[\w .@+-]*")


class AgentReply(budgets.BudgetReply):
    name = serializers.CharField()
    person = serializers.CharField(source="member.user.username")
    max_leases = serializers.IntegerField(allow_null=True)
    created_at = Time()
    disabled_at = Time(allow_null=True)


class AgentEdit(budgets.BudgetFields):
    name = Name()
    disabled = serializers.BooleanField(required=False, help_text="Disabling ends its holds.")
    max_leases = serializers.IntegerField(
        required=False,
        allow_null=True,
        min_value=0,
        max_value=100_000,
        help_text="Its cap on live leases; null for the workspace's.",
    )


class KeyReply(serializers.Serializer):
    key_id = serializers.IntegerField(source="pk")
    agent = serializers.CharField(source="agent.name")
    prefix = serializers.CharField()
    scope = serializers.ChoiceField(Scope.values)
    project = OrNull(source="project_key")
    created_at = Time()
    last_used_at = Time(allow_null=True)
    revoked_at = Time(allow_null=True)


class NewKeyReply(serializers.Serializer):
    key = KeyReply()
    secret = serializers.CharField(help_text="Shown once.")


class NewKey(Input):
    agent = Name(max_length=64, help_text="Created if need be.")
    user = Name(required=False, help_text="The agent's member; yourself unless given.")
    scope = serializers.ChoiceField(Scope.values, default=Scope.WORK.value)
    project = Ref(required=False, allow_blank=True, help_text="Limit the key to this project.")


class KeyId(Input):
    key_id = serializers.IntegerField(min_value=1, max_value=MAX_INTEGER)


@operation("GET /agents", input=Paged, output=page_of(AgentReply), permission=allow_everyone)
def list_agents(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """List the workspace's agents."""
    return page(actor.workspace.agents.select_related("member__user"), arguments)


@operation(
    "PATCH /agents/{name}", input=AgentEdit, output=AgentReply, permission=require_work_scope
)
def update_agent(actor: Actor, arguments: Arguments) -> Agent:
    """Disable or enable an agent, cap its live leases, or set its daily budget."""
    membership.lock_people(actor.workspace)
    agent = find_agent(actor, arguments["name"])
    _check_may_manage(actor, agent.member)
    now, target = timezone.now(), f"agent:{agent}"
    if (cap := arguments.get("max_leases", agent.max_leases)) != agent.max_leases:
        require_admin(actor)
        log.record(actor, "agent.cap_changed", target, now, old=agent.max_leases, new=cap)
        agent.max_leases = cap
        agent.save(update_fields=["max_leases"])
    if new_budgets := budgets.take_changes(agent, arguments):
        require_admin(actor)
        budgets.change(actor, agent, new_budgets, "agent.budget_changed", target)
    if arguments.get("disabled") and not agent.disabled_at:
        membership.disable_agent(actor, agent)
    elif arguments.get("disabled") is False and agent.disabled_at:
        if agent.member.removed_at:
            raise Refusal("conflict", "This agent's member has left the workspace.")
        agent.disabled_at = None
        agent.save(update_fields=["disabled_at"])
        log.record(actor, "agent.enabled", target, now)
    return agent


@operation("GET /keys", input=Paged, output=page_of(KeyReply), permission=require_admin)
def list_keys(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """List the workspace's keys, without their secrets."""
    found = Key.objects.filter(agent__workspace=actor.workspace).select_related("agent")
    return page(found, arguments)


@operation(
    "POST /keys",
    input=NewKey,
    output=NewKeyReply,
    permission=require_person,
    status=201,
    had_effect=lambda reply: False,  # a receipt would store the secret
)
def create_key(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Make a key, and its agent if need be. For people only: keys never make keys."""
    membership.lock_people_as(actor)
    member = find_member(actor, arguments["user"]) if "user" in arguments else actor.member
    if member is None:
        raise invalid("user", "Name the member whose agent this is.")
    _check_may_manage(actor, member)
    project = arguments.get("project", "")
    # Projects belong to an app above this one, so they are reached by name.
    projects = apps.get_model("tracker.Project").objects.filter(workspace=actor.workspace)
    if project and not projects.filter(key=project).exists():
        raise Refusal("not_found", f"There is no project {project}.")
    agent = _agent_of(actor, member, arguments["agent"])
    key, secret = keys.issue(agent, arguments["scope"], project, actor.member)
    details = {"prefix": key.prefix, "scope": key.scope, "project": project}
    log.record(actor, "key.created", f"agent:{agent}", key.created_at, **details)
    return {"key": key, "secret": secret}


@operation("DELETE /keys/{key_id}", input=KeyId, output=KeyReply, permission=require_work_scope)
def revoke_key(actor: Actor, arguments: Arguments) -> Key:
    """Revoke a key: it fails from its next call.

    The holds that no other key of its agent could go on with end.
    """
    membership.lock_people(actor.workspace)
    found = Key.objects.filter(agent__workspace=actor.workspace, pk=arguments["key_id"])
    key = found.select_related("agent__member").first()
    if key is None:
        raise Refusal("not_found", f"There is no key {arguments['key_id']}.")
    if key.pk != actor.key_id:
        _check_may_manage(actor, key.agent.member)
    if not key.revoked_at:
        membership.revoke_key(actor, key)
    return key


def _check_may_manage(actor: Actor, member: Member) -> None:
    """People look after their own agents and keys; anything else is an admin's work."""
    if actor.agent is not None or member != actor.member:
        require_admin(actor)
        membership.check_may_manage(actor, member.role)


def _agent_of(actor: Actor, member: Member, name: str) -> Agent:
    if not AGENT_NAME.fullmatch(name):
        raise invalid("agent", "Use letters, digits, spaces and . _ @ + -, starting with a letter.")
    agent, _ = Agent.objects.get_or_create(
        workspace=actor.workspace,
        folded_name=name.casefold(),
        defaults={"name": name, "member": member},
    )
    if agent.member_id != member.pk:
        raise invalid("agent", f"The agent {agent} belongs to {agent.member}. Pick another name.")
    if agent.disabled_at:
        raise invalid("agent", f"The agent {agent} is disabled. Enable it first.")
    return agent
