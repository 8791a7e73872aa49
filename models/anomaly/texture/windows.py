"""The layers' means over the cues' windows, from running sums. Those may wrap round: differences hold."""

import numpy as np
from numpy import float32, int32, uintp

from models.anomaly.texture.layers import Planes
from models.compiled import Array, Index, IntRows, compiled_if_used, step

REACH = 20  # of the background each way, in cells; no window reaches further
FINER = 256  # a plane's 1 in a mean


@compiled_if_used
def window_means(planes: Planes, windows: IntRows) -> tuple[Planes, Array]:
    """A map for each window, and its lowest and highest.

    A window is a layer, 1 to take the background away first or else 0, a width and a height. They are sorted.
    """
    _, height, width = planes.shape
    maps, ranges = np.empty((len(windows), height, width), int32), np.empty((len(windows), 2))
    sums = np.empty((height + 2 * REACH + 1, width + 2 * REACH + 1), int32)
    across, share = np.empty(width, float32), float32(1 / (2 * REACH + 1) ** 2)
    for number in range(len(windows)):
        layer, detail, means = windows[number, 0], windows[number, 1], maps[number]
        fresh = number == 0 or layer != windows[number - 1, 0]
        if fresh:
            _integrate(planes[layer], np.intp(REACH), sums)
        if detail and (fresh or not windows[number - 1, 1]):
            for row in range(height):
                for column in range(width):
                    around = float32(_box(sums, row, column, np.intp(REACH), np.intp(REACH))) * share
                    means[row, column] = planes[layer, row, column] - int32(around + float32(0.5))
            _integrate(means, np.intp(0), sums)
        by_x, by_y = windows[number, 2] // 2, windows[number, 3] // 2
        for column in range(width):
            across[column] = _evenly(column, width, by_x, detail)
        low, high = int32(2**31 - 1), int32(-(2**31))
        for row in range(height):
            along = float32(FINER * _evenly(row, height, by_y, detail))
            for column in range(width):
                mean = int32(float32(_box(sums, row, column, by_x, by_y)) * across[column] * along)
                means[row, column], low, high = mean, min(low, mean), max(high, mean)
        ranges[number, 0], ranges[number, 1] = low, high
    return maps, ranges


@step
def _evenly(at: int, length: int, reach: int, cut: int) -> float:
    """Turns sums into means that scatter alike everywhere, also where the border cuts the window."""
    count = min(at, reach) + 1 + min(length - 1 - at, reach) if cut else 2 * reach + 1
    return float(1 / np.sqrt(count * (2 * reach + 1)))


@step
def _box(sums: Array, row: int, column: int, by_x: Index, by_y: Index) -> int32:
    top, bottom = uintp(row + REACH - by_y), uintp(row + REACH + by_y + 1)
    left, right = uintp(column + REACH - by_x), uintp(column + REACH + by_x + 1)
    return int32(sums[bottom, right] - sums[bottom, left] - sums[top, right] + sums[top, left])


@step
def _integrate(plane: Array, mirrored: Index, sums: Array) -> None:
    """With a border of `REACH`: the plane's mirror image if `mirrored` is as much, and zeros if it is 0."""
    height, width = plane.shape
    down = np.empty(width + 2 * REACH, int32)  # each column's sum so far
    for column in range(len(down)):
        down[column] = sums[0, column + 1] = 0
    sums[0, 0] = 0
    for row in range(len(sums) - 1):
        source = uintp(height - 1 - abs(height - 1 - abs(row - REACH)))
        for column in range(width if -mirrored <= row - REACH < height + mirrored else 0):
            down[column + REACH] += plane[source, column]
        for column in range(mirrored):
            down[column] = down[2 * REACH - column]
            down[uintp(width + REACH + column)] = down[uintp(width + REACH - 2 - column)]
        total = sums[row + 1, 0] = 0
        for column in range(len(down)):
            total += down[column]
            sums[row + 1, column + 1] = total
