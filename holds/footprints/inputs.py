"""A footprint as a request gives it. All of it is untrusted, and held to `shape`'s limits."""

import re
from typing import Any, get_args

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from dibs.footprints import globs, shape
from operations.fields import MAX_INTEGER, Input, Name, Text

HUNK = {
    "type": "array",
    "minItems": 4,
    "maxItems": 4,
    "items": {"oneOf": [{"type": "integer", "minimum": 0}, {"type": "string"}]},
}
HEX = re.compile(r"[0-9a-f]{0,64}")


class Hex(Text):
    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=64, allow_blank=True, **options)

    def to_internal_value(self, data: Any) -> str:
        if not HEX.fullmatch(text := super().to_internal_value(data)):
            raise serializers.ValidationError("Give at most 64 small hexadecimal digits.")
        return text


class Path(Text):
    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=shape.MOST_PATH_BYTES, trim_whitespace=False, **options)

    def to_internal_value(self, data: Any) -> str:
        path = super().to_internal_value(data)
        if shape.UNSAFE_IN_A_PATH.search(path.replace("\\", "")):
            raise serializers.ValidationError("Write a control character in a path as \\xNN.")
        if not shape.is_short_enough(path):
            limits = f"{shape.MOST_PATH_BYTES:,} bytes and {shape.MOST_PATH_DEPTH} names"
            raise serializers.ValidationError(f"A path has at most {limits}.")
        return path


class Glob(Name):
    def __init__(self) -> None:
        super().__init__(max_length=globs.MOST_GLOB_CHARACTERS)

    def to_internal_value(self, data: Any) -> str:
        try:
            globs.check_glob(glob := super().to_internal_value(data))
        except ValueError as error:
            raise serializers.ValidationError(str(error)) from None
        return glob


@extend_schema_field({"type": "array", "maxItems": shape.MOST_HUNKS_IN_A_FILE, "items": HUNK})
class Hunks(serializers.Field):
    """Checked by hand, since a field for each of 40,000 numbers would be slow."""

    def to_internal_value(self, data: Any) -> list[Any]:
        if not isinstance(data, list) or len(data) > shape.MOST_HUNKS_IN_A_FILE:
            raise serializers.ValidationError(
                f"Give a list of {shape.MOST_HUNKS_IN_A_FILE} at most."
            )
        if not all(map(_is_hunk, data)):
            raise serializers.ValidationError("A hunk is three counts of lines, and a digest.")
        return data


def _is_hunk(given: Any) -> bool:
    match given:
        case [int(), int(), int(), str(digest)] if HEX.fullmatch(digest):
            return all(type(count) is int and 0 <= count <= MAX_INTEGER for count in given[:3])
    return False


class FileChangeInput(Input):
    path = Path()
    old_path = Path(allow_blank=True)
    base_blob = Hex()
    mode = Hex()
    edit = serializers.ChoiceField(get_args(shape.Edit))
    digest = Hex()
    hunks = Hunks()
    cut = serializers.BooleanField()
    changed_in = serializers.ListField(child=Hex(), max_length=shape.MOST_COMMITS)
    uncommitted = serializers.BooleanField()


class FootprintInput(Input):
    repository = serializers.ListField(child=Hex(), min_length=1, max_length=10)
    base = Hex()
    base_is_guessed = serializers.BooleanField()
    commits = serializers.ListField(child=Hex(), max_length=shape.MOST_COMMITS)
    files = FileChangeInput(many=True, max_length=shape.MOST_FILES)  # type: ignore[call-arg]
    files_left_out = serializers.IntegerField(min_value=0, max_value=MAX_INTEGER)
    cut = serializers.BooleanField()

    def validate_files(self, files: list[shape.FileChange]) -> list[shape.FileChange]:
        if len({each["path"] for each in files}) < len(files):
            raise serializers.ValidationError("List each path once.")
        if sum(len(each["hunks"]) for each in files) > shape.MOST_HUNKS:
            raise serializers.ValidationError(f"Give at most {shape.MOST_HUNKS:,} hunks in all.")
        return files
