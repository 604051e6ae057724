"""Arguments and reply parts that several operations share."""

from collections.abc import Sequence
from typing import Any, ClassVar

from django.db.models import Prefetch, prefetch_related_objects
from rest_framework import serializers

from holds.replies import VisibleClaimField
from operations.fields import Input, Name, Ref
from tracker.models import Priority


class InProject(Input):
    project = Ref(help_text="The project's key, such as WEB.")


class Clearable(serializers.ChoiceField):
    """An optional choice. Null unsets it, and is what an unset one shows."""

    def __init__(self, choices: Sequence[Any], **options: Any) -> None:
        options.setdefault("required", False)
        super().__init__(choices, allow_null=True, **options)

    def run_validation(self, data: Any = serializers.empty) -> Any:
        return super().run_validation(data) or ""

    def to_representation(self, value: Any) -> Any:
        return str(value) or None


def priority_field(**options: Any) -> Clearable:
    return Clearable(Priority.values, **options)


def assignee_field(**options: Any) -> Name:
    return Name(help_text="any_agent (the pool), agent:NAME, user:NAME or null.", **options)


def feature_field() -> Name:
    return Name(
        required=False, allow_null=True, allow_blank=True, help_text="Naming a feature creates it."
    )


def branch_field(help_text: str = "The git branch.", **options: Any) -> Name:
    return Name(max_length=255, required=False, allow_blank=True, help_text=help_text, **options)


def commit_field(**options: Any) -> Name:
    return Name(max_length=64, help_text="The commit's SHA.", **options)


class ClaimableReply(serializers.Serializer):
    """A project or an issue, with the claim on it."""

    related: ClassVar[tuple[str | Prefetch, ...]]

    claim = VisibleClaimField(allow_null=True)

    @classmethod
    def preload(cls, rows: Sequence[Any]) -> None:
        """Fetch what these rows' replies need, in a number of queries that does not grow."""
        prefetch_related_objects(rows, *cls.related)
