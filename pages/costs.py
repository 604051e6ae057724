"""What the agents' work has cost, and how today's budgets stand."""

from datetime import timedelta
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils import timezone

from holds.costs.api import get_costs
from holds.costs.models import day_of
from inbox.digest.targets import deleted_among
from pages.frame.access import PageRequest, page
from pages.frame.forms import Line, OperationForm, project_keys
from pages.frame.listing import not_applied
from pages.work import cost_chart
from pages.work.budgets import todays_budgets, unlimited_spending

PERIODS = {"1": "Today", "7": "7 days", "30": "30 days", "90": "90 days"}
USUAL_PERIOD = "30"
ROWS_SHOWN = 10


class CostsForm(OperationForm):
    since = forms.DateField(label="From", required=False, widget=forms.TextInput({"type": "date"}))
    until = forms.DateField(label="To", required=False, widget=forms.TextInput({"type": "date"}))
    project = forms.ChoiceField(required=False)
    agent = forms.ChoiceField(required=False)
    issue = Line(required=False, widget=forms.TextInput({"size": 9}))

    def set_up(self) -> None:
        workspace = self.request.workspace
        self.keys = project_keys(workspace)
        names = workspace.agents.order_by("folded_name").values_list("name", flat=True)
        self.offer("project", self.keys, "All projects")
        self.offer("agent", names, "All agents")


@page
def costs(request: PageRequest) -> HttpResponse:
    now, asked, recent = timezone.now(), request.GET.dict(), request.GET.get("last")
    if asked.get("since") or asked.get("until"):
        recent = None
    elif recent not in PERIODS:
        recent = None if asked.get("issue") else USUAL_PERIOD
    period = {"since": day_of(now) - timedelta(days=int(recent) - 1)} if recent else {}
    form = CostsForm(request, bound=False, data=asked)
    known = [*form.fields, "chart", *(["last"] if asked.get("last") == recent else [])]
    context: dict[str, Any] = {
        "form": form,
        "ignored": not_applied(request, known),
        "recent": recent,
        "periods": PERIODS,
        "project_keys": form.keys,
        "budgets": todays_budgets(request.workspace, now),
        "unlimited": unlimited_spending(request.workspace, now),
    }
    if reply := form.submit(get_costs, limit=ROWS_SHOWN, **period):
        context |= {"costs": reply, "chart": cost_chart.draw(reply, request.GET.get("chart"))}
        named = [row["target"] for row in reply["attempts"]]
        named += [row["ref"] for row in reply["issues"]]
        context["deleted"] = deleted_among(request.workspace, named)
    return render(request, "costs/costs.html", context, status=200 if reply else 400)


urlpatterns = [path("costs", costs, name="costs")]
