import json

import pytest

from hosting import verify
from tests.support.factories import make_api
from tracker.models import IssueTerms

pytestmark = pytest.mark.on_both


def file(api, title, project="WEB", **fields):
    return api.create_issue(project=project, title=title, **fields)


def found(api, q, **arguments):
    return [issue["ref"] for issue in api.search_issues(q=q, **arguments)["items"]]


def test_words_are_found_in_any_order_case_accent_or_inflection(boss):
    file(boss, "Checkout crashes on retry", description="See `parse_config` in src/cart.py:12")
    file(boss, "Błąd: café ЗАКАЗ, 支付失败了")
    for q in ("crashed CHECKOUT", "the retries", "parse_config", "cart.py", "checkout config"):
        assert found(boss, q) == ["WEB-1"], q
    for q in ("BŁĄD", "cafe", "заказ", "支付"):
        assert found(boss, q) == ["WEB-2"], q
    assert found(boss, "checkout cafe") == []


def test_an_id_comes_before_titles_and_titles_before_descriptions_on_every_page(boss):
    file(boss, "The original", status="done")
    file(boss, "Follow up on web-1")
    file(boss, "More on WEB-1")
    file(boss, "Another", description="Like WEB-1")
    file(boss, "Unrelated")
    in_order = ["WEB-1", "WEB-3", "WEB-2", "WEB-4"]
    assert found(boss, "web-1") == in_order
    paged, cursor = [], {}
    while cursor is not None:
        page = boss.search_issues(q="WEB-1", limit=1, **cursor)
        paged += [issue["ref"] for issue in page["items"]]
        cursor = page["next_cursor"] and {"cursor": page["next_cursor"]}
    assert paged == in_order
    assert found(boss, "WEB-1", status="done") == ["WEB-1"]
    boss.refused("invalid").search_issues(q="WEB-1", cursor="7")


@pytest.mark.parametrize("limit", range(1, 8))
def test_no_size_of_page_loses_or_repeats_a_hit(boss, limit):
    for title in ("Other", "Disk", "Other", "Other", "Disk", "Disk"):
        file(boss, title, description="The disk is full")
    paged, cursor = [], {}
    while cursor is not None:
        page = boss.search_issues(q="disk", limit=limit, **cursor)
        paged += [issue["ref"] for issue in page["items"]]
        cursor = page["next_cursor"] and {"cursor": page["next_cursor"]}
    assert paged == [f"WEB-{number}" for number in (6, 5, 2, 4, 3, 1)]


def test_a_half_typed_word_counts_only_if_it_is_no_word(boss):
    file(boss, "Authentication fails at login")
    file(boss, "The log is empty")
    assert found(boss, "authenticat") == ["WEB-1"]
    assert found(boss, "log") == ["WEB-2"]
    assert found(boss, "tit") == []


def test_the_sources_own_ids_are_found(boss):
    beads = [{"id": key, "title": "A task", "status": "open"} for key in ("sh-2.1", "sh-21")]
    lines = "\n".join(json.dumps(each | {"issue_type": "task"}) for each in beads)
    boss.import_issues(project="WEB", file=lines.encode())
    issue = {"number": 77, "title": "Slow", "html_url": "https://github.com/acme/shop/issues/77"}
    boss.import_issues(project="WEB", file=json.dumps([issue]).encode())
    assert found(boss, "SH-2.1") == ["WEB-1"]
    assert found(boss, "#77") == found(boss, "acme/shop#77") == ["WEB-3"]
    assert boss.get_issue(ref="WEB-2")["source_id"] == "sh-21"


def test_the_index_follows_edits_and_deletions(boss):
    file(boss, "Apples", description="Pears")
    file(boss, "Apples too")
    boss.update_issue(ref="WEB-1", title="Plums")
    boss.delete_issue(ref="WEB-2")
    assert (found(boss, "apples"), found(boss, "plum pear")) == ([], ["WEB-1"])
    assert list(verify.faults()) == []
    IssueTerms.objects.update(terms="apples")
    assert list(verify.faults()) == ["default: WEB-1: search has the wrong words for it"]


def test_a_caller_finds_only_what_it_may_see(boss):
    boss.create_project(key="OPS", name="Operations")
    stranger = make_api("manage", member__role="owner", member__workspace__slug="other")
    stranger.create_project(key="WEB", name="Theirs")
    file(stranger, "The disk is full")
    assert file(boss, "The disk is full", "OPS")["similar"] == []
    confined = make_api(project="WEB")
    assert file(confined, "The disk is full")["similar"] == []
    assert found(boss, "disk") == ["WEB-1", "OPS-1"]
    assert found(boss, "disk", project="OPS") == ["OPS-1"]
    assert found(confined, "disk") == ["WEB-1"]
    assert found(confined, "OPS-1") == []
    confined.refused("forbidden").search_issues(q="disk", project="OPS")


def test_a_query_is_only_text(boss):
    file(boss, "NEAR or NOT: 100% (sure)", description="x" * 200_000)
    for q in ('"near', "not (sure", "100% &|!:*", "near -not", "OR", "sure\\'", "%(sure)s"):
        assert found(boss, q) == ["WEB-1"], q
    assert found(boss, "*") == found(boss, "\N{COMBINING ACUTE ACCENT}") == []
    assert found(boss, " ".join(f"w{number}" for number in range(200))) == []
    boss.refused("invalid").search_issues(q="")
    assert file(boss, "???")["similar"] == []


def test_a_new_issue_names_unfinished_ones_with_mostly_its_words(boss):
    file(boss, "Login button crashes on Safari")
    file(boss, "Safari crash when clicking the login buttons", status="in_review")
    file(boss, "Login button crashes on Safari", status="done")
    file(boss, "The login page is slow", description="Safari button crash")
    similar = file(boss, "safari: crashing login button")["similar"]
    assert [issue["ref"] for issue in similar] == ["WEB-1", "WEB-2"]
    assert similar[0] == {
        "ref": "WEB-1",
        "title": "Login button crashes on Safari",
        "status": "open",
    }


@pytest.mark.parametrize("words", [3, 5, 8, 20])
def test_an_old_twin_is_not_hidden_by_many_that_share_some_words(boss, words):
    title = [f"word{number}" for number in range(words)]
    crowd = [
        " ".join([*title[:2], *(f"other{row}x{n}" for n in range(words))]) for row in range(30)
    ]
    rows = ["Title", " ".join(title[1:]), *crowd]
    boss.import_issues(project="WEB", file="\n".join(rows).encode())
    assert [issue["ref"] for issue in file(boss, " ".join(title))["similar"]] == ["WEB-1"]


def test_a_rare_word_is_found_behind_a_thousand_newer_issues(boss):
    rows = ["Title", "The needle is lost", *(f"Hay {number}" for number in range(1_010))]
    boss.import_issues(project="WEB", file="\n".join(rows).encode())
    assert found(boss, "needle") == ["WEB-1"]
    assert found(boss, "hay", limit=2) == ["WEB-1011", "WEB-1010"]
    assert [issue["ref"] for issue in file(boss, "Lost needles")["similar"]] == ["WEB-1"]


def test_only_a_few_are_named(boss):
    assert [len(file(boss, "The same")["similar"]) for _ in range(7)] == [0, 1, 2, 3, 4, 5, 5]
