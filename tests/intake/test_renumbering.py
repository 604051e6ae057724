"""Sheets whose ids only count the rows."""

import random

import pytest

from tests.intake.files import counts
from tracker.models import Case, Issue


def sheet(*titles):
    return "\n".join(["No,Title", *(f"{n},{t}" for n, t in enumerate(titles, 1))]).encode()


def stored(model=Issue):
    return list(model.objects.order_by("pk").values_list("title", flat=True))


def test_an_inserted_row_takes_no_other_rows_issue(alpha):
    alpha.import_issues(project="WEB", file=sheet("Log in", "Cart", "Pay"))
    alpha.update_issue(ref="WEB-2", status="done")
    file = sheet("Log in", "New", "Cart", "Pay")
    dry = alpha.import_issues(project="WEB", file=file, dry_run=True)
    real = alpha.import_issues(project="WEB", file=file, pool=True)
    assert (counts(dry), real["created"]) == ({"created": 1, "unchanged": 3}, 1)
    assert "renumbered" in real["warnings"][0]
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
        dry = alpha.import_cases(project="WEB", file=sheet(*titles), dry_run=True)
        assert counts(alpha.import_cases(project="WEB", file=sheet(*titles))) == counts(dry)
        assert stored(Case) == ever


def test_a_new_title_under_a_number_that_stayed_is_a_renaming(alpha):
    alpha.import_issues(project="WEB", file=sheet("Log in", "Cart", "Pay"))
    reply = alpha.import_issues(project="WEB", file=sheet("Log in", "Basket", "Log in"))
    assert (stored(), reply["warnings"]) == (["Log in", "Basket", "Log in"], [])


def test_a_row_inserted_above_the_last(alpha):
    alpha.import_issues(project="WEB", file=sheet("Cart", "Pay"))
    alpha.import_issues(project="WEB", file=sheet("Cart", "New", "Pay"))
    assert stored() == ["Cart", "Pay", "New"]


def test_a_trackers_numbers_are_believed(alpha):
    alpha.import_issues(project="WEB", file=b"#,Subject\n70,Cart\n71,Pay")
    alpha.import_issues(project="WEB", file=b"#,Subject\n70,Pay\n71,Cart")
    assert stored() == ["Pay", "Cart"]


def test_blockers_follow_their_rows(alpha):
    header = b"No,Title,Blocked by\n"
    alpha.import_issues(project="WEB", file=header + b"1,Cart,\n2,Pay,1")
    alpha.import_issues(project="WEB", file=header + b"1,New,\n2,Cart,1\n3,Pay,2")
    blockers = [alpha.get_issue(ref=f"WEB-{n}")["blocked_by"] for n in (1, 2, 3)]
    assert blockers == [["WEB-3"], ["WEB-1"], []]


@pytest.mark.parametrize(
    "later",
    [
        b"No,Title\n4,Pay\n3,Cart\n2,New\n1,Log in",
        sheet("Log in", "New", "Cart", "Pay"),
    ],
    ids=["sorted", "the same"],
)
def test_the_new_numbers_hold_from_then_on(alpha, later):
    alpha.import_issues(project="WEB", file=sheet("Log in", "Cart", "Pay"))
    alpha.import_issues(project="WEB", file=sheet("Log in", "New", "Cart", "Pay"))
    reply = alpha.import_issues(project="WEB", file=later)
    assert (counts(reply), reply["warnings"]) == ({"unchanged": 4}, [])
    alpha.import_issues(project="WEB", file=sheet("Log in", "New", "Basket", "Pay"))
    assert stored() == ["Log in", "Basket", "Pay", "New"]


def test_a_row_gets_its_number_later_and_a_deleted_one_comes_back(alpha):
    alpha.import_issues(project="WEB", file=sheet("Log in", "Cart", "Pay") + b"\n,Ship")
    alpha.import_issues(project="WEB", file=sheet("Log in", "Pay", "Ship"))
    alpha.import_issues(project="WEB", file=sheet("Log in", "Pay", "Ship", "Cart"))
    assert stored() == ["Log in", "Cart", "Pay", "Ship"]
