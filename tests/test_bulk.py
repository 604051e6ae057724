from datetime import UTC, datetime

import pytest
from django.core.exceptions import FieldDoesNotExist
from django.db import IntegrityError, transaction
from django.forms import model_to_dict

from operations.bulk import FEWEST_WORTH_IT, insert_rows, unsaved, update_rows
from tracker.models import Feature, Issue, Project

pytestmark = pytest.mark.on_both


def new_issues(prefix, make):
    project, moment = Project.objects.get(), datetime(2031, 1, 2, 3, 4, 5, 678, UTC)
    return [
        make(
            workspace_id=project.workspace_id,
            project=project,
            ref=f"{prefix}-{n}",
            title=f"{n} \\N \\. %s 'é' 😀",
            description="a\tb\r\nc\\",
            kind=Issue.Kind.STORY,
            labels=['"q"', "\\"],
            any_agent=bool(n % 2),
            due_at=moment if n % 3 else None,
            created_at=moment,
            updated_at=moment,
        )
        for n in range(FEWEST_WORTH_IT)
    ]


def stored(rows):
    return [Issue.objects.values().get(pk=row.pk) | {"id": 0, "ref": ""} for row in rows]


def test_rows_are_stored_as_bulk_create_stores_them(boss):
    ours = new_issues("A", Issue)
    insert_rows(ours)
    assert stored(ours) == stored(Issue.objects.bulk_create(new_issues("B", Issue)))
    with pytest.raises(IntegrityError), transaction.atomic():
        insert_rows(new_issues("A", Issue))
    assert ours[0].repro_links is not ours[1].repro_links


def test_rows_are_updated_as_bulk_update_updates_them(boss):
    names = ["title", "description", "kind", "labels", "any_agent", "due_at"]
    ours, djangos = (Issue.objects.bulk_create(new_issues(prefix, Issue)) for prefix in "AB")
    for row, new in zip(ours + djangos, new_issues("C", Issue)[::-1] * 2, strict=True):
        vars(row).update({name: getattr(new, name) for name in names}, labels=[new.title])
    update_rows(ours, names)
    Issue.objects.bulk_update(djangos, names)
    assert stored(ours) == stored(djangos)


def test_an_unsaved_row_is_what_the_model_would_make(clock):
    columns = {"title": "A fault", "project_id": 3, "feature": Feature(pk=7)}
    row, other = unsaved(Issue, columns), unsaved(Issue, {})
    expected = Issue(**columns, created_at=row.created_at, updated_at=row.updated_at)
    assert model_to_dict(row) == model_to_dict(expected)
    assert row.feature is columns["feature"] and row.labels is not other.labels
    with pytest.raises(FieldDoesNotExist):
        unsaved(Issue, {"titel": "A fault"})
