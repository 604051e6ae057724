import html
import re
import shlex
import subprocess

from django.contrib.sessions.models import Session

from tests.pages.looking import text_of
from tests.support.api import Api
from tests.support.factories import make_api
from tests.support.installation import Installation
from workspaces.models import Key


def block(response, name):
    found = re.search(rf'<pre id="{name}">(.*?)</pre>', response.text, re.DOTALL)
    return found and html.unescape(found[1])


def make_key(client, **typed):
    typed = {"agent": "my bot", "scope": "work", "client": "cursor", **typed}
    return client.post("/settings/keys/new", typed, follow=True)


def test_a_key_is_shown_once_and_its_page_notices_the_first_call(ana):
    made = make_key(ana, project="WEB")
    secret, address = block(made, "secret"), made.redirect_chain[0][0]
    assert "Waiting for its first call" in text_of(made)
    assert Api(secret, None).whoami()["project"] == "WEB"
    again = ana.get(address)
    assert "my bot is connected" in text_of(again)
    assert secret not in again.text
    assert secret not in str([session.get_decoded() for session in Session.objects.all()])


def test_the_lines_that_are_shown_connect_an_agent(live_url, ana, settings, tmp_path):
    settings.DIBS_PUBLIC_URL = live_url
    made, machine = make_key(ana), Installation(tmp_path)
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    for line in block(made, "connect-lines").splitlines():
        machine.run(*shlex.split(line)[1:], stdin=block(made, "secret"))
    assert "my bot" in (tmp_path / ".cursor" / "mcp.json").read_text()
    assert Key.objects.get(agent__name="my bot").last_used_at


def test_a_name_that_is_taken_is_marked(ana, alpha):
    response = make_key(ana, agent="ALPHA", scope="read")
    assert "belongs to dev" in response.context["form"].errors["agent"][0]
    assert 'value="read" selected' in response.text


def test_people_see_and_change_only_their_own_keys_and_agents(signed_in, alpha, beta):
    dev, theirs = signed_in("dev"), Key.objects.get(agent=beta.agent)
    assert [key.agent for key in dev.get("/settings/keys").context["listing"].rows] == [alpha.agent]
    assert dev.get(f"/settings/keys/{theirs.pk}").status_code == 404
    page = dev.get("/agents/beta").text
    assert theirs.prefix not in page and "Disable" not in page and "max_leases" not in page
    assert dev.post(f"/settings/keys/{theirs.pk}/revoke").status_code == 403
    assert dev.post("/agents/-/switch", {"name": "beta", "disable": 1}).status_code == 403
    assert dev.post("/agents/alpha/cap", {"max_leases": 99}).status_code == 403
    make_key(dev, user="eve")
    assert Key.objects.get(agent__name="my bot").agent.member == alpha.agent.member


def test_revoking_in_bulk(ana, alpha, beta):
    ana.post("/settings/keys/revoke", {"selected": [Key.objects.get(agent=alpha.agent).pk]})
    alpha.refused("unauthenticated").whoami()
    assert beta.whoami()
    assert "alpha" not in text_of(ana.get("/settings/keys"))
    assert "alpha" in text_of(ana.get("/settings/keys?state=revoked"))


def test_an_agents_page_shows_its_holds_its_queue_and_its_record(clock, ana, boss, alpha):
    def lease(title, **options):
        return alpha.claim_task(task_id=boss.pool_issue(title=title), **options)["lease"]

    alpha.update(lease("Done one"), "complete")
    alpha.update(lease("Hard one"), "release", failed=True, note="No idea")
    lease("Dropped one", ttl_seconds=60)
    clock.advance(minutes=2)
    lease("Held one")
    alpha.start_work(target="WEB")
    boss.create_issue(project="WEB", title="Queued one", assignee="agent:alpha")
    response = ana.get("/agents/Alpha")
    assert response.context["record"] == {"done": 1, "failed": 1, "expired": 1}
    for part in ("Held one", "Queued one", "In execution", "No idea", "Expired", "Done one"):
        assert part in text_of(response)
    assert "alpha dev 1 lease 1 claim" in text_of(ana.get("/agents"))


def test_disabling_ends_holds_and_the_cap_applies(ana, boss, alpha):
    task_id = boss.pool_issue()
    alpha.claim_task(task_id=task_id)
    ana.post("/agents/-/switch", {"selected": ["alpha"], "disable": 1})
    assert boss.inbox() == [task_id]
    ana.post("/agents/-/switch", {"name": "alpha"})
    ana.post("/agents/alpha/cap", {"max_leases": 0})
    alpha.refused("too_many_leases").claim_task(task_id=task_id)
    ana.post("/agents/alpha/cap", {"max_leases": "", "initial-max_leases": 0})
    assert alpha.claim_task(task_id=task_id)["lease"]


def test_another_workspaces_agents_and_keys_do_not_exist(ana):
    stranger = make_api(name="stranger", member__workspace__slug="other")
    assert ana.get("/agents/stranger").status_code == 404
    assert ana.get(f"/settings/keys/{stranger.agent.keys.get().pk}").status_code == 404
    assert "stranger" not in ana.get("/agents").text + ana.get("/settings/keys").text
