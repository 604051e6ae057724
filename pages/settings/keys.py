"""Keys: making one, connecting its agent, and revoking it."""

import shlex

from django import forms
from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path, reverse

from dibs.connect.editors import EDITORS
from pages.frame.access import PageRequest, page
from pages.frame.actions import act, act_on_selected, action
from pages.frame.forms import Choice, Line, OperationForm, form_page, member_names, project_keys
from pages.frame.listing import Filter, Listing
from pages.settings.consequences import explain_keys
from pages.settings.members import server_url
from pages.settings.shown_once import redirect_with_secret, render_with_secret, secret_for
from workspaces.actors import Actor
from workspaces.api.agents import create_key, revoke_key
from workspaces.membership import owners
from workspaces.models import Key, Role, Scope

SCOPES = [
    (Scope.WORK, "Work: lease, claim, and write issues, cases and results"),
    (Scope.READ, "Read: look, and change nothing"),
    (Scope.MANAGE, "Manage: all that its person may do"),
]


def visible_keys(actor: Actor) -> QuerySet[Key]:
    """One's own; for Owners and Admins, everyone's."""
    keys = Key.objects.filter(agent__workspace=actor.workspace).select_related(
        "agent__member__user"
    )
    return keys if actor.is_admin else keys.filter(agent__member=actor.member)


class KeyForm(OperationForm):
    agent = Line(
        label="Agent's name",
        max_length=64,
        help_text="A new name makes a new agent. It shows on the board beside all that it holds.",
        widget=forms.TextInput({"autofocus": True, "placeholder": "claude-on-my-laptop"}),
    )
    client = forms.ChoiceField(
        choices=[(name, editor.title) for name, editor in EDITORS.items()],
        required=False,
        help_text="Only for the instructions on the next page. The key works with any client.",
    )
    scope = forms.ChoiceField(choices=SCOPES)
    project = Choice(required=False)
    user = Choice(
        label="Person", required=False, help_text="The key can never do more than they may."
    )

    def set_up(self) -> None:
        actor = self.request.actor
        limits = [(key, f"Only {key}") for key in project_keys(actor.workspace)]
        self.offer("project", limits, "All projects")
        if not actor.is_admin:
            del self.fields["user"]
            return
        above = [] if actor.role == Role.OWNER else owners(actor.workspace).select_related("user")
        names = set(member_names(actor.workspace)) - {str(owner) for owner in above}
        self.offer("user", sorted(names))


@page
def keys(request: PageRequest) -> HttpResponse:
    states = [("active", "Active"), ("revoked", "Revoked")]
    listing = Listing(
        request,
        visible_keys(request.actor),
        search=["agent__name", "agent__member__user__username", "prefix", "project_key"],
        names=["prefix"],
        filters=[
            Filter(
                "state", "State", states, lambda it: Q(revoked_at__isnull=it == "active"), "active"
            ),
            Filter("scope", "Scope", Scope.choices),
        ],
        sorts={"agent": "agent__folded_name", "made": "pk", "scope": "scope"},
        sort="-made",
    )
    explain_keys(listing.rows)
    return render(request, "settings/keys.html", {"listing": listing})


@page
def new_key(request: PageRequest) -> HttpResponse:
    initial = {"agent": request.GET.get("agent"), "user": request.GET.get("user", request.member)}
    form = KeyForm(request, initial=initial)
    if made := form.submit(create_key):
        address = reverse("key", args=[made["key"]["key_id"]])
        client = form.cleaned_data["client"]
        return redirect_with_secret(request, f"{address}?client={client}", made["secret"])
    heading, cancel = "Connect an agent", reverse("keys")
    return form_page(request, "form.html", form, heading=heading, submit="Make key", cancel=cancel)


@page
def key(request: PageRequest, number: int) -> HttpResponse:
    key = get_object_or_404(visible_keys(request.actor), pk=number)
    explain_keys([key])
    client = request.GET.get("client", "")
    client = client if client in EDITORS else next(iter(EDITORS))
    url, agent = shlex.quote(server_url(request)), shlex.quote(key.agent.name)
    context = {
        "key": key,
        "other_ways": _other_ways(server_url(request), secret_for(request) or "KEY"),
        "editor": EDITORS[client],
        "lines": f"dibs login {url} --agent {agent}\ndibs connect {client} --agent {agent}",
    }
    return render_with_secret(request, "settings/key.html", context)


def _other_ways(url: str, secret: str) -> list[tuple[str, str]]:
    header = f"Authorization: Bearer {secret}"
    return [
        ("Scripts and CI", f"export DIBS_URL={shlex.quote(url)}\nexport DIBS_KEY={secret}"),
        ("MCP over HTTP", f"{url}/mcp\n{header}"),
        ("The API", shlex.join(["curl", "-H", header, f"{url}/api/v1/inbox"])),
    ]


@action
def revoke(request: PageRequest, number: int) -> HttpResponse:
    return act(request, revoke_key, {"key_id": number}, "Key revoked.")


@action
def revoke_selected(request: PageRequest) -> HttpResponse:
    return act_on_selected(request, revoke_key, "key_id", {}, "Revoked")


urlpatterns = [
    path("settings/keys", keys, name="keys"),
    path("settings/keys/new", new_key, name="new-key"),
    path("settings/keys/revoke", revoke_selected, name="keys-revoke"),
    path("settings/keys/<int:number>", key, name="key"),
    path("settings/keys/<int:number>/revoke", revoke, name="key-revoke"),
]
