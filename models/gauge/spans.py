"""Marks the spacings of one family of wires that are out of tolerance, on a grid of quarter pitches."""

from dataclasses import dataclass

import cv2
import numpy as np

from models.findings import Pixels
from models.gauge.breaks import find_breaks
from models.gauge.cells import cell_middles
from models.gauge.lattice import Family
from models.gauge.wires import Flags, Floats, Indices

GONE = 1.6  # a spacing this wide has lost a wire
DOUBLED = 1.7  # a ridge this much wider than usual is two wires
GONE_STRIPS = 2  # how long a deviation must last: where a wire is gone,
SURE_STRIPS = 3  # between two clean wires,
DOUBTFUL_STRIPS = 4  # and where dust could have made or moved a ridge
PATCHY_STRIPS = 6, 9  # or in six of nine, since glossy wire fades from sight under each other crossing

_Marks = tuple[
    Indices, Floats, Floats, Floats, Flags
]  # strip, from u, to u, spacing ratio, and if it is sure


@dataclass(frozen=True)
class Spans:
    """Maps hold 0 or 1 per cell, with the wires running down them; the arrays hold one value per span."""

    wide: Pixels
    gone: Pixels
    faded: Pixels  # gone from at least one strip, which on its own may be just a dim piece of wire
    tight: Pixels
    row: Indices  # the cell in each span's middle
    column: Indices
    ratio: Floats


def mark_spans(family: Family, crossing: Family, bright: bool, limit: float) -> Spans:
    wires = family.wires
    strips, (width, height) = len(wires.strip_v), wires.size
    odd = np.flatnonzero(np.abs(family.ratio - 1) > limit)
    thickness = wires.width / family.width
    clean = (wires.strength > 0.4) & (np.abs(thickness - 1) < 0.3)
    doubled = np.flatnonzero(thickness > DOUBLED)
    kinds: list[_Marks] = [
        (wires.strip[odd], wires.u[odd], wires.u[odd + 1], family.ratio[odd], clean[odd] & clean[odd + 1]),
        (
            wires.strip[doubled],
            wires.u[doubled] - family.pitch / 2,
            wires.u[doubled] + family.pitch / 2,
            np.full(len(doubled), family.width / family.pitch),
            np.zeros(len(doubled), bool),
        ),
        _open_borders(family, limit),
        _broken(family, crossing, bright),
    ]
    strip, start, end, ratio, sure = (np.concatenate(column) for column in zip(*kinds, strict=True))

    columns = len(cell_middles(width, family.pitch))
    first = np.rint(start * columns / width).astype(int).clip(0, columns - 1)
    last = np.rint(end * columns / width).astype(int).clip(first + 1, columns)
    row_v = cell_middles(height, crossing.pitch)
    row_strips = wires.strip_at(row_v)

    def paint(chosen: Flags, lasting: int, within: int = 0) -> Pixels:
        """Keeps what shows in `lasting` strips on end, or in that many `within` a longer run."""
        if np.count_nonzero(chosen) < lasting:
            return np.zeros((len(row_v), columns), np.uint8)
        steps = np.zeros((strips, columns + 1), np.int8)
        np.add.at(steps, (strip[chosen], first[chosen]), 1)
        np.add.at(steps, (strip[chosen], last[chosen]), -1)
        cells = (steps.cumsum(axis=1, dtype=np.int8)[:, :-1] > 0).view(np.uint8)
        run = max(lasting, within)
        ahead = cv2.boxFilter(cells, -1, (1, run), None, (0, 0), False, cv2.BORDER_CONSTANT)
        starts = (ahead >= lasting).view(np.uint8)
        runs = cv2.dilate(starts, np.ones((run, 1), np.uint8), anchor=(0, run - 1))
        return np.asarray(cv2.bitwise_and(cells, runs), np.uint8)[row_strips]

    gone, faded = (paint(ratio > max(GONE, 1 + limit), lasting) for lasting in (GONE_STRIPS, 1))
    wide, tight = (
        paint(side & sure, SURE_STRIPS) | paint(side, DOUBTFUL_STRIPS) | paint(side, *PATCHY_STRIPS)
        for side in (ratio > 1, ratio < 1)
    )
    row = (wires.strip_v[strip] * len(row_v) / height).astype(int)
    return Spans(wide | gone, gone, faded, tight, row, (first + last) // 2, ratio)


def _broken(family: Family, crossing: Family, bright: bool) -> _Marks:
    """A break opens the two strips that share its aperture."""
    u, v = find_breaks(family, crossing, bright)
    strip = family.wires.strip_at(v - crossing.pitch / 4).clip(max=len(family.wires.strip_v) - 2)
    strip, u = np.append(strip, strip + 1), np.tile(u, 2)
    return strip, u - family.pitch, u + family.pitch, np.full(len(u), 2.0), np.ones(len(u), bool)


def _open_borders(family: Family, limit: float) -> _Marks:
    """Where the first or last wire of a strip is too far from the border, or the strip has none."""
    wires, width = family.wires, family.wires.size[0]
    strips = np.arange(len(wires.strip_v))
    bounds = np.searchsorted(wires.strip, np.append(strips, len(strips)))
    empty = bounds[1:] == bounds[:-1]
    first = np.where(empty, width, wires.u[bounds[:-1].clip(max=len(wires.u) - 1)])
    last = np.where(empty, 0, wires.u[bounds[1:] - 1])
    start, end = np.append(np.zeros(len(strips)), last), np.append(first, np.full(len(strips), width))
    strip = np.tile(strips, 2)
    usual = family.pitch * family.magnification((start + end) / 2, wires.strip_v[strip]).clip(0.8)
    ratio = (end - start - family.blind_border) / usual
    wide = ratio > 1 + limit
    return strip[wide], start[wide], end[wide], ratio[wide], np.zeros(np.count_nonzero(wide), bool)
