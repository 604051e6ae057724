from tests.families.test_discovery import feed
from tests.pages.looking import text_of


def test_a_sub_issue_is_filed_and_put_on_hold_from_its_parents_page(ana, boss):
    boss.pool_issue(title="Checkout")
    assert "parent=WEB-1" in ana.get("/issues/WEB-1").content.decode()
    ana.post("/issues/new", {"project": "WEB", "title": "Cart", "parent": "web-1", "assignee": ""})
    assert boss.inbox() == ["bug:WEB-2"]
    ana.post("/issues/WEB-1/hold", {"reason": "Ask legal"})
    parent = text_of(ana.get("/issues/WEB-1"))
    assert all(text in parent for text in ("0 of 1 finished", "Ask legal", "put it on hold"))
    assert "It waits for WEB-1" in text_of(ana.get("/issues/WEB-2"))
    assert "Cart" in text_of(ana.get("/inbox?view=on_hold"))
    ana.post("/issues/WEB-1/hold")
    assert "Checkout" in text_of(ana.get("/inbox?view=parents"))


def test_a_stopped_chain_needs_you_until_its_hold_is_lifted(ana, boss, alpha):
    boss.pool_issue()
    feed(alpha)
    assert "Found during WEB-4" in text_of(ana.get("/board"))
    assert "WEB-5" in text_of(ana.get("/issues?held=chain"))
    ana.post("/issues/WEB-5/hold")
    assert "Found during" not in text_of(ana.get("/board"))
    assert boss.inbox() == ["bug:WEB-5"]


def test_filing_an_issue_names_those_that_it_may_repeat(ana, boss):
    boss.pool_issue(title="Checkout crashes"), boss.pool_issue(title="Logo is blurred")
    ana.post("/issues/new", {"project": "WEB", "title": "Crash in checkout", "assignee": ""})
    shown = text_of(ana.get("/issues/WEB-3"))
    assert "It may repeat WEB-1: Checkout crashes" in shown and "Logo" not in shown
