"""The abandonment sweep. It only writes down what is already true, so it is safe to run twice."""

from functools import partial

from django.db import transaction
from django.utils import timezone

from claims import transitions
from claims.models import Claim, Sweep
from claims.targets import lock_claim
from operations.refusal import Refusal
from operations.transactions import in_transaction
from workspaces.actors import Actor


def sweep() -> int:
    """Record each lapsed claim's ending, and return how many there were."""
    in_force = Claim.objects.in_force(timezone.now()).values("pk")
    lapsed = Claim.objects.filter(ended_at=None).exclude(pk__in=in_force)
    recorded = sum(
        in_transaction(partial(_record, claim)) for claim in lapsed.select_related("workspace")
    )
    with transaction.atomic():
        last = {"ran_at": timezone.now(), "recorded": recorded}
        Sweep.objects.update_or_create(pk=1, defaults=last)
    return recorded


def _record(seen: Claim) -> bool:
    try:
        claim, _ = lock_claim(Actor.server(seen.workspace), seen.pk)
    except Refusal:
        return False  # its target was deleted meanwhile
    return transitions.record_lapse(seen.workspace, claim, timezone.now())
