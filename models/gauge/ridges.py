"""Finds one family of wires, which run down the image.

The image is averaged over strips one crossing pitch long. Each strip then holds exactly one crossing wire,
which only lifts its baseline, and our wires stand out as ridges. Strips overlap by half.
"""

import cv2
import numpy as np

from models.compiled import Greys, Sums, compiled, step
from models.findings import Pixels
from models.gauge.ranks import quantile, sampled
from models.gauge.wires import Floats, Indices, Wires

MAX_SLOPE = 0.09  # tan 5°: how far skew smears a wire over a strip
DIMMEST_ZONE = 0.3  # of the frame's strong ridges: no zone's reference falls below it, so belt stays empty


def find_wires(image: Pixels, pitch: float, crossing_pitch: float, wire: float, bright: bool) -> Wires:
    rows, columns = image.shape
    half = round(crossing_pitch / 2)
    profiles = _sum_strips(image, half, bright)
    smear = MAX_SLOPE * crossing_pitch
    # Smoothing joins a ring light's twin highlights. The top-hat keeps a doubled wire and drops wider glints.
    smooth = cv2.blur(profiles, (_odd(0.6 * wire), 1)) if _odd(0.6 * wire) > 1 else profiles
    ridges = np.asarray(cv2.morphologyEx(smooth, cv2.MORPH_TOPHAT, _line(2.6 * wire + smear + 2)), np.uint16)
    crests = np.asarray(cv2.dilate(ridges, _line(1.5 * wire + 2)), np.uint16)

    lowest = int(max(0.04 * quantile(crests[::3, ::7], 0.95), 2 * half))
    (strip, zone, whole), sizes, zones = _cut(ridges, crests, lowest, round(2 * pitch))
    strength = sizes[0] / _usual_height(zones).ravel()[zone]
    keep = np.flatnonzero(whole & (strength > _faintest_wire(sampled(strength))))
    height, u, width, softness = sizes.take(keep, axis=1)
    strip_v = np.minimum(np.arange(1.0, len(profiles) + 1) * half, rows - half)
    return Wires(
        strip[keep], u, width, height / (2 * half), strength[keep], softness, strip_v, (columns, rows)
    )


@compiled
def _sum_strips(image: Greys, half: int, bright: bool) -> Sums:
    """Wires come out high. The last strip ends with the image, which must hold two halves."""
    rows, columns = image.shape
    profiles = np.empty(((rows - 1) // half, columns), np.uint16)
    upper, lower = np.empty(columns, np.uint16), np.empty(columns, np.uint16)
    flip = 0 if bright else 0xFFFF
    for strip in range(len(profiles)):
        top = min(strip * half, rows - 2 * half)
        upper, lower = lower, upper
        if strip == 0 or top < strip * half:
            _sum_rows(image[top : top + half], upper)
        _sum_rows(image[top + half : top + 2 * half], lower)
        for x in range(columns):
            profiles[strip, x] = (upper[x] + lower[x]) ^ flip
    return profiles


@step
def _sum_rows(rows: Pixels, sums: Sums) -> None:
    sums[:] = 0
    for y in range(len(rows)):
        for x in range(len(sums)):
            sums[x] += rows[y, x]


@compiled
def _cut(ridges: Sums, crests: Sums, lowest: int, zone_px: int) -> tuple[Indices, Floats, Floats]:
    """Each ridge is cut at half of its own height, so that dim and bright wires measure alike.

    Returns their strip, zone and whether they are whole; their height, u, width and softness; and the
    highest in each zone of four strips.
    """
    strips, columns = ridges.shape
    inside, turns = np.zeros(columns, np.uint8), np.empty(ridges.size + 1, np.uint32)
    ends, count = np.zeros(strips + 1, np.uint32), 0
    for strip in range(strips):
        for x in range(columns):
            inside[x] = (ridges[strip, x] > crests[strip, x] >> 1) & (crests[strip, x] > lowest)
        inside[0] = inside[columns - 1] = 0
        for x in range(columns - 1):
            turns[np.uintp(count)] = x
            count += inside[x] != inside[x + 1]
        ends[strip + 1] = count // 2

    places, sizes = np.empty((3, count // 2), np.intp), np.empty((4, count // 2))
    zones = np.zeros(((strips - 1) // 4 + 1, (columns - 2) // zone_px + 1), np.float32)
    for strip in range(strips):
        for at in range(ends[strip], ends[strip + 1]):
            rise, fall = turns[2 * at], turns[2 * at + 1]
            height = crests[strip, (rise + fall + 1) >> 1]
            row, column = strip >> 2, int((rise + 0.5) / zone_px)
            zones[row, column] = max(zones[row, column], height)
            places[0, at], places[1, at] = strip, row * zones.shape[1] + column
            places[2, at] = rise > 0 and fall < columns - 2
            left, left_step = _crossing(ridges[strip, rise], ridges[strip, rise + 1], height / 2)
            right, right_step = _crossing(ridges[strip, fall], ridges[strip, fall + 1], height / 2)
            left, right = rise + left, fall + right
            sizes[0, at], sizes[1, at], sizes[2, at] = height, (left + right) / 2 + 0.5, right - left
            sizes[3, at] = 2 * height / (left_step + right_step)
    return places, sizes, zones


@step
def _crossing(first: float, second: float, level: float) -> tuple[float, float]:
    """How far from one value to the next the level is passed, and by how much they differ."""
    change = np.float64(second) - np.float64(first) or 1.0
    return min(max((level - first) / change, 0.0), 1.0), abs(change)


def _usual_height(zones: Floats) -> Floats:
    """How high a good wire stands in each zone. The median bridges holes and ignores glints."""
    typical = cv2.medianBlur(zones, 5)
    return np.maximum(typical, max(DIMMEST_ZONE * quantile(typical, 0.9), 1))


def _faintest_wire(strength: Floats) -> float:
    """Under front light a wire dims where it dips under another; how much is learnt from the frame."""
    likely = strength[strength > 0.2]
    return min(max(0.42 * quantile(likely, 0.2), 0.1), 0.38) if len(likely) else 1.0


def _odd(length: float) -> int:
    return 2 * int(length / 2) + 1


def _line(length: float) -> Pixels:
    return np.ones((1, _odd(length)), np.uint8)
