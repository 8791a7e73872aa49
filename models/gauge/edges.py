"""Finds the roll's edges, and tells them from something that hides the side of the view."""

from dataclasses import dataclass

import numpy as np

from models.gauge.lattice import Lattice
from models.gauge.light import shows_background
from models.gauge.wires import Floats


@dataclass(frozen=True)
class Edge:
    x: Floats  # of the outermost warp wire, in each warp strip
    covered: bool  # what lies beyond it is not the background


def find_edge(lattice: Lattice, outward: int) -> Edge | None:
    """The left (`outward` = -1) or right (+1) edge: the warp ends there, and so does the weft."""
    warp, wires = lattice.warp, lattice.warp.wires
    width = wires.size[0]
    u, v = wires.u[warp.linked], wires.v[warp.linked]
    outermost = outward * np.sort(outward * warp.straighten(u, v))[-3]  # two strays may be dust
    x = np.full_like(wires.strip_v, width / 2)
    for _ in range(4):
        x += outermost - warp.straighten(x, wires.strip_v)
    beyond = (x if outward < 0 else width - x) > 1.1 * warp.pitch
    if not beyond.any() or _weft_reaches_side(lattice, outward, x, wires.strip_v[beyond]):
        return None

    rows = wires.strip_v[beyond, None].astype(int) + np.arange(-2, 2) * int(lattice.weft.pitch / 8)
    steps = np.arange(0.4 * warp.pitch, 5 * warp.pitch)

    def band(direction: int) -> np.ndarray:
        ys, xs = np.broadcast_arrays(rows[..., None], (x[beyond, None, None] + direction * steps).astype(int))
        in_view = (xs >= 0) & (xs < width)
        return warp.image[ys[in_view], xs[in_view]]

    return Edge(x, covered=not shows_background(band(outward), band(-outward), lattice.bright))


def _weft_reaches_side(lattice: Lattice, outward: int, x: Floats, open_y: Floats) -> bool:
    """Then warp wires are missing there, and it is no edge."""
    wefts, pitch = lattice.weft.wires, lattice.weft.pitch
    rows = (wefts.u > open_y.min() - pitch) & (wefts.u < open_y.max() + pitch)
    at_side = wefts.strip == (0 if outward < 0 else len(wefts.strip_v) - 1)
    inside = wefts.strip_at(x[[len(x) // 2]] - outward * 3 * lattice.warp.pitch)[0]
    beside = np.abs(wefts.strip - inside) <= 2
    return bool(wefts.height[rows & at_side].sum() > 0.55 * wefts.height[rows & beside].sum() / 5)
