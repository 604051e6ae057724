"""`dibs connect github`, from a checkout."""

import pytest

from dibs.client import DibsError
from dibs.commands import github as command
from tests.github.conftest import github  # noqa: F401
from tests.github.stand_in import TOKEN


def test_it_sets_everything_up_and_says_what_went_wrong(machine, live_url, boss, github):  # noqa: F811
    machine.log_in(live_url, boss)
    connect = ("connect", "github", "--api-url", github.url)
    assert "--repository" in machine.dibs(*connect, status=1).stderr
    machine.git("remote", "add", "origin", "git@github.example:acme/shop.git")
    assert "does not accept the token" in machine.dibs(*connect, input="wrong\n", status=1).stdout
    github.repo.open(labels=["agent"])
    done = machine.dibs(*connect, "--write-back", env={"GITHUB_TOKEN": TOKEN})
    assert "Issues created: 1" in done.stdout and TOKEN not in done.stdout + done.stderr
    assert boss.inbox() == ["bug:WEB-1"] and boss.get_github_connection(project="WEB")["write_back"]
    unsent = machine.dibs("connect", "github", env={"GITHUB_TOKEN": TOKEN}, status=1)
    assert "GH_ENTERPRISE_TOKEN" in unsent.stderr
    machine.dibs("connect", "claude", "--write-back", status=2)
    machine.dibs("connect", "github", "--undo")
    boss.refused("not_found").get_github_connection(project="WEB")


@pytest.mark.parametrize(
    ("remote", "api_url"),
    [
        ("git@github.com:acme/shop.git", "https://api.github.com"),
        ("https://me:secret@GitHub.com/acme/shop/", "https://api.github.com"),
        ("ssh://git@ssh.github.com:443/acme/shop.git", "https://api.github.com"),
        ("https://acme.ghe.com/acme/shop", "https://api.acme.ghe.com"),
        ("https://git.example:8443/acme/shop.git", "https://git.example:8443/api/v3"),
        ("ssh://git@git.example:2222/acme/shop", "https://git.example/api/v3"),
        ("git@github.com-work:acme/shop.git", None),
    ],
)
def test_the_repository_and_api_of_a_remote(remote, api_url):
    found = command.REMOTE.fullmatch(remote)
    assert found["name"] == "acme/shop"
    if api_url:
        assert command.api_of(found) == api_url
    else:
        with pytest.raises(DibsError, match="--api-url"):
            command.api_of(found)
