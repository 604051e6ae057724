"""US dollars, exact on both databases: stored as whole billionths, since SQLite has no decimals."""

from decimal import Decimal
from typing import Any

from django.db import models
from rest_framework import serializers

PLACES = 9


class DollarsField(models.Field):
    def get_internal_type(self) -> str:
        return "BigIntegerField"

    def from_db_value(self, value: int | Decimal | None, *_: Any) -> Decimal | None:
        return None if value is None else Decimal(value) / 10**PLACES

    def to_python(self, value: Any) -> Decimal | None:
        return None if value is None else Decimal(str(value))

    def get_prep_value(self, value: Any) -> int | None:
        return None if value is None else round(Decimal(str(value)) * 10**PLACES)


class Dollars(serializers.FloatField):
    """A JSON number outside, a `Decimal` inside."""

    def to_internal_value(self, data: Any) -> Any:
        amount = Decimal(str(super().to_internal_value(data)))
        if isinstance(data, bool) or not amount.is_finite():
            self.fail("invalid")
        return Decimal(round(amount * 10**PLACES)) / 10**PLACES
