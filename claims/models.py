from typing import ClassVar, Self

from django.db import models

from holds.models import IS_CLAIM, Hold, HoldManager

HAS_ITS_TARGET = ~models.Q(issue=None, project=None)
"""Once that is deleted, a claim is left only as a `Hold`."""


class Claim(Hold):
    """A hold on a project or an issue. At `expires_at` it is abandoned."""

    objects: ClassVar[HoldManager[Self]] = HoldManager(IS_CLAIM, HAS_ITS_TARGET)

    class Meta:
        proxy = True


class Sweep(models.Model):
    """One row: when the abandonment sweep last ran."""

    ran_at = models.DateTimeField()
    recorded = models.PositiveIntegerField(help_text="Lapsed claims that it recorded.")

    def __str__(self) -> str:
        return f"Sweep at {self.ran_at:%Y-%m-%d %H:%M} UTC"
