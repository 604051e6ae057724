"""The commands of the README and the tutorial, read from the Markdown and run by a shell."""

import json
import re
import shlex
import shutil
import urllib.parse
import urllib.request
from contextlib import closing
from pathlib import Path

import pytest

from tests.editors.clients import ClaudeCode, Codex
from tests.editors.conversation import Conversation
from tests.editors.test_run_with import publish
from tests.support.installation import PASSWORD
from tests.support.services import eventually, free_port

pytestmark = [pytest.mark.only_on("sqlite"), pytest.mark.timeout(900)]

ROOT = Path(__file__).parents[2]
BACKLOG = [
    {"number": 1, "title": "Add a cart", "state": "OPEN", "assignees": []},
    {"number": 2, "title": "Kim has this", "state": "OPEN", "assignees": [{"login": "kim"}]},
]


def commands_of(page):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    return [line for line in "".join(blocks).splitlines() if line]


def in_the_clone(lines):
    return ["bash", "-euxo", "pipefail", "-c", "\n".join([f"cd {shlex.quote(str(ROOT))}", *lines])]


def create_account(link):
    browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
    form = browser.open(link).read().decode()
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', form)[1]
    fields = dict.fromkeys(re.findall(r'name="(\w*password\w*)"', form), PASSWORD)
    fields |= {"username": "ana", "csrfmiddlewaretoken": token}
    assert browser.open(link, urllib.parse.urlencode(fields).encode()).url.endswith("/board")


@pytest.fixture
def follow(machine):
    """Runs a page's first command in one terminal, opens its link, and runs the rest in another."""
    port = free_port()  # 8000 may be in use, so the environment names another.
    machine.env |= {"ARGS": f"--port {port}", "DIBS_PUBLIC_URL": f"http://127.0.0.1:{port}"}
    (machine.home / ".gitconfig").write_text("[user]\nname = Ana\nemail = ana@example.com\n")
    (machine.folder / "bin/make").symlink_to(shutil.which("make"))

    def follow(serve, lines, *, repository, file, text):
        with closing(Conversation(None, in_the_clone([serve]), machine)) as server:

            def link():
                assert server.process.poll() is None, server.log.read_text()
                return re.search(r"(http\S+/join/\S+)\n", server.log.read_text())

            eventually(link, 120, "the first Owner's link")
            create_account(link()[1])
            with closing(Conversation(builder.model, in_the_clone(lines), machine)) as talk:
                talk.listen()
                worktrees = machine.git("worktree", "list", "--porcelain", cwd=repository)
                path = f"{re.findall('^worktree (.*)', worktrees, re.M)[-1]}/{file}"
                write = builder.write(path)
                talk.step(write._replace(arguments=write.arguments | {"content": text}))
                talk.hand_over(f"I added {file}.", reviewer.model)
                assert f"I added {file}." in talk.opening
                talk.step(reviewer.dibs("review_issue", ref="WEB-1", verdict="approve"))
                output = talk.finish()
            assert machine.json("call", "get_issue", "ref=WEB-1")["status"] == "done"
            assert "Traceback" not in output + server.log.read_text()
            return output

    with closing(ClaudeCode(machine)) as builder, closing(Codex(machine)) as reviewer:
        builder.install()
        reviewer.install()
        yield follow


def test_the_tutorial_lands_an_issue(machine, follow):
    serve, *lines = commands_of("docs/tutorial.md")
    repository = machine.home / "dibs-tutorial"
    output = follow(serve, lines, repository=repository, file="hello.sh", text="echo Hello\n")
    assert output.endswith("+ sh hello.sh\nHello\n")
    assert "Merge WEB-1" in machine.git("log", "-1", "main", cwd=repository)


def test_the_readme_takes_a_backlog_to_main(machine, follow):
    serve, test, *lines = commands_of("README.md")
    assert test.partition("#")[0].strip() in (ROOT / ".ci/run").read_text().splitlines()

    gh = machine.folder / "bin/gh"
    gh.write_text(f"#!/bin/sh\necho {shlex.quote(json.dumps(BACKLOG))}\n")
    gh.chmod(0o755)
    (machine.home / "shop").symlink_to(machine.repo)
    (machine.repo / "Makefile").write_text("test:\n\ttest -f cart.py\n")
    remote = machine.folder / "remote.git"
    machine.git("init", "-q", "--bare", "-b", "main", remote)
    machine.git("remote", "add", "origin", remote)
    publish(machine)

    follow(serve, lines, repository=machine.repo, file="cart.py", text="pass\n")
    assert machine.git("show", "main:cart.py", cwd=remote) == "pass"
