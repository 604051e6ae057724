"""The manual's links lead somewhere, and its commands and error codes exist."""

import re
import shlex
from pathlib import Path

import click
import pytest

from dibs.commands import cli
from operations.refusal import STATUS_BY_CODE

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@each_page
def test_commands_and_their_flags_exist(page):
    examples = "\n".join(re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL))
    for line in re.findall(r"(?:^|[ (])dibs ([a-z][^|#)\n\\]*)", examples, re.MULTILINE):
        command, words = cli, shlex.split(re.sub("[\"']", "", line.partition(" -- ")[0]))
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), words.pop(0))
            assert command, line
        flags = {flag for parameter in command.params for flag in parameter.opts}
        used = {word.partition("=")[0] for word in words if word.startswith("--")}
        assert command.name == "manage" or used <= flags, line


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"{page.name})" not in readme] == []


def test_every_error_code_is_documented():
    reference = (ROOT / "docs/api.md").read_text()
    assert [code for code in STATUS_BY_CODE if f"`{code}`" not in reference] == []
