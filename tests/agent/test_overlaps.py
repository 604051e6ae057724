"""Footprints on their way from real checkouts: by the command, the plugin, the hook, the runner."""

import json
import shutil

import pytest

from dibs.plugin import background, footprints, hook
from holds.footprints.models import ChangedPath, Footprint
from tests.agent import hook_events
from tests.agent.machine import Machine
from tests.agent.raw_editor import RawEditor
from tests.agent.stub_server import StubServer
from tests.footprints.clones import clone_for, commit_cart, rewrite
from tests.support.services import eventually

pytestmark = [pytest.mark.only_on("sqlite"), pytest.mark.slow]


@pytest.fixture
def desktop(laptop, tmp_path, live_url, boss, beta):
    """Another clone, where `beta` holds WEB-1 and has rewritten line 10. WEB-2 is free."""
    commit_cart(laptop)
    machine = Machine(tmp_path / "desktop")
    clone_for(machine, laptop)
    machine.log_in(live_url, beta)
    machine.git("switch", "-qc", "fix/cart")
    machine.dibs("claim", boss.pool_issue())
    boss.pool_issue()
    rewrite(machine, 10, "theirs")
    assert machine.dibs("overlaps").stdout == "No overlaps.\n"
    yield machine
    machine.close()


def levels(machine):
    return [(each["level"], each["task"]) for each in machine.json("overlaps")["items"]]


def test_the_command_lists_them_and_no_source_text_is_sent(laptop, desktop):
    rewrite(laptop, 20, "swordfish")
    assert levels(laptop) == [("same_file", "bug:WEB-1")] and levels(desktop) == []
    laptop.dibs("claim", "bug:WEB-2")
    rewrite(laptop, 11, "swordfish")
    row = laptop.dibs("overlaps").stdout.splitlines()[1]
    assert row.split() == ["same_lines", "cart.py", "11", "bug:WEB-1", "beta", "fix/cart"]
    assert "alpha is working on WEB-2" in desktop.dibs("heartbeat", "bug:WEB-1").stdout

    status = {"held": ["WEB"], "turned_off": False, "default_branch": None, "stamp": None}
    with StubServer((200, status), (200, {"items": []})) as server:
        laptop.dibs("overlaps", env={"DIBS_URL": server.url, "DIBS_KEY": "key"})
    sent = server.requests[-1].body.decode()
    assert "cart.py" in sent and "swordfish" not in sent and str(laptop.repo) not in sent


def test_nothing_leaves_where_the_project_has_turned_them_off(laptop, desktop, boss, monkeypatch):
    boss.update_project(project="WEB", footprints=False)
    monkeypatch.setattr(footprints.Sender, "_send", lambda *_, **__: pytest.fail("It was sent."))
    rewrite(desktop, 12, "more")
    assert "nothing was sent" in desktop.dibs("overlaps").stdout
    desktop.dibs("complete", "bug:WEB-1")
    assert "nothing was sent" in laptop.dibs("overlaps").stdout  # It holds nothing.


def test_any_folder_will_do(laptop, desktop, tmp_path):
    laptop.dibs("claim", "bug:WEB-2")
    laptop.git("clone", "-q", "--depth=1", f"file://{laptop.repo}", tmp_path / "shallow")
    (tmp_path / "shallow/cart.py").write_text("")
    laptop.git("init", "-q", tmp_path / "empty")
    (tmp_path / "empty/cart.py").write_text("new")
    (tmp_path / "plain").mkdir()
    found = [laptop.json("overlaps", cwd=tmp_path / name) for name in ("shallow", "empty", "plain")]
    assert [len(each["items"]) for each in found] == [1, 0, 0] and found[2]["outside_git"]


def test_a_flood_of_long_paths_is_cut_to_fit_a_request(laptop, desktop):
    folder = laptop.repo.joinpath(*["語" * 80] * 3)
    folder.mkdir(parents=True)
    for number in range(700):
        (folder / f"{number}").write_text("x")
    rewrite(laptop, 10, "mine")
    laptop.dibs("claim", "bug:WEB-2")
    listed = laptop.dibs("overlaps").stdout
    assert "same_lines" in listed and "too large" in listed
    mine = Footprint.objects.get(hold__target="bug:WEB-2")
    assert mine.files_left_out and mine.file_count + mine.files_left_out == 701


@pytest.mark.parametrize("then", [(), ("switch", "-q", "main")])
def test_what_is_handed_in_is_what_waits_to_land(laptop, desktop, then):
    rewrite(desktop, 20, "last")
    desktop.git("commit", "-qam", "Fix")
    desktop.git(*then or ["status"])
    desktop.dibs("complete", "bug:WEB-1", "--branch", "fix/cart")
    rewrite(laptop, 20, "mine")
    (item,) = laptop.json("overlaps")["items"]
    assert (item["level"], item["state"]) == ("same_lines", "waiting_to_land")


