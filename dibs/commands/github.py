"""`dibs connect github`: the checkout's repository, a token, and the first sync."""

import re
import sys
from typing import Any
from urllib.parse import urlsplit

import click

from dibs.client import DibsError
from dibs.client.base import given
from dibs.client.logins import setting
from dibs.commands.base import ERROR, Invocation, options
from dibs.commands.output import read_secret, say
from dibs.plugin.checkout import ask_git

PUBLIC_API = "https://api.github.com"
REMOTE = re.compile(
    r"(?:(?P<scheme>\w+)://)?(?:[^@/]*@)?(?P<host>[\w.-]+)(?::(?P<port>\d+)(?=/))?[:/]/?"
    r"(?P<name>[\w.-]+/[\w.-]+?)(?:\.git)?/?"
)

github_options = options(
    click.option("--project", metavar="KEY", help="For github: the project, if there are several."),
    click.option("--repository", metavar="OWNER/NAME", help="For github: if it is not origin."),
    click.option("--api-url", metavar="URL", help="For github: an Enterprise server's API."),
    click.option("--pool-label", metavar="NAME", help="For github: `agent` unless given."),
    click.option(
        "--write-back/--no-write-back",
        default=None,
        help="For github: comment, open pull requests and close issues there.",
    ),
    click.option("--token-stdin", is_flag=True, help="For github: read the token from a pipe."),
)


def connect_github(
    this: Invocation,
    undo: bool,
    *,
    project: str | None,
    repository: str | None,
    api_url: str | None,
    token_stdin: bool,
    **settings: Any,
) -> None:
    project = project or _only_project(this)
    if undo:
        removed = this.client.call("disconnect_github", project=project)
        this.show(removed, lambda _: f"{project} is disconnected from {removed['deleted']}.")
        return
    remote = REMOTE.fullmatch(ask_git("remote", "get-url", "origin"))
    if not (repository := repository or (remote and remote["name"])):
        raise DibsError("This checkout has no origin on GitHub. Give --repository OWNER/NAME.")
    if linked := "://" in repository and REMOTE.fullmatch(repository):
        remote = linked
    is_guess = api_url is None
    api_url = api_url or api_of(remote)
    token = _token(api_url, is_guess, token_stdin)
    arguments = given(repository=repository, api_url=api_url, token=token, **settings)
    connection = this.client.call("connect_github", project=project, **arguments)
    say(f"Reading {connection['repository']}. A large repository takes some minutes.", err=True)
    this.client.call("sync_github", project=project)
    connection = this.client.call("get_github_connection", project=project)
    this.show(connection, _in_words)
    if connection["sync"]["problem"]:
        sys.exit(ERROR)


def _only_project(this: Invocation) -> str:
    keys: list[str] = [each["key"] for each in this.client.call("list_projects")["items"]]
    if len(keys) != 1:
        raise click.UsageError(f"Give --project. The projects are: {', '.join(keys) or 'none'}.")
    return keys[0]


def api_of(remote: re.Match[str] | None) -> str:
    host = remote["host"].lower() if remote else "github.com"
    if not remote or host in ("github.com", "ssh.github.com", "www.github.com"):
        return PUBLIC_API
    if "." not in host or host.startswith("github.com"):
        raise DibsError(f"{host} looks like an SSH alias. Give --api-url, such as {PUBLIC_API}.")
    if host.endswith(".ghe.com"):
        return f"https://api.{host}"
    port = f":{remote['port']}" if remote["port"] and remote["scheme"] == "https" else ""
    return f"https://{host}{port}/api/v3"


def _token(api_url: str, is_guess: bool, from_stdin: bool) -> str:
    """A token for github.com is not sent to a host that only the remote's URL names."""
    host = urlsplit(api_url).hostname or ""
    is_githubs = api_url == PUBLIC_API or host.endswith(".ghe.com")
    names = [] if is_githubs else ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"]
    names += ["GH_TOKEN", "GITHUB_TOKEN"] if is_githubs or not is_guess else []
    for name in () if from_stdin else names:
        if token := setting(name):
            say(f"Taking the token for {host} from {name}.", err=True)
            return token
    if token := read_secret(f"Token for {host}"):
        return token
    raise DibsError(f"Give a token for {host}: in {names[0]}, or on standard input.")


def _in_words(connection: Any) -> str:
    sync, label = connection["sync"], connection["pool_label"]
    did = [f"{name.replace('_', ' ')}: {count:,}" for name, count in sync["did"].items() if count]
    lines = [
        f"{connection['project']} is connected to {connection['repository']}.",
        f"Synced. {', '.join(did).capitalize()}." if did else "",
        f"Problem: {sync['problem']}" if sync["problem"] else "",
        f"Dibs polls each minute. An issue with the label `{label}` enters the pool.",
        "" if connection["write_back"] else "It writes nothing to GitHub without --write-back.",
    ]
    return "\n".join(filter(None, lines))
