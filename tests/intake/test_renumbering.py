"""Sheets whose ids only count the rows."""

import random

from tests.intake.files import counts
from tracker.models import Case, Issue


def sheet(*titles):
    return "\n".join(["No,Title", *(f"{n},{t}" for n, t in enumerate(titles, 1))]).encode()


def by_title(api, file, what="issues", **options):
    return api.call(f"import_{what}", project="WEB", file=file, match_by="title", **options)


def stored(model=Issue):
    return list(model.objects.order_by("pk").values_list("title", flat=True))


def test_an_inserted_row_takes_no_other_rows_issue(alpha):
    alpha.import_issues(project="WEB", file=sheet("Log in", "Cart", "Pay"))
    alpha.update_issue(ref="WEB-2", status="done")
    file = sheet("Log in", "New", "Cart", "Pay")
    problem = alpha.refused("unreadable_file").import_issues(project="WEB", file=file)
    assert (problem["line"], "match_by" in problem["next"]) == (4, True)
    assert stored() == ["Log in", "Cart", "Pay"]
    dry, real = by_title(alpha, file, dry_run=True), by_title(alpha, file, pool=True)
    assert (counts(dry), real["created"]) == ({"created": 1, "unchanged": 3}, 1)
    assert stored() == ["Log in", "Cart", "Pay", "New"]
    assert sorted(alpha.inbox()) == ["bug:WEB-1", "bug:WEB-3", "bug:WEB-4"]


def test_rows_added_deleted_and_moved_again_and_again(alpha):
    chance, titles, ever = random.Random(5), ["a", "b", "c"], ["a", "b", "c"]
    alpha.import_cases(project="WEB", file=sheet(*titles))
    for step in range(30):
        if step % 3 == 0:
            chance.shuffle(titles)
        elif step % 6 == 1:
            del titles[0]
        else:
            ever.append(f"new {step}")
            titles.insert(chance.randrange(len(titles) + 1), ever[-1])
        dry = by_title(alpha, sheet(*titles), "cases", dry_run=True)
        assert counts(by_title(alpha, sheet(*titles), "cases")) == counts(dry)
        assert stored(Case) == ever


def test_a_new_title_under_a_number_that_stayed_is_a_renaming(alpha):
    alpha.import_issues(project="WEB", file=sheet("Log in", "Cart", "Pay"))
    reply = alpha.import_issues(project="WEB", file=sheet("Log in", "Basket", "Log in"))
    assert (stored(), reply["warnings"]) == (["Log in", "Basket", "Log in"], [])


def test_a_row_inserted_above_the_last(alpha):
    alpha.import_issues(project="WEB", file=sheet("Cart", "Pay"))
    by_title(alpha, sheet("Cart", "New", "Pay"))
    assert stored() == ["Cart", "Pay", "New"]


def test_numbers_are_believed_when_told_to(alpha):
    alpha.import_issues(project="WEB", file=b"#,Subject\n70,Cart\n71,Pay")
    alpha.import_issues(project="WEB", file=b"#,Subject\n70,Pay\n71,Cart", match_by="id")
    assert stored() == ["Pay", "Cart"]


def test_blockers_follow_their_rows(alpha):
    header = b"No,Title,Blocked by\n"
    alpha.import_issues(project="WEB", file=header + b"1,Cart,\n2,Pay,1")
    by_title(alpha, header + b"1,New,\n2,Cart,1\n3,Pay,2")
    blockers = [alpha.get_issue(ref=f"WEB-{n}")["blocked_by"] for n in (1, 2, 3)]
    assert blockers == [["WEB-3"], ["WEB-1"], []]


def test_a_sheet_that_was_matched_by_title_is_asked_about_again(alpha):
    alpha.import_issues(project="WEB", file=sheet("Log in", "Cart"))
    by_title(alpha, sheet("Log in", "New", "Cart"))
    alpha.refused("unreadable_file").import_issues(project="WEB", file=sheet("Log in", "New"))
    assert counts(by_title(alpha, sheet("New", "New", "Log in"))) == {"created": 1, "unchanged": 2}
    assert stored() == ["Log in", "Cart", "New", "New"]


def test_a_row_gets_its_number_later_and_a_deleted_one_comes_back(alpha):
    alpha.import_issues(project="WEB", file=sheet("Log in", "Cart", "Pay") + b"\n,Ship")
    by_title(alpha, sheet("Log in", "Pay", "Ship"))
    by_title(alpha, sheet("Log in", "Pay", "Ship", "Cart"))
    assert stored() == ["Log in", "Cart", "Pay", "Ship"]
