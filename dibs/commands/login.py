"""`login` and `logout`."""

from urllib.parse import urlsplit

import click

from dibs.client import Client, DibsError
from dibs.client.connection import is_loopback
from dibs.client.logins import (
    checked_key,
    find_login,
    forget_login,
    logins_path,
    normal_url,
    setting,
    store_login,
    stored_logins,
)
from dibs.commands.base import Invocation, client_command
from dibs.commands.output import read_secret, say


@client_command()
@click.argument("url")
@click.option("--key-stdin", is_flag=True, help="Read standard input even if DIBS_KEY is set.")
def login(this: Invocation, url: str, key_stdin: bool) -> None:
    """Check a key against a server, and store it for that server alone.

    The key comes from DIBS_KEY, a pipe or a prompt, so that it stays out of the shell's history.
    It becomes the default; with --agent it is kept beside the default, under that name.
    """
    url = normal_url(url)
    with Client(url, _read_key(key_stdin), retries=1) as client:
        me = client.whoami()
    if this.agent and this.agent.casefold() != me["agent"].casefold():
        raise DibsError(f"That key is the agent {me['agent']}'s, not {this.agent}'s.")
    store_login(client.login._replace(agent=me["agent"]), default=not this.agent)
    connect = "dibs connect claude" + (f" --agent {me['agent']}" if this.agent else "")
    this.show(
        me,
        lambda _: (
            f"Logged in to {url} as the agent {me['agent']} ({me['person']}, scope {me['scope']})."
            f"\nThe key is in {logins_path()}. Next, in a repository: {connect}"
        ),
    )
    if url.startswith("http:") and not is_loopback(urlsplit(url).hostname):
        say("Warning: over http, anyone on the network can read this key.", err=True)


@client_command()
def logout(this: Invocation) -> None:
    """Forget a stored key. It stays valid until it is revoked on the server."""
    chosen = find_login(agent=this.agent)
    if chosen not in stored_logins():
        raise DibsError("The key in use comes from DIBS_KEY, and is not stored.")
    forget_login(chosen)
    forgotten = {"url": chosen.url, "agent": chosen.agent}
    this.show(forgotten, lambda _: f"Forgot the key of {chosen.agent} at {chosen.url}.")


def _read_key(from_stdin: bool) -> str:
    if not from_stdin and (key := setting("DIBS_KEY")):
        say("Taking the key from DIBS_KEY. To give another, add --key-stdin.", err=True)
        return key
    return checked_key(read_secret("Key"))
