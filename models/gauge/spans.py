"""Marks the spacings of one family of wires that are out of tolerance, on a grid of quarter pitches."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from models.findings import Pixels
from models.gauge.breaks import Faintness, find_breaks
from models.gauge.cells import cell_middles, grow
from models.gauge.lattice import Family
from models.gauge.ranks import median, sampled
from models.gauge.wires import Flags, Floats, Indices

GONE = 1.6  # a spacing this wide has lost a wire
DOUBLED = 1.7  # a ridge this much wider than usual is two wires
# How many strips a deviation must last. Dust and fibres also make and move ridges, but not for long.
GONE_STRIPS = 2
SOLID_STRIPS = 3  # between two ridges that are, in places, as heavy as wire
ANY_STRIPS = 8, 12  # eight of twelve, since glossy wire fades from sight under every other crossing


class _Marks(NamedTuple):
    strip: Indices
    start: Floats  # in u
    end: Floats
    ratio: Floats
    solid: Flags  # both ridges are as heavy as wire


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
    faintness: Faintness
    columns: tuple[int, int]  # outside these, the maps are empty


def mark_spans(family: Family, crossing: Family, bright: bool, limit: float) -> Spans:
    wires = family.wires
    strips, (width, height) = len(wires.strip_v), wires.size
    u, v, faintness = find_breaks(family, crossing, bright)
    kinds = (*_odd_ridges(family, limit), _open_borders(family, limit), _broken(family, crossing, u, v))
    strip, start, end, ratio, solid = (np.concatenate(column) for column in zip(*kinds, strict=True))

    columns = len(cell_middles(width, family.pitch))
    first = np.rint(start * columns / width).astype(int).clip(0, columns - 1)
    last = np.rint(end * columns / width).astype(int).clip(first + 1, columns)
    row_v = cell_middles(height, crossing.pitch)
    row_strips = wires.strip_at(row_v)

    left, right = (int(first.min()), int(last.max())) if len(first) else (0, 1)
    nothing = np.zeros((strips, right - left), np.uint8)

    def paint(chosen: Flags) -> Pixels:
        """By strip and column, from `left` to `right`."""
        if not chosen.any():
            return nothing
        lengths = (last - first)[chosen]
        starts = strip[chosen] * (right - left) + first[chosen] - left - (lengths.cumsum() - lengths)
        cells = nothing.copy()
        cells.ravel()[starts.repeat(lengths) + np.arange(lengths.sum())] = 1
        return cells

    def lasting(side: Flags) -> Pixels:
        cells = paint(side)
        near_solid = grow(_lasting(paint(side & solid), 2, 5), 0, 4)
        return (_lasting(cells, SOLID_STRIPS) & near_solid) | _lasting(cells, *ANY_STRIPS)

    faded = paint(ratio > max(GONE, 1 + limit))
    gone = _lasting(faded, GONE_STRIPS)
    wide, tight = (lasting(side) if side.any() else nothing for side in (ratio > 1, ratio < 1))
    maps = np.zeros((4, len(row_v), columns), np.uint8)
    maps[:, :, left:right] = np.array([wide | gone, gone, faded, tight]).take(row_strips, axis=1)
    wide, gone, faded, tight = maps
    row = (wires.strip_v[strip] * len(row_v) / height).astype(int)
    return Spans(wide, gone, faded, tight, row, (first + last) // 2, ratio, faintness, (left, right))


def _lasting(cells: Pixels, strips: int, within: int = 0) -> Pixels:
    """Keeps what shows in this many strips on end, or `within` a longer run."""
    if not cv2.hasNonZero(cells):
        return cells
    run = max(strips, within)
    ahead = cells.copy()
    for further in range(1, run):  # three times as fast as a box filter
        ahead[:-further] += cells[further:]
    runs = cv2.dilate((ahead >= strips).view(np.uint8), np.ones((run, 1), np.uint8), anchor=(0, run - 1))
    return np.asarray(cv2.bitwise_and(cells, runs), np.uint8)


def _odd_ridges(family: Family, limit: float) -> tuple[_Marks, _Marks]:
    """Spacings past the limit, and ridges so thick that they must be two wires."""
    wires = family.wires
    weight = wires.strength * wires.width * (1 / (family.width * median(sampled(wires.strength))))
    odd = np.flatnonzero((family.ratio > 1 + limit) | (family.ratio < 1 - limit))
    two = np.flatnonzero(wires.width > DOUBLED * family.width)
    solid = np.minimum(weight[odd], weight[odd + 1]) > 0.6
    return (
        _Marks(wires.strip[odd], wires.u[odd], wires.u[odd + 1], family.ratio[odd], solid),
        _Marks(
            wires.strip[two],
            wires.u[two] - family.pitch / 2,
            wires.u[two] + family.pitch / 2,
            np.full(len(two), family.width / family.pitch),
            weight[two] > 1.5,
        ),
    )


def _broken(family: Family, crossing: Family, u: Floats, v: Floats) -> _Marks:
    """A break opens the two strips that share its aperture."""
    strip = family.wires.strip_at(v - crossing.pitch / 4).clip(max=len(family.wires.strip_v) - 2)
    strip, u = np.concatenate([strip, strip + 1]), np.concatenate([u, u])
    return _Marks(strip, u - family.pitch, u + family.pitch, np.full(len(u), 2.0), np.ones(len(u), bool))


def _open_borders(family: Family, limit: float) -> _Marks:
    """Where the first or last wire of a strip is too far from the border, or the strip has none."""
    wires, width = family.wires, family.wires.size[0]
    strips = np.arange(len(wires.strip_v))
    bounds = wires.starts
    empty = bounds[1:] == bounds[:-1]
    first = np.where(empty, width, wires.u[bounds[:-1].clip(max=len(wires.u) - 1)])
    last = np.where(empty, 0, wires.u[bounds[1:] - 1])
    start, end = np.append(np.zeros(len(strips)), last), np.append(first, np.full(len(strips), width))
    strip = np.concatenate([strips, strips])
    usual = family.pitch * family.magnification((start + end) / 2, wires.strip_v[strip]).clip(0.8)
    ratio = (end - start - family.blind_border) / usual
    wide = ratio > 1 + limit
    return _Marks(strip[wide], start[wide], end[wide], ratio[wide], wide[wide])
