"""Finds wires that are broken between two crossings.

A strip is a whole pitch long, so it still sees the stubs and the knuckles beside such a break. Here each
piece of wire is looked at midway between its crossings, where all pieces are lit alike.
"""

from typing import NamedTuple

import numpy as np

from models.gauge.lattice import Family
from models.gauge.pieces import find_pieces, greys_at
from models.gauge.ranks import median, quantile, sample
from models.gauge.wires import Floats

ABSENT = 0.3  # of a usual piece's contrast
MIN_SIGNAL_TO_NOISE = 9  # under this, a piece could vanish into the noise
MIN_CONTRAST = 12  # grey levels; likewise into the belt's grain
FAINTEST = 0.02  # of the pieces: a dim corner


class Faintness(NamedTuple):
    """The contrast at which a break shows, over the wire's. Above 1, pieces go unchecked."""

    usual: float  # for the median piece
    worst: float  # for a rather faint piece where the light is poorest


CLEAR = Faintness(0.0, 0.0)


def find_breaks(family: Family, crossing: Family, bright: bool) -> tuple[Floats, Floats, Faintness]:
    """The u and v of each piece of wire that is not there, and how well one would show."""
    u, v, nearby = find_pieces(family, crossing)
    if len(u) < 20:
        return u[:0], v[:0], CLEAR
    sides = np.array([0, -0.5, 0.5]) * family.pitch
    wire, left, right = greys_at(family.image, u, v, sides, np.array([-1.0, 1.0]))
    # A flat field lifts a dim corner's noise with its wire, so faintness is judged as the sensor saw it.
    gain = family.flat_field.gain_at(u, v) if family.flat_field else np.ones(len(u), np.float32)
    contrast = (wire - (left + right) / 2) / nearby
    some = sample(len(u))
    usual = quantile(contrast[some], 0.25 if bright else 0.75)  # a rather faint piece
    along = np.arange(-3, 4) * 0.04 * crossing.pitch
    noise = 1.48 * median((np.abs(left - right) / gain)[some])
    noise /= np.sqrt(min(len(along), along[-1] - along[0] + 1))
    sensed = nearby / gain
    needed, stands = max(noise * MIN_SIGNAL_TO_NOISE, MIN_CONTRAST), abs(usual) * sensed
    levels = abs(median(contrast[some] * sensed[some])), quantile(stands[some], FAINTEST)
    faintness = Faintness(*(float(needed / max(level, 0.1)) for level in levels))
    suspects = (
        np.flatnonzero((contrast / usual < 2 * ABSENT) & (stands > needed)) if usual else np.zeros(0, int)
    )
    u, v, nearby = u[suspects], v[suspects], nearby[suspects]
    if not len(suspects):
        return u, v, faintness

    # A closer look allows for a wire slightly off its place, and for dust in one of the apertures.
    aside = max(1.0, 0.06 * family.pitch)
    scale = 1 / (usual * nearby)
    sides = np.array([-aside, 0, aside, -0.4 * family.pitch, 0.4 * family.pitch])
    greys = greys_at(family.image, u, v, sides, along) * scale
    broken = greys[:3].max(axis=0) - greys[3:].min(axis=0) < ABSENT + noise * gain[suspects] * np.abs(scale)
    return u[broken], v[broken], faintness
