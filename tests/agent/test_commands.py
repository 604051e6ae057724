"""What the commands add to the API: logins, sessions, text for people, and exit statuses."""

import json
import shutil
import stat

import click
import pytest

from dibs.commands.call import parse_pairs
from dibs.commands.digest import chart
from tests.agent.machine import Machine
from tests.support.services import free_port

pytestmark = pytest.mark.only_on("sqlite")


def test_login_checks_a_key_and_stores_it_privately(machine, live_url, alpha, beta):
    logins = machine.home / ".config/dibs/logins.json"
    assert "dibs login" in machine.dibs("inbox", status=1).stderr
    assert "does not know the key" in machine.dibs("login", live_url, input="bad", status=1).stderr
    machine.dibs("login", live_url, "--agent", "beta", input=alpha.key, status=1)
    assert not logins.exists()

    done = machine.dibs("login", f"{live_url}/board", input=f"{alpha.key}\r\n")
    assert alpha.key not in done.stdout + done.stderr
    done = machine.dibs("login", live_url, "--agent", "beta", env={"DIBS_KEY": beta.key})
    assert "from DIBS_KEY" in done.stderr and "connect claude --agent beta" in done.stdout
    mistyped = machine.dibs("inbox", env={"DIBS_URL": f"{live_url}/x"}, status=1)
    assert f"only at {live_url}. Check the URL" in mistyped.stderr
    assert stat.S_IMODE(logins.stat().st_mode) == 0o600
    assert machine.json("call", "whoami")["agent"] == "alpha"
    assert machine.json("call", "whoami", "--agent", "beta")["agent"] == "beta"

    machine.dibs("logout")
    assert alpha.key not in logins.read_text() and beta.key in logins.read_text()


def test_a_dead_server_is_one_line_and_status_1(machine):
    url = f"http://127.0.0.1:{free_port()}"
    done = machine.dibs("next", env={"DIBS_URL": url, "DIBS_KEY": "key"}, status=1)
    assert done.stderr == f"dibs: Cannot reach Dibs at {url}: Connection refused.\n"


def test_a_worktrees_commands_are_one_holder(laptop, boss):
    task_id = boss.pool_issue()
    (laptop.repo / "src").mkdir()
    assert f"Leased {task_id}" in laptop.dibs("next").stdout
    assert "You already hold" in laptop.dibs("claim", task_id, cwd=laptop.repo / "src").stdout
    assert "(you)" in laptop.dibs("status").stdout
    assert laptop.dibs("next", status=4).stdout == "No work.\n"

    copy = shutil.copytree(laptop.repo, laptop.folder / "copy")
    for other in (laptop.worktree("other"), copy, laptop.home):
        assert "Held by alpha" in laptop.dibs("claim", task_id, cwd=other, status=3).stderr
    assert laptop.json("complete", task_id, "--session", "x", status=3)["code"] == "lease_lost"
    assert laptop.dibs("complete", task_id).stdout == f"Completed {task_id}.\n"


def test_commands_work_where_no_session_file_can_be_written(laptop, boss):
    task_id = boss.pool_issue()
    (laptop.repo / ".git/dibs").write_text("In the way.")
    laptop.dibs("next")
    laptop.dibs("start", "WEB")
    assert laptop.json("complete", task_id)["lease"]["state"] == "completed"
    assert laptop.json("merged")["claim"]["end_reason"] == "merged"


def test_a_tasks_text_cannot_drive_the_terminal(laptop, boss, beta):
    text = "a\x1b]0;title\x07\x9b2J\rb\u202ec"
    task_id = boss.pool_issue(title=text, description=text, repro_command=text)
    beta.update(beta.claim_task(task_id=task_id)["lease"], "release", note=text)
    for words in (
        ["inbox", "--explain"],
        ["changes", "--project=WEB"],
        ["next"],
        ["inbox", "--json"],
    ):
        printed = laptop.dibs(*words, input=b"").stdout.decode()
        assert printed and not set(printed) & set("\x1b\x07\x9b\r\u202e")


