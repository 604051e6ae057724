import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from holds import messages
from holds.models import Hold, Message
from hosting import retention, verify
from leases.upkeep import record_expiries
from tests.support.races import staged


def texts(reply):
    return [each["text"] for each in reply["messages"]]


def ids(reply):
    return [each["id"] for each in reply["messages"]]


@pytest.fixture
def lease(boss, alpha):
    return alpha.claim_task(task_id=boss.pool_issue(title="Cart"))["lease"]


@pytest.mark.on_both
def test_a_message_comes_until_it_is_heard_and_then_costs_no_statement(clock, boss, alpha, lease):
    def statements():
        with CaptureQueriesContext(connection) as captured:
            alpha.update(lease, "heartbeat")
        return len(captured)

    quiet = statements()
    alpha.add_comment(target="WEB-1", text="Mine")
    alpha.add_comment(target="WEB-1", text="Mine too", session_id=None)
    boss.add_comment(target="WEB", text="For the project's holder")
    assert statements() == quiet
    comment = boss.add_comment(target="bug:web-1", text="Use euros")
    alpha.session("other").add_comment(target="WEB-1", text="From another session")

    lost, again = alpha.update(lease, "heartbeat"), alpha.update(lease, "heartbeat")
    assert texts(lost) == ["Use euros", "From another session"] and ids(again) == ids(lost)
    first = lost["messages"][0]
    assert (first["kind"], first["author"], first["repeat"]) == ("comment", "agent:boss", False)
    assert (first["comment_id"], first["held"]) == (comment["id"], "bug:WEB-1")
    assert again["messages"][0]["repeat"] and statements() == quiet + 1
    assert boss.read_messages(heard=ids(lost))["messages"] == []
    assert texts(alpha.update(lease, "heartbeat", heard=ids(lost)[1:])) == ["Use euros"]
    assert list(verify.faults()) == []
    assert texts(alpha.update(lease, "heartbeat", heard=ids(lost))) == []
    assert statements() == quiet


def test_a_backlog_comes_bounded_in_turns_or_if_acknowledged_in_order(boss, alpha, lease):
    said = [f"{n}:" + fill * 3000 for n, fill in enumerate(["x", "\x01", "語", "a ", '"'])]
    said += [f"{n}:" for n in range(5, 40)]
    for text in said:
        boss.add_comment(target="WEB-1", text=text)
    alpha.update(lease, "heartbeat")  # Its reply is lost.
    seen = set()
    for _ in range(10):
        reply = alpha.update(lease, "heartbeat")
        compact = json.dumps(reply["messages"], ensure_ascii=False, separators=(",", ":"))
        assert reply["more_messages"] and len(compact.encode()) <= messages.REPLY_BYTES
        seen |= {int(text.partition(":")[0]) for text in texts(reply)}
    assert seen == set(range(40))
    in_order, reply = [], {"messages": [], "more_messages": True}
    while reply["more_messages"]:
        reply = alpha.update(lease, "heartbeat", heard=ids(reply))
        in_order += [int(text.partition(":")[0]) for text in texts(reply)]
    assert in_order == list(range(40))


def test_changes_to_the_text_are_told_and_others_are_not(boss, alpha, lease):
    long = "\n".join(f"Line {number}" for number in range(3000))
    boss.update_issue(ref="WEB-1", priority="high")
    boss.update_issue(ref="WEB-1", title="Basket", description=long)
    boss.update_issue(ref="WEB-1", description=long.replace("Line 1500\n", "In euros\n"))
    first = alpha.update(lease, "heartbeat")
    assert texts(first)[0].startswith("title is now:\nBasket\n\ndescription has changed")
    last = alpha.update(lease, "complete", heard=ids(first)[:1])["messages"]
    assert [(each["kind"], each["text"]) for each in last] == [
        ("edit", "description has changed from line 1501:\n- Line 1500\n+ In euros")
    ]


@pytest.mark.parametrize("is_recorded", [False, True])
def test_a_resumed_lease_hears_what_was_said_while_it_was_expired(
    clock, boss, alpha, lease, is_recorded
):
    boss.add_comment(target="WEB-1", text="Before")
    clock.advance(hours=1)
    if is_recorded:
        record_expiries(boss.agent.workspace)
    boss.add_comment(target="WEB-1", text="Meanwhile")
    alpha.claim_task(task_id="bug:WEB-1", resume_generation=1)
    boss.add_comment(target="WEB-1", text="After")
    assert texts(alpha.update(lease, "release")) == ["Before", "Meanwhile", "After"]
    assert Message.objects.count() == 3
    clock.advance(days=8)
    retention.prune(clock.now)
    assert not Message.objects.exists()


