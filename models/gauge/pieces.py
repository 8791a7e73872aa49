"""The pieces of wire between one crossing and the next: where their middles lie, and their greys."""

import numpy as np

from models.compiled import Bools, Doubles, Greys, Ints, compiled
from models.gauge.lattice import Family
from models.gauge.wires import Floats, Indices, before

BATCH = 128  # places whose pixels stay in the processor's cache from one offset to the next


def find_pieces(family: Family, crossing: Family) -> tuple[Floats, Floats, Floats]:
    """The u and v of every piece between regular crossings, and how high wires stand around it."""
    wires, others = family.wires, crossing.wires
    width, height = wires.size
    source, middle = _middles(
        family.plain,
        wires.strip,
        wires.u,
        wires.strip_v,
        others.strip,
        others.u,
        others.starts,
        others.strip_v,
        others.row_strips,
        crossing.regular,
        height,
        crossing.pitch,
        crossing.slope,
    )
    u, v = wires.u[source], wires.v[source]
    u = u + family.slope_at(u, v) * (middle - v)
    usable = np.abs(u - width / 2) < width / 2 - 0.6 * family.pitch
    usable &= np.abs(middle - height / 2) < height / 2 - 0.12 * crossing.pitch - crossing.blind_border / 2
    source = source[usable]
    return u[usable], middle[usable], wires.height[source] / wires.strength[source]


@compiled
def _middles(
    plain: Ints,
    own_strips: Ints,
    own_us: Doubles,
    own_strip_v: Doubles,
    strips: Ints,
    us: Doubles,
    starts: Ints,
    strip_v: Doubles,
    row_strips: Ints,
    regular: Bools,
    height: int,
    pitch: float,
    slope: float,
) -> tuple[Indices, Floats]:
    """The sighting that predicts each piece, and its v. All from `strips` on is the crossing family's.

    A piece's place is predicted from a sighting one pitch away, which its break leaves alone.
    """
    source, middles, count = np.empty(4 * len(plain), np.intp), np.empty(4 * len(plain)), 0
    for sighting in plain:
        own_strip, u = own_strips[sighting], own_us[sighting]
        if own_strip & 1:  # strips overlap, so every other one will do
            continue
        strip = row_strips[min(max(int(u), 0), len(row_strips) - 1)]
        for way in range(2 if own_strip <= 4 else 1):  # no sighting comes before the topmost pieces
            aim = v = own_strip_v[own_strip] + (-pitch if way else pitch)
            for _ in range(2):
                gap = before(us, starts, height, strip, v)
                # The outermost pieces have only one of their crossings in view.
                opens, closes = strips[gap] == strip, strips[gap + 1] == strip
                start = us[gap] if opens else us[gap + 1] - pitch
                end = us[gap + 1] if closes else start + pitch
                middle = (start + end) / 2 + slope * (u - strip_v[strip])
                if not ((regular[gap] or opens != closes) and abs(middle - v) < 0.7 * pitch):
                    break
                source[count], middles[count], count = sighting, middle, count + 1
                # Two strips are not exactly one pitch, so now and then they step over a piece.
                if middle + 1.4 * pitch >= aim + 2 * own_strip_v[0]:
                    break
                v = middle + pitch
    return source[:count], middles[:count]


@compiled
def greys_at(image: Greys, u: Doubles, v: Doubles, aside: Doubles, along: Doubles) -> Floats:
    """For each offset `aside` from the places, their mean grey over the offsets `along`."""
    rows, columns = image.shape
    greys, share = np.zeros((len(aside), len(u)), np.float32), 1 / len(along)
    for start in range(0, len(u), BATCH):
        for down in along:
            for side in range(len(aside)):
                dx, dy = round(aside[side]), round(down)
                for at in range(np.uintp(start), np.uintp(min(start + BATCH, len(u)))):
                    y, x = min(max(int(v[at]) + dy, 0), rows - 1), min(max(int(u[at]) + dx, 0), columns - 1)
                    greys[side, at] += image[np.uintp(y), np.uintp(x)] * share
    return greys
