"""Which fault strikes when. Each lane has one fault at a time, and the lanes run side by side."""

from collections.abc import Callable
from itertools import cycle, islice
from typing import NamedTuple

FAULTS_PER_RESTORE = 200
ALONE = "alone"


class Fault(NamedTuple):
    name: str
    lane: str
    strike: Callable
    """Takes a `Random`, and returns once the damage is mended."""


def schedule(kinds, upgrade, restore, count, random):
    """The upgrade comes first. Restores are slow, so they are few. The rest take turns."""
    restores = max(1, count // FAULTS_PER_RESTORE)
    faults = list(islice(cycle(kinds), count - restores - 1))
    random.shuffle(faults)
    for number in range(restores, 0, -1):
        faults.insert(len(faults) * number // (restores + 1), restore)
    return [upgrade, *faults]
