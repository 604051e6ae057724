from tests.pages.looking import text_of


def test_a_question_needs_you_until_it_is_answered_and_the_holder_hears(ana, boss, alpha):
    boss.create_case(project="WEB", title="Pay", automation="automated")
    lease = alpha.claim_task(task_id="spec_gap:WEB-T1")["lease"]
    asked = alpha.add_comment(target="WEB-T1", text="Which <b>card</b>?", question=True)
    board = ana.get("/board")
    assert "alpha asks" in text_of(board) and b"<b>card" not in board.content
    assert b'href="/cases/WEB-T1#comments"' in board.content
    ana.post("/threads/WEB-T1", {"text": "Visa", "answers": asked["id"]})
    assert "alpha asks" not in text_of(ana.get("/board"))
    (message,) = alpha.update(lease, "heartbeat")["messages"]
    assert (message["author"], message["text"]) == ("user:ana", "Visa")

    boss.pool_issue()
    for target in ("WEB", "WEB-1"):
        ana.post(f"/threads/{target}", {"text": f"Said of {target}."})
    pages = [text_of(ana.get(path)) for path in ("/projects/WEB", "/issues/WEB-1", "/cases/WEB-T1")]
    for words, page in zip(("Said of WEB.", "Said of WEB-1.", "Visa"), pages, strict=True):
        assert [each for each in pages if words in each] == [page]