def test_claims_and_cases_hear_their_own_threads(clock, boss, alpha):
    boss.pool_issue()
    boss.create_case(project="WEB", title="Pay", automation="automated")
    for target in ("WEB", "WEB-1", "WEB-T1"):
        boss.add_comment(target=target, text=f"Early on {target}")
    starts = [alpha.start_work(target=target) for target in ("WEB", "WEB-1")]
    grant = alpha.claim_task(task_id="spec_gap:WEB-T1")
    given = [[c["text"] for c in each["comments"]] for each in (*starts, grant["task"])]
    assert given == [["Early on WEB"], ["Early on WEB-1"], ["Early on WEB-T1"]]

    for target in ("WEB", "WEB-1", "WEB-T1"):
        boss.add_comment(target=target, text=target)
    boss.update_project(project="WEB", description="A shop")
    boss.update_case(ref="WEB-T1", steps="Pay twice")
    clock.advance(minutes=5)
    assert len(alpha.read_messages()["messages"]) == 5
    assert not Hold.objects.filter(last_activity_at=clock.now).exists()
    project, issue = (alpha.work(each["claim"], "edit") for each in starts)
    assert (texts(project), texts(issue)) == (["WEB", "description is now:\nA shop"], ["WEB-1"])
    assert texts(alpha.work(issue["claim"], "edit", heard=ids(issue))) == []
    on_case = alpha.update(grant["lease"], "heartbeat")
    assert texts(on_case) == ["WEB-T1", "steps is now:\nPay twice"]


def test_the_holder_of_a_group_of_failures_hears_its_cases(boss, alpha):
    for number in range(1, 7):
        boss.create_case(project="WEB", title=f"Case {number}")
        boss.record_test_result(ref=f"WEB-T{number}", status="failed", message="No database here")
    grant = alpha.claim_next_task(source="failure_triage")
    assert len(grant["task"]["cases"]) == 6
    boss.add_comment(target="WEB-T2", text="It was down")
    assert texts(alpha.update(grant["lease"], "heartbeat")) == ["It was down"]


def test_a_holder_hears_the_comments_that_an_import_adds(boss, alpha):
    def bring(*bodies):
        comments = [
            {"author": {"login": "kim"}, "body": body, "createdAt": f"2026-01-0{n}T00:00:00Z"}
            for n, body in enumerate(bodies, 1)
        ]
        file = json.dumps([{"number": 1, "title": "Cart", "comments": comments}]).encode()
        boss.import_issues(project="WEB", file=file)

    bring("Old")
    claim = alpha.start_work(target="WEB-1")["claim"]
    bring("Old", "New")
    assert texts(alpha.work(claim, "edit")) == ["New"]


@pytest.mark.parametrize("comment_first", [True, False])
def test_a_comment_that_races_a_grant_is_in_the_task_or_in_a_message(
    transactional_db, boss, alpha, comment_first
):
    task_id = boss.pool_issue()
    calls = [
        lambda: alpha.claim_task(task_id=task_id),
        lambda: boss.add_comment(target="WEB-1", text="Use euros"),
    ]
    grant = staged(*calls[::-1])[1] if comment_first else staged(*calls)[0]
    with_task = [each["text"] for each in grant["task"]["comments"]]
    assert with_task + texts(alpha.update(grant["lease"], "heartbeat")) == ["Use euros"]


@pytest.mark.only_on("postgresql")
def test_a_message_that_commits_after_a_later_one_was_heard_is_not_lost(
    transactional_db, boss, alpha, lease
):
    boss.create_project(key="API", name="API")
    alpha.start_work(target="API")

    def hear_the_later_one():
        boss.add_comment(target="API", text="Later")
        reply = alpha.read_messages()
        assert texts(reply) == ["Later"] and not texts(alpha.read_messages(heard=ids(reply)))

    staged(lambda: boss.add_comment(target="WEB-1", text="Earlier"), int, hear_the_later_one)
    assert texts(alpha.read_messages()) == ["Earlier"]
