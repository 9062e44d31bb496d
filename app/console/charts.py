"""The geometry of the console's SVG charts."""

import math
from typing import NamedTuple

from core.insight.overview import Record

WIDTH, HEIGHT = 400, 240
_MARGIN = 12
_METRES_PER_DEGREE = 111_320

Point = tuple[float, float]


class Line(NamedTuple):
    points: list[Point]
    low: float
    high: float

    @property
    def path(self) -> str:
        return " ".join(f"{x:.1f},{y:.1f}" for x, y in self.points)


def series(track: list[Record], name: str, *, least: float = -1e9) -> Line | None:
    """A measurement by sequence number. Autopilots send values below `least` for "unknown"."""
    values = [
        (frame["sequence_number"], frame[name])
        for frame in track
        if frame[name] is not None and least <= frame[name] < 1e9
    ]
    if not values:
        return None
    xs, ys = zip(*values, strict=True)
    scale = ((WIDTH - 2 * _MARGIN) / (max(xs) - min(xs) or 1), (HEIGHT - 2 * _MARGIN) / (max(ys) - min(ys) or 1))
    return Line(_centred(values, scale), min(ys), max(ys))


def ground_track(track: list[Record]) -> Line | None:
    """North is up, and `high` is the extent in metres. 0,0 is what comes before a GPS fix."""
    fixes = [(f["longitude"], f["latitude"]) for f in track if None not in (f["longitude"], f["latitude"])]
    if not (fixes := [fix for fix in fixes if fix != (0, 0)]):
        return None
    east, north = fixes[0]
    shrink = math.cos(math.radians(north))
    metres = [(((x - east + 180) % 360 - 180) * shrink * _METRES_PER_DEGREE, y * _METRES_PER_DEGREE) for x, y in fixes]
    width, height = (max(axis) - min(axis) for axis in zip(*metres, strict=True))
    scale = min((WIDTH - 2 * _MARGIN) / max(width, 1), (HEIGHT - 2 * _MARGIN) / max(height, 1))
    return Line(_centred(metres, (scale, scale)), 0, max(width, height))


def _centred(points: list[Point], scale: Point) -> list[Point]:
    middle_x, middle_y = ((min(axis) + max(axis)) / 2 for axis in zip(*points, strict=True))
    return [(WIDTH / 2 + (x - middle_x) * scale[0], HEIGHT / 2 - (y - middle_y) * scale[1]) for x, y in points]
