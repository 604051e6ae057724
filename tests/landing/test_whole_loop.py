"""Forty issues go from a backlog to main with nobody watching, and are judged from the remote."""

import re
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack, closing

import pytest

from dibs.client import Client
from tests.agent.machine import Machine
from tests.landing import agents
from tests.night.run import issues
from tests.support.services import eventually

CHECK = "sh check.sh"
FILES = {
    "check.sh": 'test -z "$(sort ports/* | uniq -d)" && ! grep "^<<<<<<<" menu\n',
    "menu": "item-0\n",
    "ports/web": "8000\n",
    "features/0": "finished\n",
}
PLAIN, MENU, PORT, SLOPPY = "is right", "edits the menu", "takes a port", "is sloppy"
CHAINS = [
    *2 * [[MENU, PLAIN, SLOPPY, MENU, PLAIN]],
    *2 * [[PORT, PLAIN, PLAIN, PORT, PLAIN]],
    *3 * [[PLAIN, SLOPPY, PLAIN, PLAIN, PLAIN]],
    [PLAIN, PLAIN, PLAIN, "is hopeless", PLAIN],
]
POSSIBLE = {f"WEB-{number}" for number in range(1, 39)}
PATIENCE = 900


@pytest.mark.slow
@pytest.mark.only_on("sqlite")
@pytest.mark.timeout(2 * PATIENCE)
def test_every_possible_issue_lands_once_on_a_green_main_after_its_blocker(installation, tmp_path):
    remote, logs = tmp_path / "remote.git", []
    with ExitStack() as stack:
        lead = stack.enter_context(Client(installation.url, installation.owner_key("lead")))
        installation.serve()
        blockers = file_backlog(lead)
        judge = share_a_repository(tmp_path / "judge", remote)

        def start(name, *command):
            machine = stack.enter_context(closing(Machine(tmp_path / name)))
            machine.git("remote", "add", "origin", remote)
            key = installation.run("key", "add", name, "--user", "ana").stdout.strip()
            logs.append(machine.folder / "output")
            output = stack.enter_context(logs[-1].open("w"))
            env = {"DIBS_URL": installation.url, "DIBS_KEY": key}
            return machine.spawn(*command, env=env, stdout=output, stderr=output)

        def having(status):
            assert all(each.poll() is None for each in team), [log.read_text() for log in logs]
            return {each["ref"] for each in issues(lead) if each["status"] == status}

        run, agent = (
            ("run", "--worktree", "--loop", "--backoff=0.2"),
            (sys.executable, agents.__file__),
        )
        team = [
            start("builder", *run, "--agents=4", "--verify", CHECK, "--", *agent),
            *(start(name, *run, "--source=review", "--", *agent) for name in ("first", "second")),
        ]
        # So the chains' first issues all start from one commit, and some are sure to clash.
        eventually(lambda: len(having("in_review")) == len(CHAINS), PATIENCE)
        land = ("land", "--project=WEB", "--loop", "--verify", CHECK)
        team += [start(name, *land) for name in ("left", "right")]
        eventually(lambda: time.sleep(1) or having("done") == POSSIBLE, PATIENCE)
        for process in team:
            process.terminate()
        assert [process.wait(PATIENCE) for process in team] == [143] * len(team)
        landed = {each["ref"]: each["merged_commit"] for each in issues(lead)}
        assert lead.get_task("bug:WEB-40")["attempts"] == []

    git = judge.git
    git("fetch", "-q")
    tips = git("log", "-g", "--format=%H", "main", cwd=remote).split()
    assert tips == git("rev-list", "--first-parent", "origin/main").split()[: len(tips)]
    assert Counter(tips[:-1]) == Counter(landed[ref] for ref in POSSIBLE)
    for tip in tips:
        git("checkout", "-q", tip)
        assert subprocess.run(CHECK, shell=True, cwd=judge.repo).returncode == 0, tip
    for ref in POSSIBLE:
        feature = f"features/{ref[4:]}"
        assert git("show", f"{landed[ref]}:{feature}") == "finished"
        assert not git("ls-tree", f"{landed[ref]}^", feature)
        started_from = git("log", "--reverse", "--format=%P", "--remotes", "--", feature).split()[0]
        assert started_from in tips
        assert all(tips.index(started_from) <= tips.index(landed[each]) for each in blockers[ref])
    assert git("show", "origin/main:menu") == "item-0 item-1 item-4 item-6 item-9"
    endings = set(re.findall(r"merge:WEB-\d+ (\w+)\.", "".join(log.read_text() for log in logs)))
    assert endings - {"interrupted"} == {"completed", "conflict", "check_failed"}
    assert not list(tmp_path.glob("*/home/.local/state/dibs/*/worktrees/*"))


def file_backlog(lead):
    """Returns each issue's blockers."""
    lead.call("create_project", key="WEB", name="Web shop")
    lead.call("update_project", project="WEB", agent_review=True)
    blockers = {}
    for chain in CHAINS:
        earlier = []
        for title in chain:
            ref = lead.create_issue("WEB", title, assignee="any_agent", blocked_by=earlier)["ref"]
            blockers[ref] = earlier
            earlier = [ref]
    return blockers


def share_a_repository(folder, remote):
    """The remote keeps a log of each commit that main points at."""
    machine = Machine(folder)
    machine.git("init", "-q", "--bare", "-b", "main", remote)
    machine.git("config", "core.logAllRefUpdates", "true", cwd=remote)
    for name, text in FILES.items():
        (machine.repo / name).parent.mkdir(exist_ok=True)
        (machine.repo / name).write_text(text)
    machine.git("add", "-A")
    machine.git("commit", "-qm", "Add the shop")
    machine.git("remote", "add", "origin", remote)
    machine.git("push", "-q", "origin", "main")
    return machine
