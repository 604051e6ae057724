"""The repository's defaults for `dibs run`.

They come from the default branch alone: an agent that could edit them could choose its own check.
"""

import os
import time
import tomllib
from dataclasses import dataclass, field, fields
from typing import Any

from dibs.client import DibsError
from dibs.commands.output import say
from dibs.plugin.checkout import Checkout
from dibs.runner.git import GitError
from dibs.runner.programs.clients import CLIENTS
from dibs.runner.worktrees.repository import USUAL_DEFAULTS, Repository

FILE = "dibs.toml"
FETCH_SECONDS = 60


@dataclass(frozen=True)
class Defaults:
    client: str = ""
    setup: str = ""
    verify: str = ""
    prompt: str = ""
    allow: list[str] = field(default_factory=list)


def read_defaults(*, fetch: bool) -> Defaults:
    """Without `fetch`, the remote is left alone unless the repository is known to have the file."""
    checkout = Checkout()
    if not checkout.git_folder:
        return Defaults()
    repository = Repository(checkout)
    commit = _last_fetched(repository)
    if not repository.remote or fetch or _file_at(repository, commit):
        deadline = time.monotonic() + FETCH_SECONDS
        try:
            branch = repository.published(gives_up=lambda: time.monotonic() > deadline).default
            repository.fetch([branch], gives_up=lambda: time.monotonic() > deadline)
            commit = branch.commit
        except GitError as error:
            say(f"dibs: any {FILE} is read as it was last fetched. {error}", err=True)
        except DibsError:  # There is no default branch yet.
            return Defaults()
    blob = _file_at(repository, commit)
    return _parsed(repository.git("cat-file", "blob", blob)) if blob else Defaults()


def _last_fetched(repository: Repository) -> str:
    refs = (f"refs/remotes/{repository.remote}/{name}" for name in ("HEAD", *USUAL_DEFAULTS))
    return next(filter(None, map(repository.git.resolve, refs)), "") if repository.remote else ""


def _file_at(repository: Repository, commit: str) -> str:
    return commit and repository.git.resolve(f"{commit}:{FILE}")


def _parsed(text: str) -> Defaults:
    where = f"{FILE} on the default branch"
    try:
        settings = tomllib.loads(os.fsencode(text).decode("utf-8-sig").removesuffix("\r"))
    except ValueError as error:
        raise DibsError(f"{where} is not valid TOML in UTF-8: {error}.") from None
    for name, value in settings.items():
        if fault := _fault_of(name, value):
            raise DibsError(f"{where}: {fault}.")
    return Defaults(**settings)


def _fault_of(name: str, value: Any) -> str:
    names = [each.name for each in fields(Defaults)]
    if name not in names:
        return f"there is no setting `{name}`. The settings are {', '.join(names)}"
    if name == "allow":
        is_list = isinstance(value, list) and all(isinstance(each, str) for each in value)
        return "" if is_list else '`allow` must be a list of commands, such as ["make build"]'
    if not isinstance(value, str):
        return f"`{name}` must be text in quotes"
    if name == "client" and value not in CLIENTS:
        return f"`client` must be one of {', '.join(CLIENTS)}"
    return ""
