"""Outgoing webhooks, their deliveries, and sending one again."""

from django import forms
from django.contrib import messages
from django.db.models import OuterRef, Subquery
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse

from operations.runner import perform
from pages.frame.access import PageRequest, page
from pages.frame.actions import act, act_on_selected, action
from pages.frame.forms import Line, OperationForm, form_page
from pages.frame.listing import Filter, Listing
from pages.settings.shown_once import redirect_with_secret, render_with_secret
from workspaces.webhooks import api
from workspaces.webhooks.events import EVENTS, NEEDS_A_PERSON
from workspaces.webhooks.models import Delivery, Webhook

DELIVERIES_A_PAGE = 20


class WebhookForm(OperationForm):
    url = Line(label="URL", widget=forms.TextInput({"autofocus": True, "inputmode": "url"}))
    format = forms.ChoiceField(choices=Webhook.Format.choices)
    description = Line(required=False)
    events = forms.MultipleChoiceField(
        choices=[(name, name) for name in EVENTS],
        initial=list(NEEDS_A_PERSON),
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one event."},
        help_text=f"The first {len(NEEDS_A_PERSON)} need a person. The rest only tell of progress.",
    )
    enabled = forms.BooleanField(required=False, initial=True)


def _find(request: PageRequest, number: int) -> Webhook:
    api.get_webhook.permission(request.actor)
    return get_object_or_404(request.workspace.webhooks, pk=number)


@page
def webhooks(request: PageRequest) -> HttpResponse:
    api.list_webhooks.permission(request.actor)
    newest = Delivery.objects.filter(webhook=OuterRef("pk")).order_by("-pk").values("state")[:1]
    rows = request.workspace.webhooks.annotate(last=Subquery(newest)).order_by("pk")
    return render(request, "settings/webhooks.html", {"webhooks": rows})


@page
def new(request: PageRequest) -> HttpResponse:
    api.create_webhook.permission(request.actor)
    form = WebhookForm(request)
    if made := form.submit(api.create_webhook):
        return redirect_with_secret(request, reverse("webhook", args=[made["id"]]), made["secret"])
    context = {"heading": "New webhook", "submit": "Create", "cancel": reverse("webhooks")}
    return form_page(request, "settings/webhook_form.html", form, **context)


@page
def edit(request: PageRequest, number: int) -> HttpResponse:
    webhook, address = _find(request, number), reverse("webhook", args=[number])
    form = WebhookForm(request, editing=webhook)
    if form.submit(api.update_webhook, webhook_id=number):
        messages.success(request, "Saved.")
        return redirect(address)
    context = {"heading": "Edit webhook", "cancel": address}
    return form_page(request, "settings/webhook_form.html", form, **context)


@page
def webhook(request: PageRequest, number: int) -> HttpResponse:
    webhook = _find(request, number)
    listing = Listing(
        request,
        webhook.deliveries.select_related("entry").order_by("-pk"),
        search=["event", "entry__target"],
        filters=[Filter("state", "State", Delivery.State.choices)],
        size=DELIVERIES_A_PAGE,
    )
    context = {"webhook": webhook, "listing": listing}
    return render_with_secret(request, "settings/webhook.html", context)


@action
def ping(request: PageRequest, number: int) -> HttpResponse:
    return act(request, api.ping_webhook, {"webhook_id": number}, "A test event is on its way.")


@action
def resend(request: PageRequest, number: int) -> HttpResponse:
    api.resend_delivery.permission(request.actor)
    arguments = {"webhook_id": number}
    return act_on_selected(request, api.resend_delivery, "delivery_id", arguments, "Sending again")


@action
def replace_secret(request: PageRequest, number: int) -> HttpResponse:
    made = perform(api.update_webhook, request.actor, {"webhook_id": number, "rotate_secret": True})
    return redirect_with_secret(request, reverse("webhook", args=[number]), made["secret"])


@action
def delete(request: PageRequest, number: int) -> HttpResponse:
    arguments = {"webhook_id": number}
    return act(request, api.delete_webhook, arguments, "Webhook deleted.", reverse("webhooks"))


urlpatterns = [
    path("settings/webhooks", webhooks, name="webhooks"),
    path("settings/webhooks/new", new, name="new-webhook"),
    path("settings/webhooks/<int:number>", webhook, name="webhook"),
    path("settings/webhooks/<int:number>/edit", edit, name="webhook-edit"),
    path("settings/webhooks/<int:number>/ping", ping, name="webhook-ping"),
    path("settings/webhooks/<int:number>/resend", resend, name="webhook-resend"),
    path("settings/webhooks/<int:number>/secret", replace_secret, name="webhook-secret"),
    path("settings/webhooks/<int:number>/delete", delete, name="webhook-delete"),
]
