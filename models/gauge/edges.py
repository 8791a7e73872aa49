"""Finds the roll's edges, and tells them from something that hides the side of the view."""

from dataclasses import dataclass

import numpy as np

from models.findings import Pixels
from models.gauge.lattice import Family, Lattice
from models.gauge.light import shows_background
from models.gauge.ranks import median, quantile
from models.gauge.spans import GONE
from models.gauge.wires import Flags, Floats

# From the outermost warp wire to the side of the view, in pitches, before that wire may be the roll's edge.
ROOM, ROOM_PAST_WEFT = 1.08, 0.3  # for another wire; or any to speak of, where the weft stops short
WHOLE = 0.7  # of a usual weft's height, in a strip that it runs through


@dataclass(frozen=True)
class Edge:
    x: Floats  # of the outermost warp wire, in each warp strip
    covered: bool  # what lies beyond it is not the background


def find_edge(lattice: Lattice, outward: int) -> Edge | None:
    """The left (`outward` = -1) or right (+1) edge: the warp ends there, and so does the weft."""
    warp, wires, weft_pitch = lattice.warp, lattice.warp.wires, lattice.weft.pitch
    width, height = wires.size
    least_room = ROOM_PAST_WEFT if _stops_short(lattice.weft, outward) else ROOM

    def near_side(x: Floats, pitches: float = least_room) -> Flags:
        return (x if outward < 0 else width - x) < pitches * warp.pitch + warp.blind_border

    # Most frames have a wire near the side in every strip, and are done here.
    reached = wires.strip[near_side(wires.u) & (wires.strength > 0.3)]
    if np.bincount(reached, minlength=len(wires.strip_v)).all():
        return None
    tall = wires.height >= 0.4 * median(wires.height[warp.linked])  # not the belt's grain
    solid = warp.linked & tall
    lines = outward * warp.straighten(wires.u[solid], wires.v[solid])
    outermost = outward * np.partition(lines, -3)[-3]  # two strays may be dust
    x = np.full_like(wires.strip_v, width / 2)
    for _ in range(4):
        x += outermost - warp.straighten(x, wires.strip_v)
    close = near_side(x, ROOM).all()  # then only the weft tells, and its fringe may reach the side
    room = ~near_side(x, least_room if close else ROOM)
    beyond = wires.strip_v[room]
    # In a corner, skew shows too little of a wire to follow it.
    further = (outward * (wires.u - x[wires.strip]) > warp.pitch / 2) & room[wires.strip]
    if not len(beyond) or (len(beyond) < 8 and 2 * np.count_nonzero(further & tall) >= len(beyond)):
        return None
    y = np.arange(max(int(beyond[0] - 1.5 * weft_pitch), 0), min(int(beyond[-1] + 1.5 * weft_pitch), height))
    edge_x = np.interp(y, wires.strip_v, x)

    def band(start_x: Floats, direction: int, pitches: float, row_step: int = 1) -> Pixels:
        columns = start_x[::row_step, None] + direction * np.arange(0, pitches * warp.pitch, row_step)
        return np.asarray(warp.image[y[::row_step, None], columns.astype(int).clip(0, width - 1)])

    def weft_contrast(greys: Pixels) -> float:
        """Only what repeats a pitch later counts, so neither noise nor uneven light does."""
        rows, lag = greys.mean(axis=1), round(weft_pitch)
        steps = rows[lag // 2 :] - rows[: -(lag // 2)]
        return float(np.sqrt(max(steps[lag:] @ steps[:-lag], 0)))

    side = np.full(len(y), 0 if outward < 0 else width - 1)
    inside = band(edge_x - outward * 2.3 * warp.pitch, -outward, 0.4)
    # A close side may cut the next warp wire, which hides the weft. So look between the fringe and that.
    past = band(edge_x + outward * 0.6 * warp.pitch, outward, 0.15) if close else band(side, -outward, 0.4)
    if weft_contrast(past) > (0.45 if close else 0.35) * weft_contrast(inside):
        return None  # the weft runs on to the side of the view, so warp wires are missing there

    if len(beyond) > 12 and _cuts_across_wires(warp, outward, x, tall & room[wires.strip]):
        return Edge(x, covered=True)

    pitches = min(np.abs(side - edge_x).mean() / warp.pitch - 0.9, 1.5)
    step = 1 + int(warp.pitch / 10)
    outside = band(edge_x + outward * 0.8 * warp.pitch, outward, max(pitches, 0.3), step)
    return Edge(x, covered=not shows_background(outside, band(edge_x, -outward, 3, step), lattice.bright))


def _stops_short(weft: Family, outward: int) -> bool:
    """Along that side of the view, a weft is missing or only its fringe shows."""
    wires, count = weft.wires, len(weft.wires.strip_v)
    strip, further_in = (0, 3) if outward < 0 else (count - 1, count - 4)
    outer, inner = (slice(*np.searchsorted(wires.strip, [n, n + 1])) for n in (strip, further_in))
    usual = wires.height[inner].sum() / max(inner.stop - inner.start, 1)
    whole = wires.u[outer][wires.height[outer] > WHOLE * usual]
    return bool(np.diff(whole, prepend=0, append=wires.size[0]).max() > GONE * weft.pitch)


def _cuts_across_wires(warp: Family, outward: int, x: Floats, chosen: Flags) -> bool:
    """A real edge follows one wire. Under a cover, skewed wires end one after the other."""
    wires, strip = warp.wires, warp.wires.strip[chosen]
    inset = np.full(len(x), np.inf)  # of each strip's outermost wire, in pitches
    np.minimum.at(inset, strip, np.abs(wires.u[chosen] - x[strip]) / warp.pitch)
    inset = inset[np.isfinite(inset)]
    if not len(inset):  # the mesh has not reached those strips
        return False
    on_it = np.flatnonzero(inset < 0.4)
    follows = len(on_it) and np.ptp(on_it) > 0.8 * len(inset) - 4
    # Deeper than skew explains, it is a hole in the edge.
    return not follows and quantile(inset, 0.9) < abs(warp.slope) * wires.size[1] / warp.pitch + 1.2
