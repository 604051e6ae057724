"""The workspace's name, and its rules for coding agents."""

from datetime import timedelta

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.utils import timezone

from claims.models import Sweep
from pages.frame.access import PageRequest, page
from pages.frame.forms import Line, form_page
from pages.work.budget_form import BudgetForm
from workspaces.api.workspace import update_settings
from workspaces.models import IdleTime

SWEEP_IS_LATE_AFTER = timedelta(hours=2)


class SettingsForm(BudgetForm):
    abandon_after_hours = forms.TypedChoiceField(
        label="Idle time",
        choices=IdleTime.choices,
        coerce=int,
        help_text="A claim that is quiet for this long is abandoned, and its work is free again. "
        "A change applies to claims still in force, and revives none.",
    )
    max_leases_per_agent = forms.IntegerField(
        label="Lease cap",
        min_value=1,
        help_text="The most tasks that one agent may hold at once. Its own page can override this.",
    )
    max_expiries = forms.IntegerField(
        label="Expiry limit",
        required=False,
        min_value=1,
        help_text="Park a task for a person once this many of its leases have run out. "
        "Leave it empty for no limit.",
    )
    name = Line(max_length=200)


@page
def general(request: PageRequest) -> HttpResponse:
    if request.method == "POST":
        update_settings.permission(request.actor)
    form = SettingsForm(request, editing=request.workspace)
    if form.submit(update_settings):
        messages.success(request, "Settings saved.")
        return redirect("settings")
    sweep = Sweep.objects.first()
    is_late = sweep and timezone.now() - sweep.ran_at > SWEEP_IS_LATE_AFTER
    return form_page(request, "settings/general.html", form, sweep=sweep, sweep_is_late=is_late)


urlpatterns = [path("settings", general, name="settings")]
