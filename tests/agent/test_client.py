"""`dibs.Client` against the real server."""

import typing

import pytest

from config.operations import OPERATIONS
from dibs import Client, Refused
from dibs.client import held_lease, types
from dibs.client.routes import ROUTES
from dibs.plugin import upstream
from operations.fields import MAX_DESCRIPTION, MAX_TITLE
from tests.support.services import eventually

pytestmark = pytest.mark.only_on("sqlite")


@pytest.fixture
def client(laptop, monkeypatch):
    monkeypatch.setattr(held_lease, "LONGEST_INTERVAL", 0.05)
    with Client() as client:
        yield client


def endings(api, task_id):
    attempts = api.get_task(task_id=task_id)["task"]["attempts"]
    return [(each["state"], each["failed"], each["note"]) for each in attempts]


def test_the_table_of_routes_and_the_schema_match_the_operations(client):
    actual = {name: (op.method, op.path) for name, op in OPERATIONS.items()}
    assert {name: each.route for name, each in client.operations.items()} == actual
    assert ROUTES.items() <= actual.items()
    for name, op in OPERATIONS.items():
        described = client.operations[name]
        assert set(described.arguments) == set(op.validator.fields), name
        assert (described.takes_file, described.gives_file) == (op.upload, not op.output), name


def test_replies_have_the_fields_that_their_types_promise(client, boss):
    task_id = boss.pool_issue()
    inbox, changes = client.list_agent_inbox(), client.whats_changed_since("WEB")
    grant, start = client.claim_task(task_id), client.start_work("WEB")
    for shape, reply in [
        (types.Inbox, inbox),
        (types.Row, inbox["tasks"][0]),
        (types.ScorePart, inbox["tasks"][0]["explain"][0]),
        (types.Changes, changes),
        (types.Change, changes["changes"][0]),
        (types.Grant, grant),
        (types.Lease, grant["lease"]),
        (types.Task, client.get_task(task_id)),
        (types.LeaseReply, client.update_task_lease(grant["lease"], "heartbeat")),
        (types.Start, start),
        (types.Claim, client.get_claim(start["claim"]["claim_id"])),
        (types.ClaimReply, client.update_work(start["claim"], "update", note="Half way.")),
        (types.Holds, client.list_holds()),
    ]:
        assert shape.__required_keys__ <= set(reply), shape
    for literal, operation, argument in [
        (types.Source, "claim_next_task", "source"),
        (types.WorkAction, "update_work", "action"),
        (types.LeaseAction, "update_task_lease", "action"),
        (types.ResultStatus, "record_test_result", "status"),
        (types.FailureKind, "triage_failure", "failure_kind"),
    ]:
        choices = OPERATIONS[operation].validator.fields[argument].choices
        assert set(typing.get_args(literal)) == set(choices)


def test_a_block_renews_its_lease_and_completes_it(client, boss):
    task_id = boss.pool_issue()
    with client.next_lease(project="WEB") as held:
        eventually(lambda: boss.list_holds()["leases"][0]["expires_at"] > held.lease["expires_at"])
        held.complete(note="Done.")
    assert endings(boss, task_id) == [("completed", False, "Done.")]
    with client.next_lease() as held:
        assert held is None


def test_a_block_that_does_not_finish_gives_the_task_back(client, boss):
    task_id = boss.pool_issue()
    with client.lease(task_id):
        pass
    with pytest.raises(KeyError), client.lease(task_id):
        raise KeyError("x")
    with pytest.raises(ValueError, match="bad"), client.lease(boss.pool_issue()):
        raise ValueError("bad \0 \ud800")
    assert endings(boss, task_id) == [
        ("released", False, None),
        ("released", True, "KeyError: 'x'"),
    ]
    assert boss.list_holds()["leases"] == []


def test_finishing_calls_complete_their_leases(client, boss):
    boss.create_case(project="WEB", title="Pay", status="accepted", automation="automated")
    with client.lease("spec_gap:WEB-T1") as held:
        client.attach_spec("WEB-T1", "tests/pay.py", held.lease)
    boss.assign_case(ref="WEB-T1", assignee="any_agent")
    with client.next_lease() as held:
        client.record_test_result("WEB-T1", "failed", held.lease, message="Declined")
    with client.next_lease() as held:
        client.triage_failure("WEB-T1", "flaky", held.lease)
    assert len(boss.list_log(action="lease.completed")["items"]) == 3


def test_a_block_learns_that_its_lease_is_lost(client, boss):
    task_id = boss.pool_issue()
    with client.lease(task_id) as held:
        held.check()
        boss.revoke_lease(task_id=task_id, generation=1)
        assert held.lost.wait(30)
        with pytest.raises(Refused, match="withdrawn"):
            held.check()


def test_an_exceptions_note_has_no_secrets(client, boss, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "open sesame")
    task_id = boss.pool_issue()
    with pytest.raises(ValueError, match="sesame"), client.lease(task_id):
        raise ValueError(f"Tried open sesame and {client.login.key}.")
    assert endings(boss, task_id)[0][2] == "ValueError: Tried [secret] and [secret]."


def test_a_note_past_the_size_of_a_request_keeps_its_head_and_tail(client, boss):
    task_id = boss.pool_issue()
    with client.lease(task_id) as held:
        held.release(note=f"First{'😀' * 400_000}last")
    note = endings(boss, task_id)[0][2]
    assert note.startswith("First") and note.endswith("last")


@pytest.mark.parametrize("letter", ["漢", "😀"])
def test_the_longest_description_fits_in_any_script(client, letter):
    description = letter * MAX_DESCRIPTION
    ref = client.create_issue("WEB", letter * MAX_TITLE, description=description)["ref"]
    assert client.call("get_issue", ref=ref)["description"] == description
    assert upstream.call_tool(client, "update_issue", {"ref": ref, "description": description})
