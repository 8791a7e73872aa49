"""Four views of one tile, each on cells of two pixels."""

from typing import Annotated, NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from models.anomaly.texture.cues import Layer, Layout
from models.anomaly.texture.pixels import add_differences, halve, square_differences
from models.anomaly.texture.shifts import find_shifts
from models.compiled import Array, DoubleRows, Greys, IntRows, compiled_if_used, step
from models.findings import Pixels

Planes = Annotated[NDArray[np.int32], "int32", 3]

LAYERS: tuple[Layer, ...] = ("tone", "grain", "slip", "repeat")
UNIT = 512  # a grey level in the planes
MIN_SIDE_PX = 64
CROWDING = 0.45  # the best match is worse by this power of how many partners it lacks


class Layers(NamedTuple):
    planes: Planes  # in the order of `LAYERS`
    shares: dict[Layer, float]  # of the tile's brightness, that 1 in a plane stands for
    means: dict[Layer, float]  # as such shares
    brightness: float


def layers(tile: Pixels, layout: Layout) -> Layers:
    repeats, steps, halves = find_shifts(tile, layout)
    rows, columns = tile.shape
    brightness = max(cv2.mean(tile)[0], 1.0)
    # Room for a shift's fraction, and rows that are a whole number of vectors long.
    padded = cv2.copyMakeBorder(tile, 1, 2, 1, 1 + -(columns + 2) % 32, cv2.BORDER_REPLICATE)
    planes, raw_means = _layers(cast(Greys, padded), rows, columns, halves, steps, repeats)
    shares = [1 / (UNIT * brightness * count) for count in (1, len(halves), len(steps), 1)]
    means = [mean * share for mean, share in zip(raw_means.tolist(), shares, strict=True)]
    return Layers(
        planes, dict(zip(LAYERS, shares, strict=True)), dict(zip(LAYERS, means, strict=True)), brightness
    )


@compiled_if_used
def _layers(
    padded: Greys, rows: int, columns: int, halves: IntRows, steps: IntRows, repeats: DoubleRows
) -> tuple[Planes, Array]:
    """Also their means. A fifth plane is for working in."""
    pixels, stride = padded.ravel(), padded.shape[1]
    planes, means = np.empty((5, (rows + 1) // 2, (columns + 1) // 2), np.int32), np.empty(4)
    fine = np.empty(rows * stride, np.uint16)
    for layer in range(3):  # the grey itself, then differences summed over each kind of shift
        for at in range(len(fine)):
            fine[at] = pixels[np.uintp(at + stride + 1)] * (layer == 0)
        shifts = halves if layer == 1 else steps
        for number in range(len(shifts) if layer else 0):
            add_differences(pixels, stride, rows, columns, shifts[number], fine)
        means[layer] = UNIT * halve(fine, stride, rows, columns, np.intp(UNIT), planes[layer])

    # The mean square distance from each patch to the likest of its partners.
    best, distance = planes[3], planes[4]
    for row in range(len(best)):
        for column in range(best.shape[1]):
            best[row, column] = 255**2
    areas = np.empty((2 * len(repeats), 5))
    for number in range(len(repeats)):
        x, y = int(repeats[number, 0]), int(repeats[number, 1])
        square_differences(pixels, stride, rows, repeats[number], fine)
        usual = halve(fine, stride, rows - y, columns - abs(x), np.intp(1), distance) + 1
        high, wide = (rows - y + 1) // 2, (columns - abs(x) + 1) // 2
        for side in range(2):  # a distance counts for both partners
            top, left, area = side * (y // 2), max(x if side else -x, 0) // 2, areas[2 * number + side]
            area[0], area[1], area[2], area[3], area[4] = top, top + high, left, left + wide, usual
            for row in range(high):
                for column in range(wide):
                    cell = np.uintp(top + row), np.uintp(left + column)
                    best[cell] = min(best[cell], distance[row, column])
    means[3] = _weighed_root(best, areas)
    return planes, means


@step
def _weighed_root(best: Array, areas: Array) -> float:
    """Near the border there are fewer partners, and the best-fitting shift may have none. Allows for that.

    An area is where a shift gives partners (top, bottom, left, right), and how it fits. Gives the mean.
    """
    height, width = best.shape
    least, trust = np.inf, np.empty(len(areas) + 1)
    for count in range(len(trust)):
        trust[count] = UNIT * (count / len(areas)) ** CROWDING
        least = min(least, areas[count - 1, 4])
    partners, fits, weights = np.empty(width), np.empty(width), np.empty(width, np.float32)
    total, before = 0, -1
    for row in range(height):
        crossed = 0
        for number in range(len(areas)):
            crossed = 2 * crossed + (areas[number, 0] <= row < areas[number, 1])
        if crossed != before:
            before = crossed
            for column in range(width):
                partners[column], fits[column] = 0, np.inf
            for number in range(len(areas)):
                if crossed >> (len(areas) - 1 - number) & 1:
                    fit = areas[number, 4]
                    for column in range(max(int(areas[number, 2]), 0), int(areas[number, 3])):
                        partners[column], fits[column] = partners[column] + 1, min(fits[column], fit)
            for column in range(width):
                weights[column] = trust[int(partners[column])] * np.sqrt(least / fits[column])
        in_row = np.int32(0)
        for column in range(width):
            root = np.int32(np.sqrt(np.float32(best[row, column])) * weights[column] + np.float32(0.5))
            best[row, column], in_row = root, np.int32(in_row + root)
        total += int(in_row)
    return total / best.size
