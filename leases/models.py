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

    def attempt_number(self) -> int:
        """Counted, since generations jump after a restore. A resumed lease is no new attempt."""
        of_task = Lease.objects.filter(workspace=self.workspace_id, target=self.target)
        return of_task.filter(resumed_from=None, generation__lte=self.generation).count()
