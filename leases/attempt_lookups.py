"""The attempt that a log or a report of usage belongs to, whether or not it has ended.

Nothing here locks, so a report never holds up a heartbeat.
"""

from holds.holder import Holder
from holds.models import IS_CLAIM, Hold
from inbox.lookups import find_task
from leases import refusals
from leases.lookups import find_lease
from leases.models import Lease
from operations.refusal import Refusal
from workspaces.actors import Actor


def own_lease(actor: Actor, holder: Holder, task_id: str, generation: int) -> Hold:
    lease = find_lease(actor.workspace.pk, task_id, generation)
    if lease is None:
        find_task(actor, task_id)
        raise refusals.lost(task_id)
    actor.check_project(lease.project_key)
    if not lease.is_held_by(holder):
        raise refusals.lost(task_id)
    return as_first_granted(lease)


def as_first_granted(lease: Hold) -> Hold:
    """A resumed lease is still the attempt that it carries on."""
    first = lease.resumed_from and find_lease(lease.workspace_id, lease.target, lease.resumed_from)
    return first or lease


def as_last_granted(lease: Hold) -> Hold:
    first = lease.resumed_from or lease.generation
    later = Lease.objects.filter(workspace=lease.workspace_id, target=lease.target)
    return later.filter(resumed_from=first).order_by("generation").last() or lease


def find_attempt(actor: Actor, task_id: str, generation: int | None) -> Hold | None:
    """For a reader. Without a generation it is the task's latest lease, if it has had one."""
    find_task(actor, task_id)
    if generation is None:
        leases = Lease.objects.filter(workspace=actor.workspace, target=task_id)
        return leases.order_by("generation").last()
    if lease := find_lease(actor.workspace.pk, task_id, generation):
        return lease
    raise Refusal("not_found", f"{task_id} has had no lease with generation {generation}.")


def own_claim(actor: Actor, holder: Holder, claim_id: int) -> Hold:
    """The claim may have outlived its target."""
    claim = Hold.objects.filter(IS_CLAIM, workspace=actor.workspace, pk=claim_id).first()
    if claim is None:
        raise Refusal("not_found", f"There is no claim {claim_id}.")
    actor.check_project(claim.project_key)
    if not claim.is_held_by(holder):
        raise Refusal("claim_lost", f"This session did not hold that claim on {claim.target}.")
    return claim
