from datetime import timedelta
from typing import Any

from django.utils import timezone
from rest_framework import serializers

from inbox.digest import history, landings
from inbox.digest.outcomes import OUTCOMES, Period
from operations.fields import MAX_INTEGER, OrNull, Ref, Time
from operations.money import Dollars
from operations.operation import Arguments, operation
from operations.paging import Limited
from operations.refusal import invalid
from tracker.lookups import find_project
from workspaces.actors import Actor, allow_everyone

USUAL_PERIOD = timedelta(hours=24)


class DigestQuery(Limited):
    since = Time(required=False, help_text="24 hours before the end unless given.")
    until = Time(required=False, help_text="Now unless given. The period ends just before it.")
    project = Ref(required=False, help_text="A project's key; all projects unless given.")
    offset = serializers.IntegerField(
        min_value=0, max_value=MAX_INTEGER, default=0, help_text="Rows to skip in each list."
    )


class TallyReply(serializers.Serializer):
    done = serializers.IntegerField(help_text="Leases completed, claims merged or completed.")
    failed = serializers.IntegerField(help_text="Failed releases, landings and claims.")
    expired = serializers.IntegerField(help_text="Leases that ran out, and abandoned claims.")
    waiting = serializers.IntegerField(help_text="What waits for a person now, however old.")


class AgentTallyReply(TallyReply):
    agent = serializers.CharField()


class DigestItemReply(serializers.Serializer):
    kind = serializers.CharField(source="how", help_text="Such as merged, abandoned or question.")
    target = serializers.CharField(source="target_id", help_text="A task, an issue or a project.")
    title = serializers.CharField(source="heading")
    agent = OrNull(source="agent_name")
    at = Time(source="moment")
    note = OrNull(source="remark")
    deleted = serializers.BooleanField(help_text="Its target has been deleted since.")


class SpentReply(serializers.Serializer):
    cost_usd = Dollars(allow_null=True, help_text="Null is unknown, here and for the tokens.")
    tokens = serializers.IntegerField(allow_null=True)
    attempts = serializers.IntegerField()
    attempts_without_cost = serializers.IntegerField(help_text="Not in `cost_usd`.")
    attempts_without_tokens = serializers.IntegerField(help_text="Not in `tokens`.")


class LandedReply(SpentReply):
    ref = serializers.CharField()
    title = serializers.CharField()
    commit = serializers.CharField(source="merged_commit")
    approved_by = OrNull()
    at = Time(source="merged_at")


class PoolPointReply(serializers.Serializer):
    at = Time()
    ready = serializers.IntegerField()
    held = serializers.IntegerField()
    deferred = serializers.IntegerField(help_text="Blocked, cooling down, snoozed or paused.")
    parked = serializers.IntegerField()


class DigestReply(serializers.Serializer):
    since = Time()
    until = Time()
    project = OrNull()
    totals = TallyReply()
    agents = AgentTallyReply(many=True, help_text="Most done first.")
    cost = SpentReply(help_text="Of the attempts that began in the period.")
    landed = LandedReply(many=True, help_text="Each with the cost of its attempts and reviews.")
    landed_count = serializers.IntegerField()
    landed_cost = SpentReply(help_text="Of all that landed, listed or not.")
    done = DigestItemReply(many=True, help_text="Each list has the newest `limit`.")
    failed = DigestItemReply(many=True)
    expired = DigestItemReply(many=True)
    waiting = DigestItemReply(many=True)
    pool = PoolPointReply(many=True)


@operation("GET /digest", input=DigestQuery, output=DigestReply, permission=allow_everyone)
def get_digest(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Sum up a period: what landed, what it cost, what needs a person, and what each agent did."""
    now, until = timezone.now(), arguments.get("until")
    since = arguments.get("since") or (until or now) - USUAL_PERIOD
    if since > (until or now):
        raise invalid("since", "The period must begin before it ends.")
    key = arguments.get("project") or actor.project_key
    period = Period(actor.workspace, key and find_project(actor, key).key, since, until, now)
    rows = arguments["limit"], arguments["offset"]
    counts = {outcome: period.count_by_agent(outcome) for outcome in OUTCOMES}
    names = {name for by_agent in counts.values() for name in by_agent if name}
    return {
        "since": since,
        "until": until or now,
        "project": period.project_key,
        "totals": {outcome: by_agent.total() for outcome, by_agent in counts.items()},
        "agents": [
            {"agent": name, **{outcome: by_agent[name] for outcome, by_agent in counts.items()}}
            for name in sorted(names, key=lambda name: (-counts["done"][name], name))
        ],
        **{outcome: period.newest(outcome, *rows) for outcome in OUTCOMES},
        **landings.landed(period, *rows),
        "cost": landings.cost(period),
        "pool": history.series(period),
    }
