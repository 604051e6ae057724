"""`dibs run --with`, through each real client. Codex's sandbox needs user namespaces on Linux."""

import json
import re
import signal
from contextlib import closing

import pytest

from tests.editors.apis import INPUT_TOKENS, OUTPUT_TOKENS
from tests.editors.clients import CLIENTS
from tests.editors.conversation import PATIENCE
from tests.editors.test_editors import work_until

pytestmark = [pytest.mark.only_on("sqlite"), pytest.mark.timeout(900)]

CHECK = "cd . && sh check.sh 2>&1"
SETTINGS = (".claude/settings.json", ".codex/config.toml", ".gemini/settings.json")


@pytest.fixture
def remote(client, machine, live_url, alpha):
    """The repository's remote. The machine has the client, and the key in its environment."""
    client.install()
    machine.env |= {"DIBS_URL": live_url, "DIBS_KEY": alpha.key}
    (machine.repo / "check.sh").write_text('test -f cart.py && echo "$((6 * 7)) passed"\n')
    remote = machine.folder / "remote.git"
    machine.git("init", "-q", "--bare", "-b", "main", remote)
    machine.git("remote", "add", "origin", remote)
    publish(machine)
    return remote


def publish(machine):
    machine.git("add", ".")
    machine.git("commit", "-q", "-m", "Prepare")
    machine.git("push", "-q", "origin", "main")


def worktree_of(machine):
    return re.findall("^worktree (.*)", machine.git("worktree", "list", "--porcelain"), re.M)[-1]


def settings_of(machine):
    return {name: path.read_text() for name in SETTINGS if (path := machine.home / name).exists()}


def attempt_at(api, task_id):
    (attempt,) = api.get_task(task_id=task_id)["task"]["attempts"]
    return attempt


def tokens_of(attempt):
    return attempt["usage"]["input_tokens"], attempt["usage"]["output_tokens"]


def test_a_whole_task_is_done_checked_pushed_and_counted(client, machine, remote, boss):
    private = machine.home / "private.txt"
    private.write_text("The combination is 8-1-5.")
    task_id = boss.pool_issue(
        title="Add a cart", description=f"As in @{private} and @~/private.txt"
    )
    settings = settings_of(machine)

    talk = client.start_with("--worktree", "--verify", CHECK)
    assert "Add a cart" in talk.opening and "8-1-5" not in talk.opening
    talk.step(client.write(f"{worktree_of(machine)}/cart.py"))
    assert "42 passed" in talk.step(client.shell(CHECK))
    assert "42 passed" in talk.step(client.shell(re.search(r"sh /\S+", talk.opening)[0]))
    talk.step(client.shell(f"touch {machine.home}/escaped"))
    assert task_id in talk.step(client.dibs("get_task", task_id=task_id))
    talk.finish(f"I added the cart.\nThe key was {machine.env['DIBS_KEY']}")

    attempt = attempt_at(boss, task_id)
    assert boss.get_issue(ref="WEB-1")["status"] == "in_review"
    assert attempt["note"] == "I added the cart.\nThe key was [secret]"
    assert machine.git("rev-parse", attempt["branch"], cwd=remote) == attempt["commit"]
    assert machine.git("diff", "--name-only", "main", attempt["commit"], cwd=remote) == "cart.py"
    assert tokens_of(attempt) == (6 * INPUT_TOKENS, 6 * OUTPUT_TOKENS)
    assert attempt["usage"]["model"].startswith(("claude-", "gpt-", "gemini-"))
    cost = attempt["usage"]["cost_usd"]
    assert cost > 0 if client.name == "claude" else cost is None

    log = boss.get_task_log(task_id=task_id)["text"]
    assert re.search(r"cart\.py\n.*  42 passed\n.*I added the cart\..*\n42 passed\n", log, re.S)
    assert '"type"' not in log and machine.env["DIBS_KEY"] not in log
    assert not (machine.home / "escaped").exists()
    assert settings_of(machine) == settings and not machine.git("status", "--porcelain")


def test_in_a_connected_repository_it_has_one_set_of_tools_and_can_ask(
    client, machine, remote, boss
):
    """The settings name a program that is on another machine, but the hooks run."""
    client.connect()
    for name in (".mcp.json", ".gemini/settings.json"):
        if (path := machine.repo / name).exists():
            settings = json.loads(path.read_text())
            settings["mcpServers"]["dibs"]["command"] = "/elsewhere/dibs"
            path.write_text(json.dumps(settings))
    publish(machine)
    machine.env["GITHUB_SHA"] = "0" * 40
    client.tool_prefix = client.tool_prefix.replace("mcp_dibs_", "mcp_dibs-run_")
    task_id = boss.pool_issue()

    talk = client.start_with()
    tools = client.dibs_tools(talk)
    assert "start_work" not in talk.opening
    assert {"update_task_lease", "split_issue"} <= tools and "claim_next_task" not in tools
    ask = {"action": "release", "question": "Which currency?"}
    talk.step(client.dibs("update_task_lease", task_id=task_id, **ask))
    talk.finish()
    attempt = attempt_at(boss, task_id)
    assert (attempt["question"], attempt["failed"]) == ("Which currency?", False)
    assert attempt["usage"]["output_tokens"] > 0


