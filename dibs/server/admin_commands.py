"""`dibs user`, `dibs key`, `dibs manage` and `dibs verify`."""

import sys

import click

from dibs.server.launcher import load_django, server

OPERATOR = "operator"


@click.group()
def user() -> None:
    """Manage people, on the server."""


@user.command("add")
@click.argument("name")
@click.option("--role", required=True, type=click.Choice(["owner", "admin", "developer", "qa"]))
@click.option("--workspace", "slug", default="default", show_default=True, help="Made if need be.")
@click.option("--password-stdin", is_flag=True, help="Read the password from standard input.")
@click.option("--operator", is_flag=True, help="Also let them into Django admin.")
def add_user(name: str, role: str, slug: str, password_stdin: bool, operator: bool) -> None:
    """Add a person to a workspace. The server's first Owner is also an operator."""
    with server():
        from django.core.exceptions import ValidationError
        from django.db import transaction

        from workspaces import membership, operators
        from workspaces.actors import Actor
        from workspaces.models import CURRENT_MEMBER, Member, User, Workspace

        person = User.objects.filter(username=name).first()
        password = _password(password_stdin) if person is None else None
        try:
            with transaction.atomic():
                workspace = Workspace.objects.filter(slug=slug).first()
                if workspace is None:
                    workspace = Workspace(slug=slug, name=slug.capitalize())
                    workspace.full_clean()
                    workspace.save()
                if person is None:
                    person = User(username=name)
                    person.set_password(password)
                    person.full_clean()
                    person.save()
                elif password_stdin:
                    click.echo(f"{name} already has an account, and keeps its password.", err=True)
                is_first = not (
                    Member.objects.filter(role="owner") or User.objects.filter(is_superuser=True)
                )
                if operator or (role == "owner" and is_first):
                    operators.appoint(person)
                member = workspace.members.filter(CURRENT_MEMBER, user=person).first()
                if operator and member:
                    done = f"{name} is an operator, and stays in {slug} as {member.role}."
                else:
                    membership.add(Actor.server(workspace, OPERATOR), person, role)
                    done = f"Added {name} to {slug} as {role}."
        except ValidationError as error:
            causes = (f"{field}: {' '.join(texts)}" for field, texts in error.message_dict.items())
            raise click.ClickException(" ".join(causes)) from None
    click.echo(done)
    if not person.has_usable_password():
        click.echo(f"To let them sign in: dibs manage changepassword {name}")


def _password(from_stdin: bool) -> str | None:
    if from_stdin:
        password = sys.stdin.readline().rstrip("\r\n")
        if not password:
            raise click.ClickException("Standard input held no password.")
        return password
    if sys.stdin.isatty():
        return click.prompt("Password", hide_input=True, confirmation_prompt=True)
    return None


@click.group()
def key() -> None:
    """Manage agents' keys, on the server."""


@key.command("add")
@click.argument("agent")
@click.option("--user", "username", required=True, help="The member whose agent this is.")
@click.option("--scope", default="work", type=click.Choice(["read", "work", "manage"]))
@click.option("--project", default="", help="Limit the key to this project.")
@click.option("--workspace", "slug", help="Needed if the member is in several.")
def add_key(agent: str, username: str, scope: str, project: str, slug: str | None) -> None:
    """Make a key, and its agent if need be. Prints the key alone."""
    with server():
        from operations.runner import perform
        from workspaces.actors import Actor
        from workspaces.api.agents import create_key
        from workspaces.models import Workspace

        found = Workspace.objects.filter(members__user__username=username, members__removed_at=None)
        by_slug = {workspace.slug: workspace for workspace in found}
        slug = slug or (next(iter(by_slug)) if len(by_slug) == 1 else "default")
        if slug not in by_slug:
            hint = f"Pass --workspace: {', '.join(by_slug)}." if by_slug else "See `dibs user add`."
            raise click.ClickException(f"{username} is not a member of {slug}. {hint}")
        arguments = {"agent": agent, "user": username, "scope": scope, "project": project}
        click.echo(perform(create_key, Actor.server(by_slug[slug], OPERATOR), arguments)["secret"])


@click.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def manage(arguments: tuple[str, ...]) -> None:
    """Run one of Django's commands."""
    load_django()

    from django.core.management import execute_from_command_line

    execute_from_command_line(["dibs manage", *arguments])


@click.command()
def verify() -> None:
    """Check the history of holds, and the inbox against the tracked work."""
    with server():
        from hosting.verify import faults

        count = 0
        for fault in faults():
            click.echo(fault)
            count += 1
    if count:
        raise click.ClickException(f"Faults found: {count}.")
    click.echo("No faults found.")
