from datetime import datetime
from typing import Any

from django.db.models import Q
from django.utils import timezone
from rest_framework import serializers

from claims import activity, refusals, starting, states, transitions
from claims.briefing import BriefingReply, briefing
from claims.endings import OUTCOMES, Ending, EndRequest
from claims.models import Claim
from claims.targets import Target, find_claim, lock_claim, lock_target
from holds import messages
from holds.attempts import AttemptReply, earlier_attempts
from holds.holder import Holder, NewHoldInput, SessionInput
from holds.models import IS_LEASE, Outcome
from holds.replies import ClaimReply, holder_of
from inbox.sources.bugs import Bugs
from operations.fields import MAX_SERIAL, Input, Items, MachineText, Name, OrNull, Ref, Time
from operations.operation import Arguments, operation, typed
from operations.refusal import Refusal
from operations.transactions import pass_gate
from tracker.api.common import branch_field, commit_field
from tracker.permissions import check_manages
from workspaces import log
from workspaces.actors import Actor, allow_everyone, require_agent, require_work_scope
from workspaces.api.workspace import SETTINGS_GATE

NEEDED_FOR_ACTION = {"plan": "phases", "update": "note", "merged": "commit"}
ONLY_WITH_ACTIONS = {
    "phases": ("plan",),
    "phase": ("plan", "next_phase"),
    "close": ("merged", "complete"),
    "keep_open": ("merged",),
}


class ClaimId(Input):
    claim_id = serializers.IntegerField(min_value=1, max_value=MAX_SERIAL)


