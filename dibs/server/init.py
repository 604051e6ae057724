"""`dibs init`: a project and two logged-in agents, on the machine that runs the server."""

from typing import TYPE_CHECKING

import click

from dibs.client import Client, DibsError, Refused
from dibs.client.logins import DEFAULT_URL, Login, normal_url, store_login, stored_logins
from dibs.server.admin_commands import OPERATOR
from dibs.server.launcher import server

if TYPE_CHECKING:
    from workspaces.models import Member

BUILDER, REVIEWER = "builder", "reviewer"


@click.command()
@click.argument("project", metavar="KEY")
@click.option("--name", help="The project's name, if it is not KEY.")
@click.option("--user", "username", help="Whose agents they are, if not the only Owner's.")
@click.option("--workspace", "slug", default="default", show_default=True)
@click.option("--url", help=f"The server, if it is not DIBS_PUBLIC_URL or {DEFAULT_URL}.")
def init(project: str, name: str | None, username: str | None, slug: str, url: str | None) -> None:
    """Make a project, such as WEB, and log in as a builder and a reviewer.

    Run it on the server's machine, while the server runs. In the new project agents review each
    other. A project or a working key that is already there is kept.
    """
    with server():
        from django.conf import settings

        member = _member(slug, username)
        try:
            url = normal_url(url or settings.DIBS_PUBLIC_URL or DEFAULT_URL)
            for agent in (BUILDER, REVIEWER):
                _log_in(url, member, agent)
            click.echo(f"Logged in to {url} as {BUILDER}, and with --agent as {REVIEWER}.")
            with Client(url, agent=BUILDER) as client:
                click.echo(_set_up(client, project, name or project))
        except DibsError as error:
            raise click.ClickException(str(error)) from None
    click.echo(f'Next: dibs call create_issue project={project} assignee=any_agent title="…"')


def _member(slug: str, username: str | None) -> "Member":
    from workspaces.models import CURRENT_MEMBER, Member

    members = Member.objects.filter(CURRENT_MEMBER, workspace__slug=slug)
    found = members.filter(user__username=username) if username else members.filter(role="owner")
    if len(found) == 1:
        return found[0]
    if found:
        names = ", ".join(sorted(member.user.username for member in found))
        raise click.ClickException(f"Say whose agents they are with --user: {names}.")
    if username:
        raise click.ClickException(f"{username} is not a member of {slug}. See `dibs user add`.")
    raise click.ClickException(
        f"The workspace {slug} has no Owner yet. Open the link that the server printed."
    )


def _log_in(url: str, member: "Member", agent: str) -> None:
    from operations.runner import perform
    from workspaces.actors import Actor
    from workspaces.api.agents import create_key, revoke_key

    for login in stored_logins():
        if (login.url, login.agent) == (url, agent) and _is_of(member, url, login.key):
            store_login(login, default=agent == BUILDER)
            return
    operator = Actor.server(member.workspace, OPERATOR)
    made = perform(create_key, operator, {"agent": agent, "user": member.user.username})
    if not _is_of(member, url, made["secret"]):
        perform(revoke_key, operator, {"key_id": made["key"]["key_id"]})
        raise DibsError(f"This Dibs does not answer at {url}. Start it, or give its --url.")
    store_login(Login(url, made["secret"], agent), default=agent == BUILDER)


def _is_of(member: "Member", url: str, key: str) -> bool:
    try:
        with Client(url, key, retries=1) as client:
            me = client.whoami()
    except DibsError:
        return False
    return (me["person"], me["workspace"]) == (member.user.username, member.workspace.slug)


def _set_up(client: Client, key: str, name: str) -> str:
    try:
        project = client.call("get_project", project=key)
    except Refused as refusal:
        if refusal.code != "not_found":
            raise
        client.call("create_project", key=key, name=name, agent_review=True)
        return f"Made the project {key}, in which agents review each other."
    reviewers = "agents" if project["agent_review"] else "only people"
    return f"Kept the project {key}, in which {reviewers} review."
