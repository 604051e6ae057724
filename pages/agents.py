"""The workspace's agents, and a page for each: what it holds, and how its work has gone."""

from datetime import timedelta

from django import forms
from django.contrib import messages
from django.db.models import Max, Q
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.utils import timezone

from claims.models import Claim
from holds.models import VISIBLE_CLAIM
from inbox import pool
from inbox.digest.outcomes import Period
from inbox.digest.targets import deleted_among
from leases.models import Lease
from pages.frame.access import PageRequest, page
from pages.frame.actions import act, act_on_selected, action
from pages.frame.forms import OperationForm, form_page, member_names
from pages.frame.listing import Filter, Listing, count_by
from pages.settings.consequences import explain_keys, on_disabling
from pages.settings.keys import visible_keys
from pages.work.budget_form import BudgetForm
from pages.work.holds import live_leases, visible_claims
from pages.work.outcomes import badge_of
from workspaces.actors import Actor
from workspaces.api.agents import update_agent
from workspaces.lookups import find_agent
from workspaces.models import Agent, Role

ROWS_SHOWN = 20
RECORD_COVERS = timedelta(days=7)
STATES = [("enabled", "Enabled"), ("disabled", "Disabled")]


class CapForm(OperationForm):
    max_leases = forms.IntegerField(
        label="Its own lease cap",
        required=False,
        min_value=0,
        help_text="Empty for the workspace's. At 0 it is granted nothing new.",
    )


def looks_after(actor: Actor, agent: Agent) -> bool:
    """Whether to offer its keys and its switch."""
    is_above = agent.member.role == Role.OWNER and actor.role != Role.OWNER
    return actor.owns(agent) or (actor.is_admin and not is_above)


@page
def agents(request: PageRequest) -> HttpResponse:
    workspace, now = request.workspace, timezone.now()
    listing = Listing(
        request,
        workspace.agents.select_related("member__user").annotate(called=Max("keys__last_used_at")),
        search=["name", "member__user__username"],
        filters=[
            Filter("state", "State", STATES, lambda it: Q(disabled_at__isnull=it == "enabled")),
            Filter("person", "Person", member_names(workspace), "member__user__username"),
        ],
        sorts={"name": "folded_name", "person": "member__user__username"},
        sort="name",
    )
    leases = count_by(Lease.objects.in_force(now).filter(agent__in=listing.rows), "agent")
    claims = count_by(Claim.objects.in_force(now).filter(workspace=workspace), "agent")
    for row in listing.rows:
        row.lease_count, row.claim_count = leases[row.pk], claims[row.pk]
        row.is_ours = looks_after(request.actor, row)
    return render(request, "agents/list.html", {"listing": listing})


@page
def agent(request: PageRequest, name: str) -> HttpResponse:
    agent, now = find_agent(request.actor, name), timezone.now()
    leases = Lease.objects.filter(agent=agent)
    claims = visible_claims(request.actor, now, agent=agent)
    ended = Claim.objects.filter(workspace=request.workspace, agent=agent, ended_at__isnull=False)
    ended_claims = list(ended.exclude(VISIBLE_CLAIM).order_by("-ended_at")[:ROWS_SHOWN])
    week = Period.last(RECORD_COVERS, request.workspace, now, agent)
    over = leases.filter(ended_at__isnull=False)
    history = Listing(request, over.order_by("-ended_at", "-pk"), size=ROWS_SHOWN)
    # Expired already, though nothing has written that down yet.
    overdue = list(leases.filter(ended_at=None, expires_at__lte=now))
    earlier = [*(overdue if history.number == 1 else []), *history.rows]
    assigned = pool.ranked(request.workspace, pool.Filter(agent_id=agent.pk), now)
    keys = list(visible_keys(request.actor).filter(agent=agent, revoked_at=None).order_by("pk"))
    explain_keys(keys)
    context = {
        "agent": agent,
        "called": agent.keys.aggregate(at=Max("last_used_at"))["at"],
        "leases": live_leases(request.actor, now, agent=agent),
        "claims": claims,
        "ended_claims": [(claim, badge_of(claim, now)) for claim in ended_claims],
        "assigned": assigned[:ROWS_SHOWN],
        "listing": history,
        "earlier": [(lease, badge_of(lease, now)) for lease in earlier],
        "record": {outcome: week.count(outcome) for outcome in ("done", "failed", "expired")},
        "deleted": deleted_among(
            request.workspace, {it.target for it in (*earlier, *ended_claims)}
        ),
        "keys": keys,
        "on_disabling": on_disabling(agent),
        "is_ours": looks_after(request.actor, agent),
        "cap_form": CapForm(request, editing=agent, bound=False),
        "budget_form": BudgetForm(request, editing=agent, bound=False),
    }
    return render(request, "agents/agent.html", context)


@action
def switch(request: PageRequest) -> HttpResponse:
    disabled = "disable" in request.POST
    done = "Disabled" if disabled else "Enabled"
    if "name" in request.POST:
        arguments = {"name": request.POST["name"], "disabled": disabled}
        return act(request, update_agent, arguments, f"{done}.")
    return act_on_selected(request, update_agent, "name", {"disabled": disabled}, done)


@action
def cap(request: PageRequest, name: str) -> HttpResponse:
    return _set_limits(request, name, CapForm, "Lease cap")


@action
def budget(request: PageRequest, name: str) -> HttpResponse:
    return _set_limits(request, name, BudgetForm, "Budget")


def _set_limits(
    request: PageRequest, name: str, form_class: type[OperationForm], what: str
) -> HttpResponse:
    """A refused form comes back on a page of its own, with what was typed."""
    agent = find_agent(request.actor, name)
    form, address = form_class(request, editing=agent), reverse("agent", args=[agent.name])
    if form.submit(update_agent, name=agent.name):
        messages.success(request, f"{what} saved.")
        return redirect(address)
    return form_page(request, "form.html", form, heading=f"{what} of {agent}", cancel=address)


urlpatterns = [
    path("agents", agents, name="agents"),
    # No agent's name starts with a hyphen.
    path("agents/-/switch", switch, name="agent-switch"),
    path("agents/<str:name>", agent, name="agent"),
    path("agents/<str:name>/cap", cap, name="agent-cap"),
    path("agents/<str:name>/budget", budget, name="agent-budget"),
]
