"""Patches on the grid of quarter pitches, and their way back to the frame's pixels."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from models.compiled import DoubleRows, Greys, compiled
from models.findings import Box, Pixels
from models.gauge.wires import Floats

PITCH = 4  # in cells
MAX_PATCHES = 40  # what is left becomes one patch, which bounds the time that a frame takes

_SCATTER = np.random.default_rng(0).random((3, 800))  # evenly spaced samples would beat with the lattice


@dataclass(frozen=True)
class Patch:
    cells: Box
    mask: Pixels  # 0 or 1

    @property
    def window(self) -> tuple[slice, slice]:
        x0, y0, x1, y1 = self.cells
        return slice(y0, y1), slice(x0, x1)

    def lies_in(self, cells: Pixels) -> bool:
        return bool((cells[self.window] >= self.mask).all())

    def core(self) -> "Patch":
        """Without the rim, where the wires around it and their stubs lie."""
        inner = cv2.erode(self.mask, np.ones((PITCH + 1,) * 2, np.uint8), borderValue=(0,))
        return Patch(self.cells, np.asarray(inner, np.uint8)) if inner.any() else self

    def turned(self) -> "Patch":
        x0, y0, x1, y1 = self.cells
        return Patch((y0, x0, y1, x1), self.mask.T)


class Grid:
    def __init__(self, pixels: Pixels, good: Pixels) -> None:
        """`good` marks the cells of mesh that is in order."""
        self._pixels, self._good = pixels, good
        self._cell_px = pixels.shape[1] / good.shape[1], pixels.shape[0] / good.shape[0]

    def box_px(self, patch: Patch) -> Box:
        x0, y0, x1, y1 = (round(at * size) for at, size in zip(patch.cells, self._cell_px * 2, strict=True))
        return x0, y0, x1, y1

    def greys(self, patch: Patch) -> tuple[Pixels, Pixels]:
        """Samples of the pixels in a patch, and of the good mesh around it."""
        x0, y0, x1, y1 = patch.cells
        left, top = max(x0 - 3 * PITCH, 0), max(y0 - 3 * PITCH, 0)
        around = self._good[top : y1 + 3 * PITCH, left : x1 + 3 * PITCH]
        inside = self._sample(patch.mask, x0, y0)
        return inside, self._sample(around, left, top) if around.any() else inside

    def _sample(self, cells: Pixels, left: int, top: int) -> Pixels:
        return _scattered(self._pixels, np.ascontiguousarray(cells), left, top, *self._cell_px, _SCATTER)


@compiled
def _scattered(
    pixels: Greys, cells: Greys, left: int, top: int, width_px: float, height_px: float, scatter: DoubleRows
) -> Pixels:
    """Greys from the marked cells. The first of all cells lies at `left` and `top` of the grid."""
    rows, columns, count = np.zeros(cells.size + 1, np.uint32), np.zeros(cells.size + 1, np.uint32), 0
    for row in range(len(cells)):
        for column in range(cells.shape[1]):
            rows[count], columns[count] = row, column
            count += cells[row, column] > 0
    greys = np.empty(scatter.shape[1], np.uint8)
    for at in range(len(greys)):
        chosen = int(scatter[0, at] * count)
        x = int((left + columns[chosen] + scatter[1, at]) * width_px)
        y = int((top + rows[chosen] + scatter[2, at]) * height_px)
        greys[at] = pixels[min(y, len(pixels) - 1), min(x, pixels.shape[1] - 1)]
    return greys


def cell_middles(length_px: int, pitch_px: float) -> Floats:
    count = round(length_px / pitch_px * PITCH)
    return (np.arange(count) + 0.5) * (length_px / count)


def patches(cells: Pixels) -> Iterator[Patch]:
    """The connected parts, largest first."""
    left, top, width, height = cv2.boundingRect(cells)
    if not width:
        return
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cells[top : top + height, left : left + width])
    largest = 1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable")

    def patch(mask: Pixels, x: int, y: int) -> Patch:
        return Patch((left + x, top + y, left + x + mask.shape[1], top + y + mask.shape[0]), mask)

    for label in largest[:MAX_PATCHES]:
        x, y, width, height = stats[label, :4].tolist()
        yield patch((labels[y : y + height, x : x + width] == label).view(np.uint8), x, y)
    if len(largest) > MAX_PATCHES:
        rest = np.isin(labels, largest[MAX_PATCHES:]).view(np.uint8)
        x, y, width, height = cv2.boundingRect(rest)
        yield patch(rest[y : y + height, x : x + width], x, y)


def grow(cells: Pixels, by_x: int, by_y: int) -> Pixels:
    grown = np.zeros(cells.shape, np.uint8)
    if window := _around(cells, by_x, by_y):
        grown[window] = cv2.dilate(cells[window], np.ones((2 * by_y + 1, 2 * by_x + 1), np.uint8))
    return grown


def join(cells: Pixels, reach_x: int, reach_y: int) -> Pixels:
    """Fills gaps of up to twice the reach, but not those between a region and the border."""
    joined = np.zeros(cells.shape, np.uint8)
    if window := _around(cells, 0, 0):
        kernel = np.ones((2 * reach_y + 1, 2 * reach_x + 1), np.uint8)
        padded = cv2.copyMakeBorder(cells[window], reach_y, reach_y, reach_x, reach_x, cv2.BORDER_CONSTANT)
        joined[window] = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, kernel)[reach_y:-reach_y, reach_x:-reach_x]
    return joined


def turn(cells: Pixels) -> Pixels:
    """Transposed in memory too: NumPy and OpenCV are ten times as slow on a transposed view."""
    return np.asarray(cv2.transpose(cells), np.uint8)


def _around(cells: Pixels, by_x: int, by_y: int) -> tuple[slice, slice] | None:
    x, y, width, height = cv2.boundingRect(cells)
    return np.s_[max(y - by_y, 0) : y + height + by_y, max(x - by_x, 0) : x + width + by_x] if width else None
