"""Searching the Logs by what they hold, and by the words that the forms use for it."""

import json
from functools import cache

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast

from pages.cases.editing import CaseForm
from pages.frame.listing import MOST_WORDS, in_any, spellings
from pages.frame.wording import LABELS
from pages.issue_form import IssueForm
from pages.project_form import ProjectForm
from pages.settings.general import SettingsForm
from workspaces.log import SUBJECTS
from workspaces.models import LogEntry

COLUMNS = ("action", "actor", "target", "details_as_text")


def search(entries: QuerySet[LogEntry], query: str) -> QuerySet[LogEntry]:
    entries = entries.alias(details_as_text=Cast("details", TextField()))
    for word in query.split()[:MOST_WORDS]:
        anywhere = in_any(COLUMNS, _stored_as(word))
        for subject, label in SUBJECTS.items():
            if word.lower() in label.lower().split():
                anywhere |= Q(action__startswith=subject)
        entries = entries.filter(anywhere)
    return entries


def _stored_as(word: str) -> set[str]:
    """SQLite keeps letters beyond ASCII escaped in JSON."""
    cases = spellings(word)
    meant = {name for name, label in _labels() if word.lower() in label.lower()}
    return cases | {json.dumps(each)[1:-1] for each in cases} | (meant if len(word) > 1 else set())


@cache
def _labels() -> list[tuple[str, str]]:
    forms = (SettingsForm, ProjectForm, IssueForm, CaseForm)
    fields = (field for form in forms for field in form.base_fields.items())
    on_forms = [(name, str(field.label)) for name, field in fields if field.label]
    return [*LABELS.items(), *on_forms, ("cap_changed", "Its own lease cap")]
