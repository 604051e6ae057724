from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from django.utils import timezone
from rest_framework import serializers

from holds.costs.models import day_of
from holds.costs.replies import AmountsReply
from holds.costs.totals import OF_AN_ISSUE, Scope, Share, Tally, tallies, tally
from holds.models import Hold
from operations.fields import Name, OrNull, Ref, Time, WithExtras
from operations.money import PLACES, Dollars
from operations.operation import Arguments, operation
from operations.paging import Limited
from operations.refusal import invalid
from tracker.lookups import find_project
from workspaces.actors import Actor, allow_everyone
from workspaces.lookups import find_agent

USUAL_DAYS = 30


class Day(serializers.DateField):
    def to_internal_value(self, value: Any) -> date:
        day = super().to_internal_value(value)
        if not 1900 <= day.year <= 9000:
            raise serializers.ValidationError("Give a day between the years 1900 and 9000.")
        return day


class CostsQuery(Limited):
    since = Day(required=False, help_text="The first day, in UTC. 30 days, or all of an issue's.")
    until = Day(required=False, help_text="The last day. Today unless given.")
    project = Ref(required=False, help_text="A project's key.")
    agent = Name(required=False, help_text="An agent's name.")
    issue = Ref(required=False, help_text="An issue's ref, even if it is deleted.")


class Size(serializers.IntegerField):
    def to_representation(self, value: Any) -> int:
        return len(value)


class CostReply(AmountsReply):
    tokens = serializers.IntegerField(allow_null=True, help_text="The three together.")
    attempts = Size()
    attempts_without_cost = Size(source="without_cost", help_text="Not in `cost_usd`.")
    attempts_without_tokens = Size(source="without_tokens", help_text="Not in `tokens`.")


class DayCostReply(CostReply):
    day = serializers.DateField()


class AgentCostReply(CostReply):
    agent = serializers.CharField()


class ProjectCostReply(CostReply):
    project = serializers.CharField()


class IssueCostReply(CostReply):
    ref = serializers.CharField()
    title = serializers.CharField()


class AttemptCostReply(AmountsReply):
    tokens = serializers.IntegerField(allow_null=True)
    target = serializers.CharField(source="hold.target", help_text="A task, issue or project.")
    title = serializers.CharField(source="hold.title")
    generation = serializers.IntegerField(allow_null=True)
    claim_id = serializers.IntegerField(allow_null=True)
    agent = serializers.CharField(source="hold.agent.name")
    model = OrNull()
    started_at = Time(source="hold.started_at")


class CostsReply(serializers.Serializer):
    since = serializers.DateField()
    until = serializers.DateField()
    totals = CostReply()
    finished_issues = serializers.IntegerField(help_text="Those worked on, now in review or done.")
    finished_issues_without_cost = serializers.IntegerField(
        help_text="Those of them with an attempt whose cost is unknown."
    )
    cost_per_finished_issue_usd = Dollars(
        allow_null=True, help_text="The mean of the others, each with all its attempts."
    )
    days = DayCostReply(many=True, help_text="Those with an attempt, oldest first.")
    agents = AgentCostReply(many=True, help_text="The costliest first, as in the lists below.")
    projects = ProjectCostReply(many=True)
    issues = IssueCostReply(many=True, help_text="The first `limit`.")
    attempts = AttemptCostReply(many=True, help_text="The first `limit`.")


@operation("GET /costs", input=CostsQuery, output=CostsReply, permission=allow_everyone)
def get_costs(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Sum up what attempts cost: by day, agent, project, issue and attempt. Null is unknown."""
    scope, limit = _scope(actor, arguments), arguments["limit"]
    shares = list(scope.shares())
    days = sorted(tallies(shares, lambda share: share.day).items())
    agents = tallies(shares, lambda share: share.agent).items()
    projects = tallies(shares, lambda share: share.project).items()
    first_day = days[0][0] if days else scope.until
    return {
        "since": first_day if scope.since == date.min else scope.since,
        "until": scope.until,
        "totals": tally(shares),
        **_per_finished_issue(scope.finished_issues()),
        "days": [WithExtras(total, day=day) for day, total in days],
        "agents": [WithExtras(total, agent=name) for name, total in agents],
        "projects": [WithExtras(total, project=key) for key, total in projects],
        "issues": _issues(shares, limit),
        "attempts": _attempts(shares, limit),
    }


def _scope(actor: Actor, arguments: Arguments) -> Scope:
    until = arguments.get("until") or day_of(timezone.now())
    since = until - timedelta(days=USUAL_DAYS - 1)
    holds: dict[str, Any] = {}
    if key := arguments.get("project") or actor.project_key:
        holds["project_key"] = find_project(actor, key).key
    if "agent" in arguments:
        holds["agent"] = find_agent(actor, arguments["agent"])
    if ref := arguments.get("issue"):
        actor.check_project(ref.partition("-")[0])
        holds["target__in"], since = [prefix + ref for prefix in OF_AN_ISSUE], date.min
    since = arguments.get("since", since)
    if since > until:
        raise invalid("since", "The period must begin before it ends.")
    return Scope(actor.workspace, holds, since, until)


def _per_finished_issue(issues: list[Tally]) -> dict[str, Any]:
    known = [issue.cost_usd or Decimal() for issue in issues if not issue.without_cost]
    return {
        "finished_issues": len(issues),
        "finished_issues_without_cost": len(issues) - len(known),
        "cost_per_finished_issue_usd": round(sum(known) / len(known), PLACES) if known else None,
    }


def _issues(shares: list[Share], limit: int) -> list[WithExtras]:
    oldest_first = sorted(shares, key=lambda share: share.attempt)
    titles = {share.issue: share.title for share in oldest_first}
    costliest = list(tallies(shares, lambda share: share.issue).items())[:limit]
    return [WithExtras(total, ref=ref, title=titles[ref]) for ref, total in costliest]


def _attempts(shares: list[Share], limit: int) -> list[WithExtras]:
    costliest = dict(list(tallies(shares, lambda share: share.attempt).items())[:limit])
    holds = Hold.objects.select_related("agent", "usage").in_bulk(costliest)
    return [_attempt(holds[pk], total) for pk, total in costliest.items()]


def _attempt(hold: Hold, total: Tally) -> WithExtras:
    return WithExtras(
        total,
        hold=hold,
        generation=hold.generation or None,
        claim_id=None if hold.is_lease else hold.pk,
        model=hold.usage.model if hasattr(hold, "usage") else "",
    )
