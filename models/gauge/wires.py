"""One family of wires. Here they run down the image: u lies across them and v along them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from models.compiled import Doubles, Ints, compiled, step

Floats = NDArray[np.floating]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]

LINK_STRIPS = 4  # two pitches: one period of the crimp, and longer than a speck of dust


@dataclass(frozen=True)
class Wires:
    """Every sighting of a wire in a strip, ordered by strip and then by u."""

    strip: Indices
    u: Floats
    width: Floats  # at half height
    height: Floats  # in grey levels
    strength: Floats  # height over that of the strongest ridges nearby
    softness: Floats  # how many pixels its flanks take to rise
    strip_v: Floats  # each strip's middle
    size: tuple[int, int]  # of the image, in u and v

    @cached_property
    def v(self) -> Floats:
        return self.strip_v[self.strip]

    @cached_property
    def spacings(self) -> Floats:
        """From each sighting to the next; NaN where a strip ends."""
        return np.where(self.strip[1:] == self.strip[:-1], np.diff(self.u), np.nan)

    @cached_property
    def starts(self) -> Indices:
        """Each strip's first sighting, and last the number of sightings."""
        return np.searchsorted(self.strip, np.arange(len(self.strip_v) + 1))

    @cached_property
    def row_strips(self) -> Indices:
        """For each row of the image, the strip whose middle is nearest."""
        return np.searchsorted((self.strip_v[1:] + self.strip_v[:-1]) / 2, np.arange(0.5, self.size[1]))

    def nearest(self, strip: Indices, u: Floats) -> Indices:
        """The sighting nearest to each place; it lies in another strip if that strip has none."""
        return _nearest(self.strip, self.u, self.starts, self.size[0], strip, np.ascontiguousarray(u, float))

    def follow(self, some: slice | Indices, drift: float, leeway: float) -> tuple[Indices, Flags]:
        """The sighting `LINK_STRIPS` below each of these, and whether it is of the same wire."""
        strip, u = self.strip[some] + LINK_STRIPS, self.u[some] + drift
        below = self.nearest(strip, u)
        return below, (self.strip[below] == strip) & (np.abs(self.u[below] - u) < leeway)

    def strip_at(self, v: Floats) -> Indices:
        return self.row_strips.take(v.astype(np.intp), mode="clip")


@step
def before(us: Floats, starts: Indices, width: int, strip: int, u: float) -> int:
    """The sighting that opens the spacing in which a place lies. There must be two sightings or more."""
    strips = len(starts) - 1
    first, end = starts[min(strip, strips)], starts[min(strip + 1, strips)]
    after = min(max(first + int(u / width * (end - first)), first), end)  # wires lie evenly, so this is near
    while after > first and us[after - 1] >= u:
        after -= 1
    while after < end and us[after] < u:
        after += 1
    return int(min(max(after - 1, 0), len(us) - 2))


@compiled
def _nearest(strips: Ints, us: Doubles, starts: Ints, width: int, strip: Ints, u: Doubles) -> Indices:
    found = np.empty(len(u), np.intp)
    for at in range(len(u)):
        low = before(us, starts, width, strip[at], u[at])
        strips_past = 2 * strip[at] - strips[low] - strips[low + 1]
        found[at] = low + (2 * width * strips_past + 2 * u[at] > us[low] + us[low + 1])
    return found