def test_a_merge_is_confirmed_from_another_checkout_after_the_worktree_is_gone(laptop, boss):
    boss.pool_issue()
    feature = laptop.worktree("feature")
    assert "on the branch feature" in laptop.dibs("start", "web-1", cwd=feature).stdout
    laptop.git("worktree", "remove", feature)

    assert "Claimed on this machine: WEB-1" in laptop.dibs("merged", status=1).stderr
    claim = laptop.json("merged", "web-1")["claim"]
    assert (claim["end_reason"], claim["commit"]) == ("merged", laptop.git("rev-parse", "HEAD"))
    assert laptop.json("merged", "WEB-1")["already_done"]
    assert boss.get_issue(ref="WEB-1")["status"] == "done"


def test_a_merge_stands_when_the_closing_is_refused(laptop, boss, beta):
    lease = beta.claim_task(task_id=boss.pool_issue())["lease"]
    laptop.dibs("start", "WEB")
    done = laptop.dibs("merged", "--close", status=1)
    assert "has ended: merged" in done.stdout and "beta" in done.stderr
    beta.update(lease, "release")
    laptop.dibs("merged", "--close")
    assert boss.get_project(project="WEB")["status"] == "completed"


def test_stop_ends_only_what_is_this_checkouts(laptop, boss):
    other = laptop.worktree("other")
    assert "Nobody has a claim" in laptop.dibs("stop", "WEB", status=1).stderr
    laptop.dibs("start", "WEB")
    assert laptop.json("stop", "WEB", cwd=other, status=3)["code"] == "claim_lost"
    assert "Asked alpha" in laptop.dibs("stop", "WEB", "--request", cwd=other).stdout
    assert "has ended: stopped" in laptop.dibs("stop", "--note", "Got to the form.").stdout
    assert "already ended" in laptop.dibs("stop").stdout
    assert "Got to the form." in laptop.dibs("start", "WEB", cwd=other).stdout


def test_a_bare_merge_does_not_finish_an_issue_that_was_given_up(laptop, boss):
    boss.pool_issue()
    laptop.dibs("start", "WEB-1")
    laptop.dibs("stop")
    laptop.dibs("start", "WEB", cwd=laptop.worktree("other"))
    assert "Claimed on this machine: WEB." in laptop.dibs("merged", status=1).stderr
    assert boss.get_issue(ref="WEB-1")["status"] == "open"


def test_two_agents_in_one_checkout_are_two_holders(laptop, beta, live_url):
    as_beta = {"DIBS_URL": live_url, "DIBS_KEY": beta.key}
    laptop.dibs("start", "WEB")
    assert "(you)" not in laptop.dibs("status", env=as_beta).stdout
    assert laptop.json("status", "--mine", env=as_beta)["claims"] == []
    assert "name the target" in laptop.dibs("merged", env=as_beta, status=1).stderr
    assert laptop.json("merged", "WEB", env=as_beta, status=1)["code"] == "forbidden"


def test_shared_options_may_come_before_the_command(laptop, boss):
    task_id = boss.pool_issue()
    grant = laptop.dibs("--json", "--session", "next", "--agent=alpha", "claim", task_id).stdout
    assert json.loads(grant)["lease"]["session_id"] == "next"
    for words in (["--json"], ["--agent"], ["--json", "nothing"]):
        laptop.dibs(*words, status=2)


def test_a_refusals_advice_names_commands(laptop, beta, boss):
    task_id = boss.pool_issue()
    beta.claim_task(task_id=task_id)
    assert "run `dibs next` for other work" in laptop.dibs("claim", task_id, status=3).stderr
    laptop.dibs("start", "WEB")
    complaint = laptop.dibs("start", "WEB", "--session=other", status=3).stderr
    assert "`dibs start --take-over`" in complaint and "expiring" not in complaint


def test_a_taker_keeps_the_old_branch_and_the_old_holder_is_told(laptop, boss, clock):
    old = laptop.worktree("old")
    laptop.dibs("start", "WEB", cwd=old)
    assert laptop.json("start", "WEB", "--take-over", status=3)["code"] == "takeover_too_early"
    clock.advance(minutes=15)
    assert laptop.json("start", "WEB", "--take-over")["claim"]["branch"] == "old"
    for _ in range(2):
        assert laptop.json("merged", "WEB", cwd=old, status=3)["code"] == "claim_lost"


def test_a_merge_from_another_machine_says_that_it_took_over(laptop, live_url, alpha, clock):
    laptop.dibs("start", "WEB")
    desktop = Machine(laptop.folder / "desktop")
    desktop.log_in(live_url, alpha)
    desktop.dibs("merged", "WEB", status=3)
    clock.advance(minutes=15)
    assert "Took over WEB first" in desktop.dibs("merged", "WEB").stdout


