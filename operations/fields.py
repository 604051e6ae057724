"""The serializer and field types that operations are declared with."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

from rest_framework import serializers

from operations.text import storable, within_length

MAX_TITLE = 1_000
MAX_DESCRIPTION = 256_000
MAX_NOTE = 10_000
MAX_INTEGER = 2**31 - 1
MAX_SERIAL = 2**53 - 1
"""Of a generation or a claim's id: the largest whole number that JavaScript holds exactly."""
CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class Input(serializers.Serializer):
    """An operation's flat arguments. Unknown ones are refused, and a needless null is left out."""

    def to_internal_value(self, data: Any) -> dict[str, Any]:
        if not isinstance(data, Mapping):
            raise serializers.ValidationError({"body": ["Send a JSON object."]})
        unknown = [name for name in data if name not in self.fields]
        if unknown:
            message = f"Unknown argument. The known ones are: {', '.join(self.fields) or 'none'}."
            raise serializers.ValidationError({name: [message] for name in unknown[:20]})
        given = {
            name: value
            for name, value in data.items()
            if value is not None or self.fields[name].allow_null
        }
        return super().to_internal_value(given)


class Text(serializers.CharField):
    def to_internal_value(self, data: Any) -> str:
        if not isinstance(data, str):
            self.fail("invalid")
        return super().to_internal_value(data)


class Prose(Text):
    """Optional text of several lines, stored exactly as given."""

    def __init__(self, max_length: int = MAX_NOTE, **options: Any) -> None:
        options = {"required": False, "allow_blank": True, "trim_whitespace": False, **options}
        super().__init__(max_length=max_length, **options)


class MachineText(Text):
    """Optional text that a program wrote. It is cleaned and shortened, since a refusal would lose
    it, and whatever came with it, with nobody there to try again."""

    def __init__(self, keep: int = MAX_NOTE, **options: Any) -> None:
        super().__init__(required=False, allow_blank=True, trim_whitespace=False, **options)
        self.keep = keep

    def to_internal_value(self, data: Any) -> str:
        return within_length(storable(super().to_internal_value(data)), self.keep)


class Name(Text):
    """One short line without control characters."""

    def __init__(self, max_length: int = 200, **options: Any) -> None:
        super().__init__(max_length=max_length, **options)

    def to_internal_value(self, data: Any) -> str:
        name = super().to_internal_value(data)
        if CONTROL_CHARACTER.search(name):
            raise serializers.ValidationError("Control characters are not allowed.")
        return name


class Ref(Name):
    """A project key or a ref, in either letter case."""

    def to_internal_value(self, data: Any) -> str:
        return super().to_internal_value(data).upper()


class RequestId(Name):
    def __init__(self) -> None:
        super().__init__(
            required=False,
            help_text="Any unique text. A repeat with the same one has no second effect.",
        )


def is_web_link(text: str) -> bool:
    try:
        parts = urlsplit(text)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname) and " " not in text


class Link(Name):
    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=2_000, **options)

    def to_internal_value(self, data: Any) -> str:
        link = super().to_internal_value(data)
        if not is_web_link(link):
            raise serializers.ValidationError("Give an http or https URL.")
        return link


class Items(serializers.ListField):
    """An optional list in which a repeated item counts once."""

    def __init__(self, child: serializers.Field, max_length: int = 100, **options: Any) -> None:
        options.setdefault("required", False)
        super().__init__(child=child, max_length=max_length, **options)

    def to_internal_value(self, data: Any) -> list[Any]:
        if isinstance(data, list) and len(data) > (self.max_length or 0):
            self.fail("max_length", max_length=self.max_length)
        return list(dict.fromkeys(super().to_internal_value(data)))


class Time(serializers.DateTimeField):
    """RFC 3339, always answered in UTC."""

    def __init__(self, **options: Any) -> None:
        super().__init__(default_timezone=UTC, **options)

    def to_internal_value(self, value: Any) -> datetime:
        moment = super().to_internal_value(value)
        if not 1900 <= moment.year <= 9000:
            raise serializers.ValidationError("Give a time between the years 1900 and 9000.")
        return moment

    def to_representation(self, value: Any) -> Any:
        return stamp(value) if isinstance(value, datetime) else super().to_representation(value)


class OrNull(serializers.CharField):
    """In a reply: text that is stored as empty when unset, and shown as null."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_null=True, **options)

    def to_representation(self, value: Any) -> Any:
        return str(value) or None


class Strings(serializers.ListField):
    """In a reply: a list of text."""

    child = serializers.CharField()


class Deleted(serializers.Serializer):
    deleted = serializers.CharField(help_text="What was deleted.")


def stamp(moment: datetime) -> str:
    """A time as replies write it."""
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


class WithExtras:
    """An object and a few more attributes, for a reply that shows both side by side."""

    def __init__(self, base: object, **more: Any) -> None:
        # Copied, since a look-up that falls through to `__getattr__` is slow.
        vars(self).update(getattr(base, "__dict__", ()), **more, _base=base)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._base, name)
