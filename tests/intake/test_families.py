"""Parents in a file: in any order, missing, in a cycle, changed later."""

import pytest
from django.db import OperationalError, connection
from django.test.utils import CaptureQueriesContext

from intake import spool
from intake.imports import blockers, relatives
from tests.intake.files import bead, counts, lines, offered, pool
from tracker.links import MAX_LEVELS
from tracker.models import Issue


def parents():
    return dict(Issue.objects.filter(parent__isnull=False).values_list("title", "parent__title"))


@pytest.mark.parametrize(
    ("records", "warning"),
    [
        ([bead("a", "parent-child a")], "cycle"),
        ([bead("a", "parent-child b"), bead("b", "parent-child a")], "cycle"),
        ([bead("a", "parent-child e", "blocks e"), bead("e")], "cycle"),
        ([bead("a", "parent-child e"), bead("e", "blocks x"), bead("x", "blocks a")], "cycle"),
        ([bead("a", "parent-child e", "blocks x"), bead("e"), bead("x", "blocks e")], "cycle"),
        (
            [
                bead("a", "duplicates b", status="closed"),
                bead("b", "duplicates a", status="closed"),
                bead("c"),
            ],
            "cycle",
        ),
        ([bead("a", "parent-child gone"), bead("b", "parent-child gone")], "not in the file"),
        ([bead("0"), *(bead(f"{n + 1}", f"parent-child {n}") for n in range(MAX_LEVELS))], "deep"),
    ],
)
@pytest.mark.parametrize("batch", [1, 100])
def test_a_link_that_cannot_be_is_left_out_with_a_warning(
    alpha, monkeypatch, records, warning, batch
):
    monkeypatch.setattr(spool, "SMALLEST_BATCH", batch)
    monkeypatch.setattr(spool, "LARGEST_BATCH", batch)
    reply = pool(alpha, lines(*records))
    assert counts(reply) == {"created": len(records)} and offered(alpha)
    assert [warning in each for each in reply["warnings"]] == [True]
    assert not Issue.objects.filter(status="open", any_agent=False).exists()


@pytest.mark.on_both
@pytest.mark.parametrize("pages", [(0, 1), (1, 0)])
def test_a_parent_and_its_child_on_different_pages_of_an_export(alpha, pages):
    rows = ["child,S-2,102,101\n", "epic,S-1,101,\n"]
    for page in pages:
        pool(alpha, "Summary,Issue key,Issue id,Parent\n" + rows[page])
    assert parents() == {"child": "epic"} and offered(alpha) == ["child"]


def test_a_child_that_has_left_its_missing_parent_is_not_given_to_it(alpha):
    for record in (bead("a", "parent-child e"), bead("a"), bead("e")):
        pool(alpha, lines(record))
    assert offered(alpha) == ["a", "e"]


@pytest.mark.on_both
def test_a_parent_follows_its_source_unless_it_was_changed_here(alpha):
    pool(
        alpha, lines(bead("a", "parent-child b"), bead("b"), bead("c", "parent-child b"), bead("d"))
    )
    alpha.update_issue(ref="WEB-3", parent="WEB-4")
    reply = pool(alpha, lines(bead("b", "parent-child a"), bead("a"), bead("c")))
    assert parents() == {"b": "a", "c": "d"}
    assert reply["warnings"] == ["Line 3: WEB-3 keeps its parent, changed in Dibs too."]


def test_new_children_of_a_pooled_parent_are_pooled(alpha):
    pool(alpha, lines(bead("e")))
    children = [bead("b", "parent-child a"), bead("a", "parent-child e")]
    taken = bead("c", "parent-child e", assignee="kim")
    alpha.import_issues(project="WEB", file=lines(*children, taken))
    assert offered(alpha) == ["b"]


@pytest.mark.parametrize("linker", [relatives.RelativeLinker, blockers.BlockerLinker])
def test_after_a_crash_nothing_is_offered_too_early(alpha, monkeypatch, linker):
    def lose_the_database(*_):
        raise OperationalError("gone")

    file = lines(
        bead("a", "parent-child e"),
        bead("e", "blocks x"),
        bead("x"),
        bead("p"),
        bead("q", "parent-child p"),
    )
    with monkeypatch.context() as patch:
        patch.setattr(linker, "store", lose_the_database)
        alpha.refused("busy").import_issues(project="WEB", file=file, pool=True)
    assert offered(alpha) == ["x"]
    alpha.import_issues(project="WEB", file=file, pool=True)
    assert offered(alpha) == ["q", "x"]


@pytest.mark.on_both
def test_no_statement_is_spent_on_a_single_row(alpha):
    def statements(prefix, size):
        records = []
        for n in range(size):
            epic, first = f"{prefix}e{n}", f"{prefix}a{n}"
            records += [
                bead(first, f"parent-child {epic}", comments=[{"id": n, "text": "Hello"}]),
                bead(f"{prefix}b{n}", f"parent-child {epic}", f"blocks {first}"),
                bead(f"{prefix}c{n}", f"duplicates {first}", status="closed"),
                bead(epic, f"discovered-from {first}", status="deferred"),
            ]
        with CaptureQueriesContext(connection) as queries:
            alpha.import_issues(project="WEB", file=lines(*records), pool=True)
        return len(queries)

    assert statements("x", 20) <= statements("y", 6) + 10
