"""Joins out-of-tolerance spacings into regions, and names each from its geometry."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from models.findings import ANOMALY, Finding, Pixels
from models.gauge.breaks import CLEAR, Faintness
from models.gauge.cells import PITCH, Grid, Patch, grow, join, patches, turn
from models.gauge.lattice import Lattice
from models.gauge.light import is_bare, shows_background, wire_likeness
from models.gauge.ranks import median
from models.gauge.spans import Spans, mark_spans
from models.gauge.wires import Floats

COVER_SHARE = 0.03  # of the view; a smaller foreign object is a defect


@dataclass(frozen=True)
class Regions:
    findings: list[Finding]  # worst first
    score: float
    fault: str | None = None  # why the frame cannot be judged
    faintness: Faintness = CLEAR  # of the fainter family
    at_end: bool = False  # the roll's head or tail is in view


def confidence(excess: float) -> float:
    """For a deviation of this many times its limit: even odds at the limit itself."""
    return round(1 - 0.5 / excess**2, 3)


def find_regions(lattice: Lattice, limit: float, inspected: Pixels) -> Regions:
    """`inspected` marks the cells that are neither belt nor selvedge."""
    bright = lattice.bright
    warp = mark_spans(lattice.warp, lattice.weft, bright, limit)
    weft = mark_spans(lattice.weft, lattice.warp, bright, limit)
    suspect = (warp.wide | warp.tight | turn(weft.wide | weft.tight)) & inspected
    faintness = Faintness(*map(max, warp.faintness, weft.faintness))
    if not suspect.any():
        return Regions([], 0.0, faintness=faintness)
    grid = Grid(lattice.warp.image, inspected & ~suspect)
    scored: list[tuple[float, Finding]] = []

    def add(label: str, patch: Patch, deviation: float, detail: str) -> None:
        excess = max(deviation / limit, 1.0)
        box, mask = grid.box_px(patch), np.ascontiguousarray(patch.mask) * np.uint8(255)
        scored.append((excess, Finding(label, confidence(excess), box, mask, label, detail=detail)))

    @cache
    def narrowest() -> int:
        return int(inspected.sum(axis=1, dtype=np.uint16).min())

    @cache
    def crowded() -> Pixels:
        return grow(warp.tight | turn(weft.tight), 2 * PITCH, 2 * PITCH)

    voids = np.zeros_like(inspected)
    for patch in _voids(warp, weft, inspected):
        across, along = patch.mask.shape[1] / PITCH, patch.mask.shape[0] / PITCH
        short, long = sorted((across, along))
        inside, around = grid.greys(patch.core())
        if long < 6 and crowded()[patch.window].any() and not is_bare(inside, around, bright):
            continue  # wires that swerve into a dense band smear out of the strips, but are there
        voids[patch.window] |= patch.mask
        size = f"{across:.0f} × {along:.0f} apertures"
        if shows_background(inside, around, bright):
            if along > 3 and patch.mask.sum(axis=1).max() >= narrowest():
                return Regions([], 0.0, "no_mesh")
            add("hole", patch, long - 1, f"no wire over {size}")
        elif short <= 4 and long >= 3 * short:
            add("dense_warp" if along > across else "dense_weft", patch, 1, f"wires touch over {size}")
        elif patch.mask.sum() > COVER_SHARE * inspected.size:
            return Regions([], 0.0, "covered")
        else:
            add(ANOMALY, patch, long - 1, f"something hides {size}")

    free, frayed = inspected & ~grow(voids, PITCH, PITCH), grow(voids, 2 * PITCH, 2 * PITCH)
    for name, bands in (
        ("warp", _bands(warp, weft, free, frayed)),
        ("weft", _bands(weft, warp, turn(free), turn(frayed))),
    ):
        for band, ratios in bands:
            patch = band.turned() if name == "weft" else band
            # Wires that were only pushed together leave the mean spacing at 1; a lost wire raises it.
            dense = ratios.min() < 1 and ratios.mean() < 1.15
            worst = float(ratios.min() if dense else ratios.max())
            # The worst is often one strip at the band's end, too short to fail a frame by itself.
            usual = median(ratios[ratios < 1 if dense else ratios > 1])
            detail = f"{name} spacing is {usual:.0%} of its neighbourhood's"
            if not dense and wire_likeness(*grid.greys(patch), bright) > 0.12:
                dense, detail = True, f"{name} wires touch"
            add(f"{'dense' if dense else 'missing'}_{name}", patch, abs(worst - 1), detail)

    if not scored:  # each odd spacing was put down to another; they fail all the same
        for patch in patches(join(suspect, PITCH, PITCH)):
            add(ANOMALY, patch, limit, "wires are out of place")
    scored.sort(key=lambda pair: -pair[0])
    return Regions([finding for _, finding in scored], scored[0][0], faintness=faintness)


def _voids(warp: Spans, weft: Spans, inspected: Pixels) -> Iterator[Patch]:
    """Places with neither warp nor weft, other than where a missing warp crosses a missing weft."""
    weft_gone, weft_faded = turn(weft.gone), turn(weft.faded)
    neither = ((warp.gone & weft_faded) | (warp.faded & weft_gone)) & inspected
    if not neither.any():
        return
    surely, either = warp.gone & weft_gone, (warp.faded | weft_faded) & inspected
    cores = np.zeros_like(neither)
    for patch in patches(join(neither, PITCH, PITCH)):
        lines = _runs_on(warp.gone, patch) + _runs_on(weft.gone, patch.turned())
        if lines == 0 or (lines == 1 and surely[patch.window].any()):
            cores[patch.window] |= patch.mask
    yield from patches(cores | (either & grow(cores, PITCH, PITCH)))


def _runs_on(gone: Pixels, patch: Patch) -> bool:
    x0, y0, x1, y1 = patch.cells
    before, after = gone[max(y0 - 3 * PITCH, 0) : y0, x0:x1], gone[y1 : y1 + 3 * PITCH, x0:x1]
    return any(len(side) >= PITCH and np.count_nonzero(side) > 0.75 * side.size for side in (before, after))


def _bands(spans: Spans, crossing: Spans, allowed: Pixels, frayed: Pixels) -> Iterator[tuple[Patch, Floats]]:
    """Runs of odd spacings along one family's wires, each with its spacings."""
    left = max(spans.columns[0] - 2 * PITCH, 0)
    part = np.s_[left : spans.columns[1] + 2 * PITCH]
    wide, tight = spans.wide[:, part], spans.tight[:, part]
    if not (wide.any() or tight.any()):
        return
    # Crowded crossing wires leave too little of ours to see, so there a gap only links what lies outside.
    crowded = turn(crossing.tight[part])
    near_band = grow(crowded, 2 * PITCH, 2 * PITCH)
    cells = ((wide & ~grow(crowded, PITCH // 2, PITCH // 2)) | tight) & allowed[:, part]
    marked = cells[spans.row, spans.column - left] > 0
    row, column, ratio = spans.row[marked], spans.column[marked] - left, spans.ratio[marked]
    if (linking := near_band & wide).any():
        cells |= linking & grow(cells, 0, 6 * PITCH)
    if tight.any():  # one dense band
        cells |= join(cells, 3 * PITCH // 2, PITCH // 2) & grow(tight, 3 * PITCH, PITCH)
    for patch in patches(join(cells, PITCH // 2, 3 * PITCH // 2)):
        if patch.lies_in(frayed[:, part]) or (patch.lies_in(near_band) and not tight[patch.window].any()):
            continue
        x0, y0, x1, y1 = patch.cells
        within = np.flatnonzero((column >= x0) & (column < x1) & (row >= y0) & (row < y1))
        within = within[patch.mask[row[within] - y0, column[within] - x0] > 0]
        if len(within):
            yield Patch((left + x0, y0, left + x1, y1), patch.mask), ratio[within]
