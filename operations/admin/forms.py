"""An admin form made from an operation's arguments. It is valid once the operation has run."""

from collections.abc import Callable
from typing import Any, ClassVar

from django import forms
from rest_framework import serializers

from operations import edit_conflicts
from operations.fields import Prose
from operations.operation import Arguments
from operations.refusal import Refusal


class Paragraphs(forms.CharField):
    widget = forms.Textarea(attrs={"rows": 6, "class": "vLargeTextField"})

    def to_python(self, value: Any) -> Any:
        return (value or "").replace("\r\n", "\n")


class Lines(forms.Field):
    widget = forms.Textarea(attrs={"rows": 3, "class": "vLargeTextField"})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> list[str]:
        return [line.strip() for line in (value or "").splitlines() if line.strip()]


def form_field(argument: serializers.Field) -> forms.Field:
    """The operation checks the value; this only reads it from the browser."""
    hint = str(argument.help_text or "").replace("null", "empty")
    # The hidden copy tells what the operator changed from what others changed meanwhile.
    options: dict[str, Any] = {"required": argument.required, "show_hidden_initial": True}
    if isinstance(argument, serializers.BooleanField):
        return forms.BooleanField(help_text=hint, **options)
    if isinstance(argument, serializers.ChoiceField):
        choices = [("", "---------"), *argument.choices.items()]
        return forms.ChoiceField(choices=choices, help_text=hint, **options)
    if isinstance(argument, serializers.IntegerField):
        return forms.IntegerField(help_text=hint, **options)
    if isinstance(argument, serializers.DateTimeField):
        return forms.DateTimeField(help_text=f"{hint} In UTC, as 2030-12-31 17:00.", **options)
    if isinstance(argument, serializers.ListField):
        return Lines(help_text=f"{hint} One on each line.", **options)
    if isinstance(argument, Prose):
        return Paragraphs(help_text=hint, **options)
    return forms.CharField(
        help_text=hint, widget=forms.TextInput({"class": "vTextField"}), **options
    )


def show_refusal(form: forms.BaseForm, refusal: Refusal) -> None:
    errors = refusal.fields.get("errors", {})
    if errors and errors.keys() <= form.fields.keys():
        for name, messages in errors.items():
            form.add_error(name, messages)
    else:
        form.add_error(None, explained(refusal))


def explained(refusal: Refusal) -> str:
    return f"{refusal.detail} {refusal.fields.get('next', '')}".strip()


class OperationForm(forms.ModelForm):
    submit: ClassVar[Callable[["OperationForm", Arguments], Any]]
    """Runs the operation with the changed fields, and returns the row as it then is."""

    def full_clean(self) -> None:
        super().full_clean()
        if not self.is_bound:
            return
        edit_conflicts.show_as_errors(self, {name: self[name].initial for name in self.fields})
        if self.errors:
            return
        try:
            self.instance = self.submit(
                {name: self.cleaned_data[name] for name in self.changed_data}
            )
        except Refusal as refusal:
            show_refusal(self, refusal)
