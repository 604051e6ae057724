"""The geometry of the digest's chart: stacked areas on a square that the page stretches."""

from dataclasses import dataclass
from datetime import datetime
from itertools import count
from typing import Any, NamedTuple

SIDE = 1_000
TIME_MARKS = 5
LAYERS = {
    "parked": ("Parked", "amber"),
    "held": ("Held", "green"),
    "ready": ("Ready", "blue"),
    "deferred": ("Blocked or put off", "gray"),
}


class Layer(NamedTuple):
    label: str
    tone: str
    first: int
    last: int
    outline: str


@dataclass(frozen=True)
class Chart:
    layers: list[Layer]
    levels: list[int]
    """The counts at the top, the middle and the bottom."""
    times: list[datetime]


def draw(points: list[dict[str, Any]]) -> Chart | None:
    """None until there are two samples to join."""
    if len(points) < 2:
        return None
    times = [datetime.fromisoformat(point["at"]) for point in points]
    length = times[-1] - times[0]
    xs = [SIDE * ((time - times[0]) / length) for time in times]
    top = round_top(max(sum(point[part] for part in LAYERS) for point in points))
    floor, layers = [0] * len(points), []
    for part, (label, tone) in LAYERS.items():
        roof = [below + point[part] for below, point in zip(floor, points, strict=True)]
        corners = [*zip(xs, roof, strict=True), *zip(xs[::-1], floor[::-1], strict=True)]
        outline = " ".join(f"{x:.1f},{SIDE * (1 - tasks / top):.1f}" for x, tasks in corners)
        layers.append(Layer(label, tone, points[0][part], points[-1][part], outline))
        floor = roof
    marks = [times[0] + length * step / (TIME_MARKS - 1) for step in range(TIME_MARKS)]
    return Chart(layers, [top, top // 2, 0], marks)


def round_top(most: int) -> int:
    """The least round number that holds `most` and has a whole half."""
    tops = (step * 10**power for power in count() for step in (2, 4, 6, 8, 10, 12, 16))
    return next(top for top in tops if top >= most)
