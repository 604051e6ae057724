from importlib import import_module

from django.apps import apps

from tracker.models import Comment
from workspaces.webhooks.models import Delivery


def thread(api, target="WEB-1", **more):
    items = api.list_comments(target=target, **more)["items"]
    return [(each["author"], each["text"], each["question"]) for each in items]


def waiting(api):
    return api.get_digest()["totals"]["waiting"]


def test_a_thread_pages_and_refuses_bad_input_whole(boss, alpha):
    boss.pool_issue()
    for text in ("One", "Two", "Two"):
        alpha.add_comment(target="web-1", text=text, request_id=text)
    first = boss.list_comments(target="WEB-1", limit=1)
    assert thread(boss, cursor=first["next_cursor"]) == [("agent:alpha", "Two", False)]
    assert thread(boss, newest_first=True)[1][1] == "One" and thread(boss, "WEB") == []
    for bad in ({"text": " "}, {"text": "x" * 10_001}, {"text": "a\0"}, {"answers": 1}):
        alpha.refused("invalid").add_comment(**{"target": "WEB-1", "text": "Hi"} | bad)
    for target in ("WEB-9", "WEB-T9", "WEB-A9", "NONE", "bug:"):
        alpha.refused("not_found").add_comment(target=target, text="Hi")
    assert Comment.objects.count() == 2


def test_a_question_keeps_the_hold_and_waits_until_a_person_answers(boss, alpha, beta):
    boss.create_webhook(url="https://hooks.example.com/dibs")
    boss.pool_issue()
    claim = alpha.start_work(target="WEB-1")["claim"]
    alpha.add_comment(target="WEB-1", text="Which currency?", question=True)
    beta.add_comment(target="WEB-1", text="I wonder too")
    assert waiting(boss) == 1
    boss.add_comment(target="WEB-1", text="Euros")
    reply = alpha.work(claim, "edit")
    assert (waiting(boss), reply["messages"][-1]["text"]) == (0, "Euros")
    events = Delivery.objects.filter(event__startswith="comment.").order_by("pk")
    assert [each.event for each in events] == ["comment.question", *["comment.added"] * 2]

    asked = [alpha.add_comment(target="WEB-1", text=text, question=True) for text in "AB"]
    beta.add_comment(target="WEB-1", text="Yes", answers=asked[0]["id"])
    assert waiting(boss) == 1
    boss.update_issue(ref="WEB-1", status="cancelled")
    assert waiting(boss) == 0


def test_parking_questions_answers_and_send_backs_are_in_the_thread(boss, alpha):
    task_id = boss.pool_issue(description="A cart")
    alpha.update(alpha.claim_task(task_id=task_id)["lease"], "release", question="Which?")
    assert waiting(boss) == 1
    boss.requeue_task(task_id=task_id, answer="Euros")
    boss.update_issue(ref="WEB-1", status="in_review")
    assert boss.send_back_issue(ref="WEB-1", note="No test")["description"] == "A cart"
    said = [("agent:alpha", "Which?", True)]
    said += [("agent:boss", text, False) for text in ("Euros", "No test")]
    assert thread(boss) == said

    Comment.objects.all().delete()  # As before there were threads.
    import_module("tracker.migrations.0010_answers_into_threads").copy_from_logs(apps, None)
    assert thread(boss) == said
