"""A serializer's `to_representation`, with the look at its fields done once and not per reply."""

from collections.abc import Callable
from operator import attrgetter, itemgetter
from typing import Any

from rest_framework import serializers
from rest_framework.fields import SkipField

Presenter = Callable[[Any], Any]
PLAIN: dict[type, Presenter] = {serializers.CharField: str, serializers.IntegerField: int}


def presenter_of(field: Any) -> Presenter:
    if isinstance(field, serializers.ListSerializer):
        one = presenter_of(field.child)
        return lambda rows: list(map(one, rows.all() if hasattr(rows, "get_queryset") else rows))
    if type(field).to_representation is not serializers.Serializer.to_representation:
        return PLAIN.get(type(field), field.to_representation)
    steps = [
        (name, inner, presenter_of(inner), itemgetter(inner.source), attrgetter(inner.source))
        for name, inner in field.fields.items()
    ]

    def present(instance: Any) -> dict[str, Any]:
        shown, is_dict = {}, isinstance(instance, dict)
        for name, inner, show, by_key, by_attribute in steps:
            try:
                value = by_key(instance) if is_dict else by_attribute(instance)
                is_plain = not callable(value)
            except (AttributeError, KeyError):
                is_plain = False
            if not is_plain:  # a method, `*`, or absent: DRF knows what to do
                try:
                    value = inner.get_attribute(instance)
                except SkipField:
                    continue
            shown[name] = None if value is None else show(value)
        return shown

    return present
