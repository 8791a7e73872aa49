"""Finds one family of wires. Here they run down the image: u lies across them and v along them.

The image is averaged over strips one crossing pitch long. Each strip then holds exactly one crossing wire,
which only lifts its baseline, and our wires stand out as ridges. Strips overlap by half.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from models.findings import Pixels
from models.gauge.ranks import quantile

Floats = NDArray[np.floating]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]

MAX_SLOPE = 0.09  # tan 5°: how far skew smears a wire over a strip
DIMMEST_ZONE = 0.3  # of the frame's strong ridges: no zone's reference falls below it, so belt stays empty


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
    def _order(self) -> Floats:
        order: Floats = self.strip * 2.0 * self.size[0] + self.u
        return order

    @cached_property
    def _row_strips(self) -> Indices:
        return np.searchsorted((self.strip_v[1:] + self.strip_v[:-1]) / 2, np.arange(0.5, self.size[1]))

    def nearest(self, strip: Indices, u: Floats) -> Indices:
        """The sighting nearest to each place; it lies in another strip if that strip has none."""
        index = self.before(strip, u)
        index += 2 * (strip * 2.0 * self.size[0] + u) > self._order[index] + self._order[index + 1]
        return index

    def before(self, strip: Indices, u: Floats) -> Indices:
        """The sighting that opens the spacing in which each place lies."""
        return np.searchsorted(self._order[1:-1], strip * 2.0 * self.size[0] + u)

    def strip_at(self, v: Floats) -> Indices:
        return self._row_strips.take(v.astype(np.intp), mode="clip")


def find_wires(image: Pixels, pitch: float, crossing_pitch: float, wire: float, bright: bool) -> Wires:
    half = round(crossing_pitch / 2)
    profiles, strip_v = _strips(image, half, bright)
    smear = MAX_SLOPE * crossing_pitch
    # Smoothing joins a ring light's twin highlights. The top-hat keeps a doubled wire and drops wider glints.
    smooth = cv2.blur(profiles, (_odd(0.6 * wire), 1))
    ridges = np.asarray(cv2.morphologyEx(smooth, cv2.MORPH_TOPHAT, _line(2.6 * wire + smear + 2)), np.uint16)
    crests = np.asarray(cv2.dilate(ridges, _line(1.5 * wire + 2)), np.uint16)

    # Each ridge is cut at half of its own height, so that dim and bright wires measure alike.
    strong = quantile(crests[::3, ::7], 0.95)
    inside = (ridges > crests >> 1) & (crests > int(max(0.04 * strong, 2 * half)))
    inside[:, 0] = inside[:, -1] = False
    flat = inside.ravel()
    rise, fall = np.flatnonzero(flat[1:] != flat[:-1]).reshape(-1, 2).T.copy()
    columns = image.shape[1]
    strip = rise // columns
    first = rise - strip * columns
    height = crests.ravel().take((rise + fall + 1) >> 1).astype(np.float32)

    strength = height / _nearby_height(strip >> 2, first // round(2 * pitch), height)
    whole = (first > 0) & (first + fall - rise < columns - 2)
    keep = np.flatnonzero(whole & (strength > _faintest_wire(strength)))
    strip, height = strip[keep], height[keep]
    left, left_step = _crossing(ridges.ravel(), rise[keep], height / 2)
    right, right_step = _crossing(ridges.ravel(), fall[keep], height / 2)
    return Wires(
        strip=strip,
        u=(left + right) / 2 - strip * columns + 0.5,
        width=right - left,
        height=height / (2 * half),
        strength=strength[keep],
        softness=2 * height / (left_step + right_step),
        strip_v=strip_v,
        size=(columns, image.shape[0]),
    )


def _strips(image: Pixels, half: int, bright: bool) -> tuple[NDArray[np.uint16], Floats]:
    rows, columns = image.shape
    count = rows // half
    halves = image[: count * half].reshape(count, half, columns).sum(axis=1, dtype=np.uint16)
    profiles = halves[:-1] + halves[1:]
    strip_v = np.arange(1.0, count) * half
    if rows % half:
        profiles = np.vstack([profiles, image[-2 * half :].sum(axis=0, dtype=np.uint16)])
        strip_v = np.append(strip_v, rows - half)
    return (profiles if bright else ~profiles), strip_v


def _nearby_height(row: Indices, column: Indices, height: Floats) -> Floats:
    """How high a good wire stands around each ridge. The median bridges holes and ignores glints."""
    if not len(height):
        return height
    zones = np.zeros((row.max() + 1, column.max() + 1), np.float32)
    zone = row * zones.shape[1] + column
    np.maximum.at(zones.ravel(), zone, height)
    typical = cv2.medianBlur(zones, 5)
    nearby: Floats = np.maximum(typical, max(DIMMEST_ZONE * quantile(typical, 0.9), 1)).ravel()[zone]
    return nearby


def _faintest_wire(strength: Floats) -> float:
    """Under front light a wire dims where it dips under another; how much is learnt from the frame."""
    likely = strength[strength > 0.2]
    return min(max(0.42 * quantile(likely, 0.2), 0.1), 0.38) if len(likely) else 1.0


def _crossing(values: NDArray[np.integer], before: Indices, level: Floats) -> tuple[Floats, Floats]:
    """Where `values` passes `level` just after each index, and by how much it changes there."""
    first = values[before].astype(np.float32)
    step = values[before + 1] - first
    step[step == 0] = 1
    return before + ((level - first) / step).clip(0, 1), np.abs(step)


def _odd(length: float) -> int:
    return 2 * int(length / 2) + 1


def _line(length: float) -> Pixels:
    return np.ones((1, _odd(length)), np.uint8)