class StartInput(NewHoldInput):
    target = Ref(help_text="A project (WEB) or an issue (WEB-12).")
    branch = branch_field()
    take_over = serializers.BooleanField(
        required=False, help_text="From a holder quiet for 15 minutes."
    )
    resume_token = Name(
        required=False, help_text="From an earlier start: moves that claim to this session."
    )
    reserve = serializers.BooleanField(
        required=False,
        help_text="Keep the project's tasks for you.",
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs.get("reserve") and "-" in attrs["target"]:
            raise serializers.ValidationError({"reserve": "This goes with a project."})
        return attrs


class WorkUpdate(ClaimId, SessionInput):
    action = serializers.ChoiceField([*activity.ACTIONS, *OUTCOMES])
    phases = Items(Name(), help_text="With plan: the phases, in order.")
    phase = Name(required=False, help_text="The phase to move to; the following one unless given.")
    note = MachineText(help_text="For people and the next holder.")
    branch = branch_field()
    commit = commit_field(required=False)
    close = serializers.BooleanField(required=False, help_text="With merged: close the project.")
    keep_open = serializers.BooleanField(
        required=False, help_text="With merged: keep the issue open."
    )
    heard = messages.heard_field()

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        action = attrs["action"]
        if (needed := NEEDED_FOR_ACTION.get(action)) and not attrs.get(needed):
            raise serializers.ValidationError({needed: f"The action {action} needs this."})
        for name, actions in ONLY_WITH_ACTIONS.items():
            if attrs.get(name) and action not in actions:
                raise serializers.ValidationError({name: f"This goes with {' or '.join(actions)}."})
        if attrs.get("close") and attrs.get("keep_open"):
            raise serializers.ValidationError({"keep_open": "Give close or keep_open, not both."})
        return attrs


class ReleaseRequest(ClaimId):
    reason = MachineText()


class OneClaimReply(serializers.Serializer):
    claim = ClaimReply()


class ReleaseRequestReply(OneClaimReply):
    already_done = serializers.BooleanField(
        help_text="It had ended, or been asked to stop, so your reason was not passed on."
    )


class UpdateReply(serializers.Serializer):
    at = Time()
    action = serializers.CharField()
    stage = OrNull()
    note = OrNull()


class ClaimWithUpdatesReply(OneClaimReply):
    updates = UpdateReply(many=True, help_text="The newest 20, oldest first.")


class StartReply(OneClaimReply, BriefingReply):
    already_yours = serializers.BooleanField()
    resumed = serializers.BooleanField()
    resume_token = serializers.CharField(help_text="Keep it: nobody else is ever shown it.")
    attempts = AttemptReply(many=True, help_text="What earlier holders left.")


class WorkUpdateReply(OneClaimReply, messages.MessagesReply):
    already_done = serializers.BooleanField()
    close_refusal = serializers.DictField(
        allow_null=True, help_text="Why a merged project was not closed. Retry with complete."
    )


@operation(
    "POST /claims",
    input=StartInput,
    output=StartReply,
    permission=require_agent,
    tool=True,
    idempotent=True,
)
def start_work(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Claim a project or a named issue before you build it, and get its brief."""
    pass_gate(SETTINGS_GATE, actor.workspace.pk)  # a change of the idle time must see this claim
    target = lock_target(actor, arguments["target"])
    now = timezone.now()
    request = typed(starting.StartRequest, arguments, holder=Holder.of(actor, arguments))
    start = starting.start(actor, target, request, now)
    target.reconcile(actor, now)
    leases = Q(IS_LEASE, workspace=actor.workspace, target=Bugs().task_id(target.ref))
    return {
        **vars(start),
        **briefing(target, now),
        "resume_token": start.claim.resume_token,
        "attempts": earlier_attempts(
            now, leases=leases if target.issue else None, claims=target.its_holds
        ),
    }


@operation(
    "POST /claims/{claim_id}",
    input=WorkUpdate,
    output=WorkUpdateReply,
    permission=require_agent,
    tool=True,
)
def update_work(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Report on your claim, or end it: merged (with the commit), complete or release."""
    action, holder = arguments["action"], Holder.of(actor, arguments)
    closing = action == "complete" or arguments.get("close", False)
    claim, target = lock_claim(actor, arguments["claim_id"], closing=closing)
    now = timezone.now()
    _check_may_report(claim, target, holder, action, now)
    late = not claim.is_in_force(now)
    ending = Ending(actor, holder, claim, target, typed(EndRequest, arguments), now)
    if late:
        ending.late()
    elif action in OUTCOMES:
        ending.on_time()
    else:
        activity.report(actor, claim, target, typed(activity.Activity, arguments), now)
        target.reconcile(actor, now)
    news = messages.exchange([claim], arguments.get("heard"))
    return {"claim": claim, "already_done": late, "close_refusal": ending.close_refusal, **news}


@operation(
    "GET /claims/{claim_id}", input=ClaimId, output=ClaimWithUpdatesReply, permission=allow_everyone
)
def get_claim(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Read a claim. Reading is not activity."""
    claim = find_claim(actor, arguments["claim_id"])
    return {"claim": claim, "updates": list(claim.updates.order_by("-pk")[:20])[::-1]}


@operation(
    "POST /claims/{claim_id}/request-release",
    input=ReleaseRequest,
    output=ReleaseRequestReply,
    permission=require_work_scope,
)
def request_release(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Ask a holder to stop. A quiet claim ends at once; a live one gets 60 seconds."""
    claim, target = lock_claim(actor, arguments["claim_id"])
    now = timezone.now()
    refusals.check_may_steer(actor, target.project, claim, now)
    already_done = not claim.is_in_force(now) or claim.release_requested_at is not None
    if not already_done:
        transitions.request_release(actor, claim, arguments.get("reason", ""), now)
        if now >= states.quiet_from(claim):
            transitions.end(actor, claim, Outcome.STOPPED, now)
        target.reconcile(actor, now)
    return {"claim": claim, "already_done": already_done}


@operation(
    "POST /claims/{claim_id}/dismiss",
    input=ClaimId,
    output=OneClaimReply,
    permission=require_work_scope,
)
def dismiss_claim(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Stop showing an abandoned or expired claim."""
    claim, target = lock_claim(actor, arguments["claim_id"])
    now = timezone.now()
    check_manages(actor, target.project, "dismiss a claim")
    if claim.is_in_force(now):
        raise Refusal(
            "conflict",
            "Only a lapsed claim can be dismissed.",
            holder=holder_of(claim, now),
            next="Request its release.",
        )
    if states.state_of(claim, now) in states.LAPSED:
        transitions.dismiss(actor.workspace, claim, now)
        log.record(actor, "claim.dismissed", claim.target, now, claim_id=claim.pk)
    return {"claim": claim}


def _check_may_report(
    claim: Claim, target: Target, holder: Holder, action: str, now: datetime
) -> None:
    if claim.superseded or not claim.is_held_by(holder):
        raise Refusal(
            "claim_lost",
            f"This session does not hold the claim on {claim.target}.",
            holder=_present_holder(target, now),
            end_reason=claim.outcome_at(now) or None,
            next="Stop working on it. Call start_work to see whether it is free.",
        )
    if not claim.is_in_force(now) and action not in OUTCOMES:
        raise refusals.claim_ended(claim, now)
    is_cancelling = states.state_of(claim, now) is states.State.CANCELLING
    if is_cancelling and action not in ("release", "merged"):
        raise refusals.stop_requested(claim, now)


def _present_holder(target: Target, now: datetime) -> dict[str, Any] | None:
    latest = target.latest_claim()
    hold = latest if latest and latest.is_in_force(now) else target.live_lease(now)
    return holder_of(hold, now) if hold else None
