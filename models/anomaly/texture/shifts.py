"""Finds the shifts under which a tile is most, and least, like itself.

Each tile finds its own, so the material may lie at any angle and the lens may distort.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from models.anomaly.texture.cues import Layout
from models.compiled import DoubleRows, Doubles, IntRows, compiled_if_used, step
from models.findings import Pixels

SAMPLE_PX = 64
NEAR = 0.5  # of the reach: what counts as a step to the next strand or yarn
LIKE = 0.25  # of the way from the best fit to the usual one; a worse shift is no repeat
FEWEST = 3  # repeats that are tried all the same
COUNTS = {"lattice": (8, 3, 2), "cloth": (4, 5, 2)}  # at most, in the order of `Shifts`
LAST = 1e10  # more than any misfit


class Shifts(NamedTuple):
    """A row for each: x, and a y that is never negative."""

    repeats: DoubleRows  # the likest, each followed by its fractions of a pixel
    steps: IntRows  # the likest of the short
    halves: IntRows  # the least like of the short, which set ridge against furrow


def find_shifts(tile: Pixels, layout: Layout) -> Shifts:
    rows, columns = tile.shape
    reach = min(layout.reach_px, min(rows, columns) // 4)
    height, width = min(SAMPLE_PX, rows - reach), min(SAMPLE_PX, columns - 2 * reach)
    top, left = (rows - height - reach) // 2, (columns - width) // 2
    around = tile[top : top + height + reach, left - reach : left + width + reach]
    misfit = np.asarray(cv2.matchTemplate(around, around[:height, reach:-reach], cv2.TM_SQDIFF), np.float64)
    shifts, near = _candidates(reach)
    # Yarn is too irregular for a fraction of a pixel to matter.
    return Shifts(*_choose(misfit, shifts, near, *COUNTS[layout.kind], layout.kind == "lattice"))


@cache
def _candidates(reach: int) -> tuple[IntRows, int]:
    """Shifts, the shortest first, and how many are short."""
    y, x = np.mgrid[: reach + 1, -reach : reach + 1].reshape(2, -1)
    length = np.hypot(x, y)
    places = np.flatnonzero((length >= 3) & ((y > 0) | (x > 0)))
    places = places[np.argsort(length[places])]
    return np.column_stack([x, y])[places], int((length[places] <= NEAR * reach).sum())


@compiled_if_used
def _choose(
    misfit: DoubleRows, shifts: IntRows, near: int, repeats: int, steps: int, halves: int, fractions: bool
) -> tuple[DoubleRows, IntRows, IntRows]:
    reach, total = len(misfit) - 1, 0.0
    ranks = np.empty((3, len(shifts)))
    for number in range(len(shifts)):
        x, y = shifts[number, 0] + reach, shifts[number, 1]
        fit = low = high = misfit[y, x]
        for row in (max(y - 1, 0), y, min(y + 1, reach)):
            for column in (max(x - 1, 0), x, min(x + 1, 2 * reach)):
                low, high = min(low, misfit[row, column]), max(high, misfit[row, column])
        # Floors of hollows and tops of hills come first; material that does not repeat may have too few.
        ranks[0, number] = ranks[1, number] = fit + LAST * (fit > low)
        ranks[2, number] = LAST * (fit < high) - fit
        total += fit
    best, found, count, worst = (
        _lowest(ranks[0], shifts, len(shifts), repeats),
        np.empty((repeats, 4)),
        0,
        0.0,
    )
    for number in range(repeats):
        x, y = best[number, 0], best[number, 1]
        if number == 0:
            worst = (1 - LIKE) * misfit[y, x + reach] + LIKE * total / len(shifts)
        if number < FEWEST or misfit[y, x + reach] <= worst:
            dx, dy = _floor(misfit, x, y) if fractions else (0.0, 0.0)
            found[count, 0], found[count, 1], found[count, 2], found[count, 3] = x, y, dx, dy
            count += 1
    return found[:count], _lowest(ranks[1], shifts, near, steps), _lowest(ranks[2], shifts, near, halves)


@step
def _lowest(ranks: Doubles, shifts: IntRows, among: int, wanted: int) -> IntRows:
    """Of the first so many, in order. It spoils their ranks."""
    chosen = np.empty((wanted, 2), np.intp)
    for place in range(wanted):
        best, least = 0, np.inf
        for number in range(among):
            if ranks[number] < least:
                best, least = number, ranks[number]
        chosen[place, 0], chosen[place, 1], ranks[best] = shifts[best, 0], shifts[best, 1], np.inf
    return chosen


@step
def _floor(misfit: DoubleRows, x: int, y: int) -> tuple[float, float]:
    """From a shift to the lowest point of the bowl through its neighbours' misfits."""
    reach = len(misfit) - 1
    if max(abs(x), y) == reach:
        return 0.0, 0.0
    # A shift and its opposite fit alike, which gives the row above the first.
    above, way, at = abs(y - 1), 1 if y else -1, x + reach
    a, b, c = (
        misfit[above, reach + way * (x - 1)],
        misfit[above, reach + way * x],
        misfit[above, reach + way * (x + 1)],
    )
    d, e, f = misfit[y, at - 1], misfit[y, at], misfit[y, at + 1]
    g, h, i = misfit[y + 1, at - 1], misfit[y + 1, at], misfit[y + 1, at + 1]
    by_x, by_y, xx, yy, xy = (f - d) / 2, (h - b) / 2, d + f - 2 * e, b + h - 2 * e, (a + i - c - g) / 4
    bowl = xx * yy - xy * xy
    if bowl <= 0:
        return 0.0, 0.0
    dx, dy = (xy * by_y - yy * by_x) / bowl, (xy * by_x - xx * by_y) / bowl
    return min(max(dx, -0.5), 0.5), min(max(dy, -0.5), 0.5)
