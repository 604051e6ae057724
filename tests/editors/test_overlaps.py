"""Two real clients, each in its own clone, edit the same line."""

import time

import pytest

from tests.editors.clients import CLIENTS
from tests.editors.conftest import isolated_machine
from tests.editors.conversation import PATIENCE
from tests.footprints.clones import clone_for, commit_cart

pytestmark = [pytest.mark.only_on("sqlite"), pytest.mark.timeout(900)]


@pytest.fixture
def other(request, tmp_path, proxy, machine):
    commit_cart(machine)
    its_machine = isolated_machine(tmp_path / "other", proxy)
    clone_for(its_machine, machine)
    client = CLIENTS[request.param](its_machine)
    yield client
    client.close()
    its_machine.close()


@pytest.mark.parametrize(
    ("client", "other"), [("claude", "codex"), ("gemini", "claude")], indirect=True
)
def test_each_model_is_told_once_though_it_calls_no_dibs_tool(
    client, other, live_url, boss, alpha, beta, record_property
):
    talks = {}
    for each, api in ((client, alpha), (other, beta)):
        each.machine.log_in(live_url, api)
        each.connect()
        talks[each] = each.start()
        talks[each].step(each.dibs("claim_task", task_id=boss.pool_issue()))
    heard = {
        each: talk.step(each.shell(f"sed -i '10s/.*/{each.name} = 1/' cart.py"))
        for each, talk in talks.items()
    }
    edited_at = time.monotonic()
    while not all("an overlap with" in text for text in heard.values()):
        assert time.monotonic() < edited_at + PATIENCE, heard
        for each, talk in talks.items():
            heard[each] += talk.step(each.shell(f"echo {time.time()}"))
        time.sleep(0.5)
    record_property("seconds_until_both_were_told", round(time.monotonic() - edited_at, 1))
    for (each, talk), rival in zip(talks.items(), ("WEB-2", "WEB-1"), strict=True):
        heard[each] += talk.step(each.shell("echo last"))
        assert heard[each].count(f"an overlap with {rival}") == 1 and "cart.py" in heard[each]
