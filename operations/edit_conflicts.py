"""Two edits of one field, on the pages and in admin. The later is shown both, and chooses.

A form takes part by `show_hidden_initial`, which sends back the value that the person was shown.
"""

from collections.abc import Mapping
from typing import Any

from django import forms

CHANGED_MEANWHILE = "Someone else changed this while you were editing, so nothing was saved."
HOW_TO_SETTLE = "Save again to replace their version with what is in the field."


def find_conflicts(form: forms.BaseForm, stored: Mapping[str, Any]) -> dict[str, str]:
    """The fields that both the person and someone else have changed, each with what is stored.

    The form then counts those values as seen, so that saving it again replaces them.
    """
    conflicts, data = {}, form.data.copy()  # type: ignore[attr-defined]
    for name in form.changed_data:
        bound, field = form[name], form.fields[name]
        if name not in stored or bound.html_initial_name not in data:
            continue
        seen = field.hidden_widget().value_from_datadict(data, form.files, bound.html_initial_name)
        theirs = _as_typed(field, stored[name])
        if _differ(field, theirs, seen) and _differ(field, theirs, bound.data):
            data.setlist(bound.html_initial_name, theirs if isinstance(theirs, list) else [theirs])
            conflicts[name] = _in_words(field, theirs)
    form.data = data
    return conflicts


def show_as_errors(form: forms.BaseForm, stored: Mapping[str, Any]) -> None:
    """For a form that has no other place for what is stored."""
    for name, theirs in find_conflicts(form, stored).items():
        now_says = f"It is now: {theirs}" if theirs else "It is now empty."
        form.add_error(name, [CHANGED_MEANWHILE, now_says, HOW_TO_SETTLE])


def _as_typed(field: forms.Field, value: Any) -> str | list[str]:
    prepared = field.prepare_value(value)
    if isinstance(prepared, list):
        return [str(item) for item in prepared]
    return "" if prepared is None else str(prepared)


def _differ(field: forms.Field, one: Any, other: Any) -> bool:
    try:
        values = [field.to_python(one), field.to_python(other)]
    except forms.ValidationError:
        return bool(one != other)
    if isinstance(field, forms.MultipleChoiceField):
        return set(values[0] or ()) != set(values[1] or ())
    return values[0] != values[1]


def _in_words(field: forms.Field, typed: str | list[str]) -> str:
    if isinstance(typed, list):
        return ", ".join(typed)
    labels: dict[str, Any] = {}
    for value, label in getattr(field, "choices", ()):
        labels |= dict(label) if isinstance(label, list | tuple) else {str(value): label}
    return str(labels.get(typed, typed))
