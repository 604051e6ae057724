import click
import pytest

from dibs.client import DibsError
from dibs.commands.run_choices import Choices, choose

NO_FLAGS = Choices((), None, None, (), None, None)
DEFAULTS = """\
client = "codex"
setup = "make setup"
verify = "make test"
prompt = "Be brief."
allow = ["make build"]
"""

pytestmark = pytest.mark.usefixtures("programs")


def chosen(**flags):
    return choose(NO_FLAGS._replace(**flags), worktree=False)


def commit(machine, content, cwd=None):
    content = content if isinstance(content, bytes) else content.encode()
    ((cwd or machine.repo) / "dibs.toml").write_bytes(content)
    machine.git("add", ".", cwd=cwd)
    machine.git("commit", "-q", "-m", "Defaults", cwd=cwd)


def test_the_file_gives_the_defaults_and_flags_win(machine):
    commit(machine, "\ufeff" + DEFAULTS.replace("\n", "\r\n"))
    program, *commands = chosen(words=("--model", "large"))
    assert commands == ["make setup", "make test"]
    assert (program.name, program.arguments) == ("codex", ("--model", "large"))
    assert (program.instructions, program.allow) == ("Be brief.", ["make build"])

    program, *commands = chosen(client="claude", prompt="", allow=("ls",), setup="", verify="tox")
    assert commands == [None, "tox"]
    assert (program.name, program.instructions, program.allow) == ("claude", "", ("ls",))
    program, _, verify = chosen(words=("sh", "fix.sh"))
    assert (program.name, verify) == ("sh", "make test")


def test_an_agents_branch_and_the_working_tree_are_not_read(machine):
    commit(machine, DEFAULTS)
    machine.git("switch", "-q", "-c", "dibs/WEB-1")
    commit(machine, 'verify = "true"')
    (machine.repo / "dibs.toml").write_text('verify = "exit 0"')
    assert chosen().verify == "make test"


def test_it_is_fetched_afresh_and_read_as_last_fetched_when_the_remote_is_away(machine, capsys):
    remote = machine.folder / "remote"
    machine.git("clone", "-q", ".", remote)
    machine.git("remote", "add", "origin", remote)
    commit(machine, DEFAULTS, cwd=remote)
    commit(machine, 'verify = "not pushed"')
    assert chosen().verify == "make test"

    remote.rename(machine.folder / "away")
    assert chosen().verify == "make test"
    assert "as it was last fetched" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ('verfy = "x"', "no setting `verfy`. The settings are client, setup, verify"),
        ("\nverify = make test", "not valid TOML.*line 2"),
        (b'prompt = "caf\xe9"', "not valid TOML in UTF-8"),
        ('verify = ["make"]', "`verify` must be text"),
        ('allow = "make"', "`allow` must be a list"),
        ('client = "cursor"', "one of claude, codex, gemini"),
    ],
)
def test_a_bad_file_is_refused_by_name(machine, content, complaint):
    commit(machine, content)
    with pytest.raises(DibsError, match=f"dibs.toml on the default branch.*{complaint}"):
        chosen(client="claude")


def test_what_cannot_be_run_is_refused(programs):
    with pytest.raises(click.UsageError, match="Say what to run"):
        chosen()
    with pytest.raises(click.UsageError, match="go with --with"):
        chosen(words=("sh",), prompt="Be brief.")
    (programs / "gemini").unlink()
    with pytest.raises(DibsError, match="npm install -g @google/gemini-cli"):
        chosen(client="gemini")


def test_a_client_that_no_budget_in_dollars_limits_says_so(capsys):
    for client in ("claude", "codex", "gemini"):
        chosen(client=client)
        assert ("only daily_budget_tokens" in capsys.readouterr().err) == (client != "claude")