def test_changes_are_shown_until_they_are_acknowledged(laptop, boss):
    boss.pool_issue()
    assert "WEB-1" in laptop.dibs("changes", "--project=WEB").stdout
    assert "WEB-1" in laptop.dibs("changes", "--project=WEB", "--ack").stdout
    assert laptop.dibs("changes", "--project=WEB").stdout == "Nothing has changed.\n"


def test_a_manager_steers_the_inbox(machine, live_url, boss):
    machine.log_in(live_url, boss)
    high, low = boss.pool_issue(priority="high"), boss.pool_issue(priority="low")
    for words, inbox in [
        (["pin", low], [low, high]),
        (["pin", low, "--undo"], [high, low]),
        (["snooze", high, "2h"], [low]),
        (["snooze", high, "--undo"], [high, low]),
        (["pause", "web"], []),
        (["pause", "WEB", "--undo"], [high, low]),
        (["next"], [low]),
        (["release", high, "--question", "Which?"], [low]),
        (["next"], []),
        (["release", low, "--failed"], []),
        (["requeue", high, low, "--answer", "That one."], [high, low]),
    ]:
        machine.dibs(*words)
        assert boss.inbox() == inbox, words
    assert "Answer: That one." in machine.dibs("show", high).stdout
    machine.dibs("snooze", high, "soon", status=2)


def test_the_digest_puts_what_needs_a_person_first(laptop, boss, beta):
    for action, details in (("release", {"question": "Which page?"}), ("complete", {})):
        beta.update(beta.claim_task(task_id=boss.pool_issue())["lease"], action, **details)
    lease = boss.claim_task(task_id=boss.pool_issue(title="Merged by hand"))["lease"]
    boss.report_usage(task_id=lease["task_id"], generation=1, cost_usd=2)
    boss.confirm_merge(ref="WEB-3", commit="abc1234")
    text = laptop.dibs("digest", "--since=1h", "--project=WEB").stdout
    assert "1 landed, 2 waiting for you. Cost: at least $2.00." in text
    assert "Landed (cost $2.00)\n  WEB-3  Merged by hand (abc1234, " in text
    assert ["beta", "1", "0", "0", "2"] in [line.split() for line in text.splitlines()]
    assert text.index("Needs you") < text.index("Which page?") < text.index("Done")
    assert laptop.json("digest", "--until=2h")["totals"]["done"] == 0


def test_a_chart_keeps_its_peaks_and_its_width():
    assert (chart([0, 7, 3]), chart([0, 0])) == ("▁█▄", "▁▁")
    assert chart([0] * 599 + [5]) == "▁" * 59 + "█"


def test_call_takes_types_from_the_schema(laptop):
    issue = laptop.json(
        *("call", "create_issue", "project=WEB", "title=null", "labels=a,b", "labels=c"),
        *("assignee=any_agent", "description=123", "repro_command=a=b"),
    )
    fields = [issue[name] for name in ("title", "labels", "description", "repro_command")]
    assert fields == ["null", ["a", "b", "c"], "123", "a=b"]
    assert laptop.json("call", "update_issue", "ref=WEB-1", "assignee=null")["assignee"] is None
    assert laptop.json("call", "get_issue", status=1)["errors"] == {
        "ref": ["This field is required."]
    }
    assert "Did you mean get_issue" in laptop.dibs("call", "get_isue", status=1).stderr
    assert "string|null" in laptop.dibs("call", "create_issue", "--describe").stdout
    assert laptop.json("call", "claim_task", "--describe")["route"]["path"] == "/leases"
    assert "claim_task" in laptop.json("call")


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        ("integer", "-5", -5),
        ("integer", "five", "five"),
        ("number", "0.5", 0.5),
        ("boolean", "True", True),
        ("array", "", []),
        ("array", '["a,b"]', ["a,b"]),
        ("array", "https://x/a,b", ["https://x/a,b"]),
    ],
)
def test_values_for_call(kind, text, value):
    assert parse_pairs((f"a={text}",), {"a": {"type": kind}}) == {"a": value}


@pytest.mark.parametrize("pairs", [("a",), ("=1",), ("a=1", "a=2"), ("a:={",)])
def test_malformed_pairs_are_usage_errors(pairs):
    with pytest.raises(click.UsageError):
        parse_pairs(pairs, {})
