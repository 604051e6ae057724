from typing import ClassVar, Self

from holds.models import IS_LEASE, Hold, HoldManager


class Lease(Hold):
    """One grant of a task, whose id is its `target`."""

    objects: ClassVar[HoldManager[Self]] = HoldManager(IS_LEASE)

    class Meta:
        proxy = True

    @property
    def ref(self) -> str:
        return self.target.partition(":")[2]
