"""Cuts a picture into tiles, and measures every cue on each."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from models.anomaly.texture.cues import CUES, Cue, Kind, Layout
from models.anomaly.texture.layers import LAYERS, MIN_SIDE_PX, layers
from models.anomaly.texture.windows import FINER, window_means
from models.compiled import IntRows
from models.cores import spare_threads
from models.findings import Pixels
from models.gauge.ranks import quantile

TILE_PX = 384  # about; its layers then stay in the CPU's cache
MARGIN_PX = 12  # shared with the next tile
LEAST = 1e-4  # of any cue, as a share of the brightness: a fortieth of a grey level at most
FLOOR = 0.01  # of the tile's usual value, which bounds how many times less a place can have


class Map(NamedTuple):
    """A cue at every cell. Few are ever looked at, so it is worked out only then."""

    means: NDArray[np.int32]
    factor: float
    inverse: bool = False  # how many times less than the rest of the tile

    def values(self) -> NDArray[np.float32]:
        values = self.means.astype(np.float32)
        values *= np.float32(self.factor)
        return 1 / (values + np.float32(FLOOR)) if self.inverse else values


@dataclass(frozen=True, slots=True)
class Tile:
    cells: tuple[slice, slice]  # its place in the picture, on cells of two reduced pixels
    peaks: NDArray[np.float64]  # each cue's logarithm at its strongest, in the order of `CUES`
    maps: list[Map | None]  # None for a tile's mean


def seen_px(width: int, layout: Layout) -> tuple[int, int]:
    return round(width * layout.across_pct[0] / 100), round(width * layout.across_pct[1] / 100)


def too_small(shape: tuple[int, ...], layout: Layout) -> bool:
    left, right = seen_px(shape[1], layout)
    return min(shape[0], right - left) < MIN_SIDE_PX * layout.reduce


def reduced(pixels: Pixels, layout: Layout) -> Pixels:
    part = pixels[:, slice(*seen_px(pixels.shape[1], layout))]
    if layout.reduce == 1:
        return part
    rows, columns = (max(side // layout.reduce, 1) for side in part.shape)
    # A whole factor is several times faster, and leaves out less than one reduced pixel.
    part = part[: rows * layout.reduce, : columns * layout.reduce]
    return np.asarray(cv2.resize(part, (columns, rows), interpolation=cv2.INTER_AREA), np.uint8)


def places(shape: tuple[int, ...]) -> list[tuple[slice, slice]]:
    """Tiles of about one size, each starting on an even pixel."""

    def spans(side: int) -> list[slice]:
        count = max(round(side / TILE_PX), 1)
        cuts = [side * at // count // 2 * 2 for at in range(count + 1)]
        return [slice(max(start - MARGIN_PX, 0), min(end + MARGIN_PX, side)) for start, end in pairwise(cuts)]

    return [(rows, columns) for rows in spans(shape[0]) for columns in spans(shape[1])]


@cache
def workers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(2 * spare_threads(), "tiles")


def measure(picture: Pixels, place: tuple[slice, slice], layout: Layout) -> Tile:
    """`picture` is reduced already."""
    planes, shares, means, brightness = layers(np.ascontiguousarray(picture[place]), layout)
    windows, numbers = _windows(layout.kind)
    maps, ranges = window_means(planes, windows)
    # Crisper material has stronger flecks, though less than in proportion.
    contrast = max(means["grain"], LEAST)

    def read(cue: Cue, number: int) -> tuple[float, Map | None]:
        if cue.window is None:
            mean = brightness if cue.layer == "tone" else means[cue.layer]
            return cue.sign * math.log(max(mean, LEAST)), None
        plane, (low, high), share = maps[number], ranges[number].tolist(), shares[cue.layer] / FINER
        if not cue.relative:
            factor = share * contrast**-0.5
        else:
            factor = share / max(share * quantile(plane[::3, ::3], 0.9), 1 / brightness)
            if cue.sign < 0:
                return -math.log(factor * low + FLOOR), Map(plane, factor, inverse=True)
        peak = factor * (high if cue.sign > 0 else -low)
        return math.log(max(peak, LEAST)), Map(plane, cue.sign * factor)

    readings = list(map(read, CUES[layout.kind].values(), numbers))
    (rows, columns), (_, height, width) = place, planes.shape
    cells = np.s_[rows.start // 2 : rows.start // 2 + height, columns.start // 2 : columns.start // 2 + width]
    return Tile(cells, np.array([peak for peak, _ in readings]), [mapped for _, mapped in readings])


def load_loops() -> None:
    """Or the first picture would wait for them."""
    measure(np.zeros((MIN_SIDE_PX,) * 2, np.uint8), np.s_[0:, 0:], Layout(kind="cloth"))


@cache
def _windows(kind: Kind) -> tuple[IntRows, list[int]]:
    """Each that the cues have, for `window_means`; and which is each cue's, if it has one."""
    own = [
        cue.window and (LAYERS.index(cue.layer), not cue.relative, *cue.window) for cue in CUES[kind].values()
    ]
    windows = sorted(set(filter(None, own)))
    return np.array(windows, np.intp), [windows.index(window) if window else -1 for window in own]
