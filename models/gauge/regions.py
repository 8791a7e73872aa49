"""Joins out-of-tolerance spacings into regions, and names each from its geometry."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from models.findings import ANOMALY, Box, Finding, Pixels
from models.gauge.lattice import Lattice
from models.gauge.light import shows_background, wire_likeness
from models.gauge.spans import CELLS_PER_PITCH as PITCH
from models.gauge.spans import Spans, mark_spans

MAX_REGIONS = 40  # of each kind; what is left becomes one finding, which bounds the time that a frame takes
COVER_SHARE = 0.03  # of the view; a smaller foreign object is a defect


@dataclass(frozen=True)
class Regions:
    findings: list[Finding]  # worst first
    score: float
    fault: str | None = None  # why the frame cannot be judged


@dataclass(frozen=True)
class _Patch:
    cells: Box
    mask: Pixels

    @property
    def window(self) -> tuple[slice, slice]:
        x0, y0, x1, y1 = self.cells
        return slice(y0, y1), slice(x0, x1)

    def turned(self) -> "_Patch":
        x0, y0, x1, y1 = self.cells
        return _Patch((y0, x0, y1, x1), self.mask.T)


def find_regions(lattice: Lattice, limit: float, inspected: Pixels) -> Regions:
    """`inspected` marks the cells that are neither belt nor selvedge."""
    warp = mark_spans(lattice.warp, lattice.weft, lattice.bright, limit)
    weft = mark_spans(lattice.weft, lattice.warp, lattice.bright, limit)
    suspect = (warp.wide | warp.tight | (weft.wide | weft.tight).T) & inspected
    if not suspect.any():
        return Regions([], 0.0)
    view = _View(lattice, inspected & ~suspect)
    scored: list[tuple[float, Finding]] = []

    def add(label: str, patch: _Patch, deviation: float, detail: str) -> None:
        excess = max(deviation / limit, 1.0)
        confidence = round(1 - 0.5 / excess**2, 3)  # even odds at the limit itself
        box, mask = view.box_px(patch), np.ascontiguousarray(patch.mask) * np.uint8(255)
        scored.append((excess, Finding(label, confidence, box, mask, gauge_label=label, detail=detail)))

    voids = np.zeros_like(inspected)
    for patch in _voids(warp, weft, inspected):
        voids[patch.window] |= patch.mask
        across, along = patch.mask.shape[1] / PITCH, patch.mask.shape[0] / PITCH
        size = f"{across:.0f} × {along:.0f} apertures"
        if shows_background(*view.greys(patch), lattice.bright):
            if patch.mask.sum(axis=1).max() >= inspected.sum(axis=1).min() and along > 3:
                return Regions([], 0.0, "no_mesh")
            add("hole", patch, max(across, along) - 1, f"no wire over {size}")
        elif min(across, along) <= 4 and max(across, along) >= 3 * min(across, along):
            add("dense_warp" if along > across else "dense_weft", patch, 1, f"wires touch over {size}")
        elif patch.mask.sum() > COVER_SHARE * inspected.size:
            return Regions([], 0.0, "covered")
        else:
            add(ANOMALY, patch, max(across, along) - 1, f"something hides {size}")

    free = inspected & ~_grow(voids, PITCH, PITCH)
    beside_void = _grow(voids, 2 * PITCH, 2 * PITCH)
    for name, spans, crossing, turn in (("warp", warp, weft, False), ("weft", weft, warp, True)):
        allowed, frayed = (free.T, beside_void.T) if turn else (free, beside_void)
        for patch, ratios in _bands(spans, crossing, allowed, frayed):
            patch = patch.turned() if turn else patch
            # Wires that were only pushed together leave the mean spacing at 1; a lost wire raises it.
            dense = ratios.min() < 1 and ratios.mean() < 1.15
            worst = float(ratios.min() if dense else ratios.max())
            detail = f"{name} spacing is {worst:.0%} of its neighbourhood's"
            if not dense and wire_likeness(*view.greys(patch), lattice.bright) > 0.12:
                dense, detail = True, f"{name} wires touch"
            add(f"{'dense' if dense else 'missing'}_{name}", patch, abs(worst - 1), detail)

    scored.sort(key=lambda pair: -pair[0])
    return Regions([finding for _, finding in scored], scored[0][0] if scored else 0.0)


def _voids(warp: Spans, weft: Spans, inspected: Pixels) -> Iterator[_Patch]:
    """Places with neither warp nor weft, other than where a missing warp crosses a missing weft."""
    surely = warp.gone & weft.gone.T
    neither = ((warp.gone & weft.faded.T) | (warp.faded & weft.gone.T)) & inspected
    if not neither.any():
        return
    either = (warp.faded | weft.faded.T) & inspected
    cores = np.zeros_like(neither)
    for patch in _patches(_join(neither, PITCH, PITCH)):
        lines = _runs_on(warp.gone, patch) + _runs_on(weft.gone, patch.turned())
        if lines == 0 or (lines == 1 and surely[patch.window].any()):
            cores[patch.window] |= patch.mask
    yield from _patches(cores | (either & _grow(cores, PITCH, PITCH)))


def _runs_on(gone: Pixels, patch: _Patch) -> bool:
    x0, y0, x1, y1 = patch.cells
    before, after = gone[max(y0 - 3 * PITCH, 0) : y0, x0:x1], gone[y1 : y1 + 3 * PITCH, x0:x1]
    return any(len(side) >= PITCH and side.mean() > 0.75 for side in (before, after))


def _bands(
    spans: Spans, crossing: Spans, allowed: Pixels, frayed: Pixels
) -> Iterator[tuple[_Patch, np.ndarray]]:
    """Runs of odd spacings along one family's wires, each with its spacings."""
    # Crowded crossing wires leave too little of ours to see.
    wide = spans.wide & ~_grow(crossing.tight.T, PITCH // 2, PITCH // 2)
    cells = (wide | spans.tight) & allowed
    if not cells.any():
        return
    marked = cells[spans.row, spans.column] > 0
    row, column, ratio = spans.row[marked], spans.column[marked], spans.ratio[marked]
    hidden = _grow(crossing.tight.T, PITCH, PITCH) & spans.wide
    for patch in _patches(_join(cells | (hidden & _grow(cells, 0, 6 * PITCH)), PITCH // 2, 3 * PITCH // 2)):
        if (frayed[patch.window] >= patch.mask).all():
            continue
        x0, y0, x1, y1 = patch.cells
        within = np.flatnonzero((column >= x0) & (column < x1) & (row >= y0) & (row < y1))
        within = within[patch.mask[row[within] - y0, column[within] - x0] > 0]
        if len(within):
            yield patch, ratio[within]


def _patches(cells: Pixels) -> Iterator[_Patch]:
    count, labels, stats, _ = cv2.connectedComponentsWithStats(cells)
    largest = 1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable")
    for label in largest[:MAX_REGIONS]:
        x, y, width, height = stats[label, :4].tolist()
        mask = labels[y : y + height, x : x + width] == label
        yield _Patch((x, y, x + width, y + height), mask.view(np.uint8))
    if count - 1 > MAX_REGIONS:
        rest = np.isin(labels, largest[MAX_REGIONS:]).view(np.uint8)
        x, y, width, height = cv2.boundingRect(rest)
        yield _Patch((x, y, x + width, y + height), rest[y : y + height, x : x + width])


def _grow(cells: Pixels, by_x: int, by_y: int) -> Pixels:
    return np.asarray(cv2.dilate(cells, np.ones((2 * by_y + 1, 2 * by_x + 1), np.uint8)), np.uint8)


def _join(cells: Pixels, reach_x: int, reach_y: int) -> Pixels:
    """Fills gaps of up to twice the reach, but not those between a region and the border."""
    kernel = np.ones((2 * reach_y + 1, 2 * reach_x + 1), np.uint8)
    padded = cv2.copyMakeBorder(cells, reach_y, reach_y, reach_x, reach_x, cv2.BORDER_CONSTANT)
    closed = np.asarray(cv2.morphologyEx(padded, cv2.MORPH_CLOSE, kernel), np.uint8)
    return closed[reach_y:-reach_y, reach_x:-reach_x]


class _View:
    """Maps cells back to the frame."""

    def __init__(self, lattice: Lattice, good: Pixels) -> None:
        self.pixels = lattice.warp.image
        self.good = good
        self.cell = self.pixels.shape[1] / good.shape[1], self.pixels.shape[0] / good.shape[0]

    def box_px(self, patch: _Patch) -> Box:
        x0, y0, x1, y1 = (round(edge * size) for edge, size in zip(patch.cells, self.cell * 2, strict=True))
        return x0, y0, x1, y1

    def greys(self, patch: _Patch) -> tuple[Pixels, Pixels]:
        """Samples of the pixels in a patch, and of the good mesh around it."""
        x0, y0, x1, y1 = patch.cells
        left, top = max(x0 - 3 * PITCH, 0), max(y0 - 3 * PITCH, 0)
        around = self.good[top : y1 + 3 * PITCH, left : x1 + 3 * PITCH]
        inside = self._sample(patch.mask, x0, y0)
        return inside, self._sample(around, left, top) if around.any() else inside

    def _sample(self, cells: Pixels, left: int, top: int) -> Pixels:
        chosen = np.flatnonzero(cells)
        rows, columns = np.divmod(chosen[(_SCATTER[0] * len(chosen)).astype(int)], cells.shape[1])
        ys, xs = (top + rows + _SCATTER[1]) * self.cell[1], (left + columns + _SCATTER[2]) * self.cell[0]
        return self.pixels[ys.astype(int), xs.astype(int)]


_SCATTER = np.random.default_rng(0).random((3, 800))  # evenly spaced samples would beat with the lattice
