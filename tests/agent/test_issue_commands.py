def test_a_task_is_split_held_and_marked_as_a_duplicate(laptop, boss, alpha):
    task_id, other = boss.pool_issue(description="The whole story"), boss.pool_issue()
    laptop.dibs("claim", task_id)
    alpha.claim_task(task_id=other)
    assert (
        laptop.json("call", "create_issue", "project=WEB", "title=x")["discovered_from"] == "WEB-1"
    )
    assert "WEB-5" in laptop.dibs("split", task_id, "Model", "Page", "--in-order").stdout
    assert "waits for WEB-4, WEB-5" in laptop.dibs("complete", task_id, status=3).stderr
    shown = laptop.dibs("show", "bug:WEB-5").stdout
    assert "Waits for: WEB-4" in shown and "  The whole story" in shown

    laptop.dibs("hold", "WEB-1", "Ask legal")
    assert boss.inbox() == []
    laptop.dibs("hold", "WEB-1", "--undo")
    assert boss.inbox() == ["bug:WEB-4"]
    assert laptop.dibs("duplicate", "web-4", "WEB-2").stdout == "WEB-4 is a duplicate of WEB-2.\n"
    assert laptop.dibs("duplicate", "WEB-4", "--undo").stdout == "WEB-4 is open.\n"


def test_start_shows_the_brief_and_reserves_the_project(laptop, boss, alpha):
    boss.update_project(project="WEB", description="A shop")
    boss.pool_issue(), boss.pool_issue(title="The page", blocked_by=["WEB-1"])
    shown = laptop.dibs("start", "WEB", "--reserve").stdout
    assert all(text in shown for text in ("are reserved", "A shop", "after WEB-1", "The page"))
    assert alpha.claim_next_task()["lease"] is None
    assert laptop.json("next")["lease"]["task_id"] == "bug:WEB-1"
    assert "not ready: it waits for other issues.\nWaits for: WEB-1" in (
        laptop.dibs("start", "WEB-2").stdout
    )


def test_search_lists_what_it_finds(laptop, boss):
    boss.pool_issue(title="Checkout crashes"), boss.pool_issue(title="Checkout is slow")
    boss.update_issue(ref="WEB-2", status="done")
    shown = laptop.dibs("search", "crashed", "checkout").stdout
    assert "WEB-1" in shown and "Checkout crashes" in shown and "WEB-2" not in shown
    found = laptop.json("search", "checkout", "--status", "done", "--project", "WEB")["items"]
    assert [issue["ref"] for issue in found] == ["WEB-2"]
    assert laptop.dibs("search", "zebra").stdout == "No issue matches.\n"


def test_a_review_is_taken_read_and_given(laptop, boss, beta):
    boss.update_project(project="WEB", agent_review=True)
    task_id = boss.pool_issue()
    for verdict, outcome in (
        (["--request-changes", "--note", "No test"], "WEB-1 is open."),
        (["--approve", "--commit", "3f9a1c2"], "WEB-1 is approved"),
    ):
        lease = beta.claim_task(task_id=task_id)["lease"]
        beta.update(lease, "complete", branch="fix", commit="3f9a1c2", note="Rounded it")
        shown = laptop.dibs("next", "--source", "review").stdout
        assert all(text in shown for text in ("Commit: 3f9a1c2", "Rounded it", "dibs review WEB-1"))
        assert outcome in laptop.dibs("review", "review:WEB-1", *verdict).stdout
    laptop.dibs("review", "WEB-1", status=2)
    assert "manages WEB" in laptop.dibs("review", "WEB-1", "--accept", status=1).stderr
