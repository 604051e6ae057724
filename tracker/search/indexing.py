"""Keeping each issue's terms in step with its text."""

from collections.abc import Sequence

from operations.bulk import insert_rows, unsaved, update_rows
from tracker.models import Issue, IssueTerms
from tracker.search import words

SEARCHED = ("ref", "source_id", "title", "description")


def terms_of(ref: str, source_id: str, title: str, description: str) -> str:
    # GitHub's `acme/shop#12` also goes by `#12`.
    names = [ref, source_id, source_id.rpartition("#")[2]] if source_id else [ref]
    in_title = words.spelled(title)
    terms = [
        *map(words.as_id, names),
        *map(words.in_title, words.stems(in_title)),
        *in_title,  # unstemmed too, for a word that is only half typed
        *words.stems([*in_title, *words.spelled(description)]),
    ]
    return " ".join(dict.fromkeys(terms))


def current_terms(issue: Issue) -> str:
    return terms_of(*(getattr(issue, name) for name in SEARCHED))


def add(issues: Sequence[Issue]) -> None:
    columns = ({"issue_id": issue.pk, "terms": current_terms(issue)} for issue in issues)
    insert_rows([unsaved(IssueTerms, each) for each in columns])


def refresh(issues: Sequence[Issue]) -> None:
    by_id = {issue.pk: issue for issue in issues}
    rows = list(IssueTerms.objects.filter(issue__in=by_id).defer("terms")) if issues else []
    for row in rows:
        row.terms = current_terms(by_id[row.issue_id])
    update_rows(rows, ["terms"])


def stale(ids: Sequence[int]) -> list[Issue]:
    stored = dict(IssueTerms.objects.filter(issue__in=ids).values_list("issue", "terms"))
    return [
        issue
        for issue in Issue.objects.filter(pk__in=ids).only(*SEARCHED)
        # PostgreSQL gives the terms back sorted and quoted.
        if set(stored.get(issue.pk, "").replace("'", "").split())
        != set(current_terms(issue).split())
    ]
