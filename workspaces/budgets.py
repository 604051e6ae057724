"""Setting a daily budget, alike for a workspace, a project and an agent."""

from decimal import Decimal

from django.utils import timezone
from rest_framework import serializers

from operations.fields import MAX_SERIAL, Input
from operations.money import Dollars
from operations.operation import Arguments
from workspaces import log
from workspaces.actors import Actor
from workspaces.models import Budgeted
from workspaces.signals import budget_changed

BUDGETS = ("daily_budget_usd", "daily_budget_tokens")
MAX_BUDGET_USD = 1_000_000_000


class BudgetFields(Input):
    daily_budget_usd = Dollars(
        required=False,
        allow_null=True,
        min_value=0,
        max_value=MAX_BUDGET_USD,
        help_text="Grant no new work once a day, in UTC, has cost this much; null for no limit. "
        "It does not limit Codex or Gemini CLI, which report only tokens.",
    )
    daily_budget_tokens = serializers.IntegerField(
        required=False,
        allow_null=True,
        min_value=0,
        max_value=MAX_SERIAL,
        help_text="Likewise, for input, cached and output tokens together.",
    )


class BudgetReply(serializers.Serializer):
    daily_budget_usd = Dollars(allow_null=True)
    daily_budget_tokens = serializers.IntegerField(allow_null=True)


def take_changes(owner: Budgeted, arguments: Arguments) -> Arguments:
    """Takes the budgets out of `arguments`, and returns those that differ from the owner's."""
    given = {name: arguments.pop(name) for name in BUDGETS if name in arguments}
    return {name: new for name, new in given.items() if new != getattr(owner, name)}


def change(actor: Actor, owner: Budgeted, changes: Arguments, action: str, target: str) -> None:
    """`action` and `target` are for the Logs."""
    if not changes:
        return
    for name, new in changes.items():
        values = {"old": _as_json(getattr(owner, name)), "new": _as_json(new)}
        log.record(actor, action, target, timezone.now(), setting=name, **values)
        setattr(owner, name, new)
    owner.save(update_fields=list(changes))
    budget_changed.send(None, actor=actor, owner=owner)


def _as_json(amount: Decimal | int | None) -> float | None:
    return float(amount) if isinstance(amount, Decimal) else amount