def test_reserving_is_a_command_and_a_tool(laptop, desktop):
    assert "docs/**" in desktop.dibs("reserve", "docs/**").stdout
    editor = RawEditor(laptop, "--tools", "build")
    editor.call("claim_task", task_id="bug:WEB-2")
    (item,) = editor.call("reserve_paths", paths=["*.py"])["items"]
    assert (item["path"], item["level"]) == ("cart.py", "reserved")
    (laptop.repo / "docs").mkdir()
    (laptop.repo / "docs/a.md").write_text("A")
    assert [each["path"] for each in editor.call("list_overlaps")["items"]][1] == "docs/a.md"


def test_the_plugin_sends_it_by_itself(laptop, desktop):
    editor = RawEditor(laptop)
    editor.call("claim_task", task_id="bug:WEB-2")
    rewrite(laptop, 10, "mine")
    eventually(lambda: ChangedPath.objects.count() == 2, what="the footprint")
    assert levels(desktop) == [("same_lines", "bug:WEB-2")]
    assert levels(laptop) == [("same_lines", "bug:WEB-1")]  # and not its own editor's


def test_the_hook_sends_it_for_a_shell_session_and_only_when_changed(laptop, desktop, monkeypatch):
    monkeypatch.setattr(hook, "_detach", background.main)

    def after_tool():
        laptop.make_checks_due()
        event = hook.HookInput(
            json.dumps(hook_events.reads(laptop.repo)["claude"]).encode(), "claude"
        )
        return hook.after_tool(event, hook.time.time())

    laptop.dibs("claim", "bug:WEB-2")
    rewrite(laptop, 10, "mine")
    assert "an overlap with WEB-1" in after_tool()
    sent_at = Footprint.objects.get(hold__target="bug:WEB-2").reported_at
    assert after_tool() == ""
    assert Footprint.objects.get(hold__target="bug:WEB-2").reported_at == sent_at


@pytest.mark.parametrize("options", [(), ("--worktree",)])
def test_the_runner_sends_it_while_its_agent_works_and_at_the_end(laptop, desktop, options):
    shutil.copy(desktop.repo / "cart.py", laptop.home / "cart.py")
    script = (
        "sed s/theirs/mine/ ~/cart.py > cart.py; until [ -e ~/go ]; do sleep 0.1; done; echo > last"
    )
    runner = laptop.spawn("run", *options, "sh", "-c", script)
    eventually(lambda: ChangedPath.objects.count() == 2, what="the footprint")
    assert levels(desktop) == [("same_lines", "bug:WEB-2")]
    (laptop.home / "go").touch()
    assert runner.wait(60) == 0, runner.stderr.read()
    assert ChangedPath.objects.filter(path="last").exists()
    assert desktop.json("overlaps")["items"][0]["state"] == "waiting_to_land"


def test_building_on_the_other_s_branch_ends_the_clash(laptop, desktop):
    (desktop.repo / "tax.py").write_text("theirs")
    desktop.git("commit", "-qam", "Fix")
    laptop.git("switch", "-qc", "mine")
    laptop.git("pull", "-q", "--ff-only", desktop.repo, "fix/cart")
    laptop.dibs("claim", "bug:WEB-2")
    rewrite(laptop, 10, "mine")
    laptop.git("commit", "-qam", "More")
    desktop.git("add", ".")
    desktop.git("commit", "-qm", "Tax")
    assert levels(desktop) == levels(laptop) == []
    rewrite(desktop, 25, "more")
    assert levels(desktop) == [("same_file", "bug:WEB-2")]
    (laptop.repo / "tax.py").write_text("mine")
    assert levels(laptop)[0] == ("same_lines", "bug:WEB-1")


def test_a_session_s_name_in_another_folder_wipes_nothing(laptop, desktop):
    laptop.dibs("claim", "bug:WEB-2", "--session", "mine")
    rewrite(laptop, 10, "mine")
    laptop.dibs("overlaps", "--session", "mine")
    laptop.dibs("overlaps", "--session", "mine", cwd=laptop.worktree("clean"))
    assert levels(desktop) == [("same_lines", "bug:WEB-2")]


def test_work_that_is_handed_in_through_an_expired_lease_is_whole(clock, laptop, desktop):
    laptop.dibs("claim", "bug:WEB-2", "--session", "mine", "--ttl", 60)
    rewrite(laptop, 10, "mine")
    clock.advance(minutes=2)
    laptop.dibs("complete", "bug:WEB-2", "--session", "mine")
    assert levels(desktop) == [("same_lines", "bug:WEB-2")]