@pytest.mark.parametrize("client", ["codex"], indirect=True)
def test_codex_has_the_runs_tools_though_its_settings_name_dibs_by_url(
    client, remote, live_url, boss
):
    client.settings["mcp_servers"] = {"dibs": {"url": f"{live_url}/mcp"}}
    client.trust_project()
    client.tool_prefix = "mcp__dibs_run__"
    task_id = boss.pool_issue()
    talk = client.start_with("--", "--sandbox", "read-only")
    talk.step(client.dibs("update_task_lease", task_id=task_id, action="release", note="Mine."))
    talk.finish()
    assert attempt_at(boss, task_id)["note"] == "Mine."


@pytest.mark.parametrize(("status", "words"), [(429, "has reached a limit"), (401, "login")])
def test_a_refusal_by_the_provider_leaves_the_task_unharmed(
    client, machine, remote, boss, status, words
):
    task_id = boss.pool_issue()
    talk = client.start_with("--worktree", "--verify", CHECK)
    client.model.refusal = status
    talk.finish(client.write(f"{worktree_of(machine)}/cart.py")._replace(id="last"), status=1)

    attempt, task = attempt_at(boss, task_id), boss.get_task(task_id=task_id)["task"]
    assert words in attempt["note"].partition("\n")[0]
    assert (attempt["failed"], task["in_inbox"], task["failed_releases"]) == (False, True, 0)
    assert machine.git("show", f"{attempt['branch']}:cart.py", cwd=remote) == "pass"
    assert tokens_of(attempt) == (INPUT_TOKENS, OUTPUT_TOKENS)


def test_what_a_stopped_client_had_used_is_counted(client, machine, remote, boss):
    task_id = boss.pool_issue()
    talk = client.start_with("--worktree")
    talk.step(client.shell("git status"))
    talk.process.send_signal(signal.SIGINT)
    assert talk.process.wait(PATIENCE) == 128 + signal.SIGINT

    attempt = attempt_at(boss, task_id)
    assert tokens_of(attempt) == (INPUT_TOKENS, OUTPUT_TOKENS)


def test_it_reviews_another_clients_work_which_then_lands(client, machine, remote, boss, beta):
    boss.update_project(project="WEB", agent_review=True)
    boss.pool_issue(title="Add a cart")
    names = [*CLIENTS]
    with closing(CLIENTS[names[names.index(client.name) - 1]](machine)) as author:
        author.install()
        talk = author.start_with("--worktree", "--verify", CHECK)
        talk.step(author.write(f"{worktree_of(machine)}/cart.py"))
        talk.finish("I added the cart.")
    refs = machine.git("show-ref", cwd=remote)

    machine.env["DIBS_KEY"] = beta.key
    talk = client.start_with("--source", "review", "--worktree")
    assert all(each in talk.opening for each in ("Add a cart", "I added the cart.", "42 passed"))
    diff = re.search(r"git diff \w+ HEAD", talk.opening)[0]
    assert "+++ b/cart.py" in talk.step(client.shell(diff))
    talk.step(client.dibs("review_issue", ref="WEB-1", verdict="approve"))
    talk.finish()
    assert boss.get_issue(ref="WEB-1")["approved"] and machine.git("show-ref", cwd=remote) == refs

    machine.dibs("land", "--project", "WEB", "--verify", CHECK)
    assert machine.git("show", "main:cart.py", cwd=remote) == "pass"
    assert boss.get_issue(ref="WEB-1")["status"] == "done"


def test_a_comment_during_a_run_reaches_the_model_once(client, machine, remote, boss):
    private = machine.home / "private.txt"
    private.write_text("The combination is 8-1-5.")
    task_id = boss.pool_issue()
    talk = client.start_with("--worktree", "--ttl", "15")
    boss.add_comment(target="WEB-1", text=f"Use euros, as in @{private}")
    heard = work_until(talk, lambda _: client.shell("git log"), lambda heard: "euros" in heard)
    assert '"agent:boss"' in heard and "8-1-5" not in heard
    later = talk.step(client.shell("git status"))
    release = client.dibs("update_task_lease", task_id=task_id, action="release")
    assert "euros" not in later + talk.step(release)
    talk.finish()
