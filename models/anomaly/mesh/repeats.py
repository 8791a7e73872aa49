"""What each pixel should show, going by the four places where the weave repeats it.

Two of them lie on the same warp and two on the same weft, so a wire's own place and tone are among them.
"""

import math
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from models.anomaly.mesh.swatch import Swatch
from models.compiled import Greys, IntRows, compiled, step
from models.findings import Pixels
from models.gauge.lattice import Family, Lattice
from models.gauge.wires import Floats, Indices

REPEAT = 2  # pitches: a wire goes over one and under the next
DRIFT_PX = 0.9  # how much lens distortion may change a repeat's length within a tile
MAX_TILES = 6  # each way, between the borders


class Expected(NamedTuple):
    low: Pixels
    high: Pixels
    seams_x: list[int]  # where tiles meet, and the picture's borders: other repeats serve on either side
    seams_y: list[int]


def expected_range(swatch: Swatch, lattice: Lattice) -> Expected:
    """The middle two of the four greys. One repeat may be defective, so a defect casts no ghost."""
    image = swatch.image
    height, width = image.shape
    columns, rows = _spans(width, swatch, lattice.warp, 0), _spans(height, swatch, lattice.weft, 1)
    tiles = np.array([(*column, *row) for column, row in product(columns, rows)])
    x = (tiles[:, :1] + tiles[:, 1:2]) / 2 * swatch.step + swatch.left_px
    y = (tiles[:, 4:5] + tiles[:, 5:6]) / 2 * swatch.step
    across = _shifts(lattice.warp, lattice.weft, x, y, tiles[:, 2:4])
    along = _shifts(lattice.weft, lattice.warp, y, x, tiles[:, 6:8])[..., ::-1]
    shifts = (np.hstack([across, along]) / swatch.step).round().astype(int)

    low, high = _middle_two(image, tiles, shifts.reshape(len(tiles), -1))
    return Expected(low, high, *([0, *(span[1] for span in spans)] for spans in (columns, rows)))


@compiled
def _middle_two(image: Greys, tiles: IntRows, shifts: IntRows) -> tuple[Pixels, Pixels]:
    """`shifts` has the x and y of each tile's four repeats."""
    height, width = image.shape
    low, high = np.empty((height, width), np.uint8), np.empty((height, width), np.uint8)
    spare = np.empty((4, width), np.uint8)
    for tile in range(len(tiles)):
        x0, x1, by = tiles[tile, 0], tiles[tile, 1], shifts[tile]
        for y in range(tiles[tile, 4], tiles[tile, 5]):
            # Skew carries a repeat a little way out of the picture, where anything may be: light or dark.
            a = _row(image, y + by[1], x0 + by[0], spare[0, x0:x1], 255)
            b = _row(image, y + by[3], x0 + by[2], spare[1, x0:x1], 0)
            c = _row(image, y + by[5], x0 + by[4], spare[2, x0:x1], 255)
            d = _row(image, y + by[7], x0 + by[6], spare[3, x0:x1], 0)
            lows, highs = low[y, x0:x1], high[y, x0:x1]
            for x in range(x1 - x0):
                one, other = min(max(a[x], b[x]), max(c[x], d[x])), max(min(a[x], b[x]), min(c[x], d[x]))
                lows[x], highs[x] = min(one, other), max(one, other)
    return low, high


@step
def _row(image: Pixels, y: int, start: int, spare: Pixels, beyond: int) -> Pixels:
    """As long as `spare`, which takes it if it leaves the picture."""
    height, width = image.shape
    if 0 <= y < height and 0 <= start <= width - len(spare):
        return image[y, start : start + len(spare)]
    for x in range(len(spare)):
        spare[x] = image[y, start + x] if 0 <= y < height and 0 <= start + x < width else beyond
    return spare


def _spans(length: int, swatch: Swatch, family: Family, axis: int) -> list[tuple[int, int, int, int]]:
    """Each tile's start and end on one axis, and by how many pitches its two repeats lie off."""
    pitch = swatch.pitch[axis]
    reach = min(round(REPEAT * pitch), length // 2)
    # A shadow repeats with every pitch. In a small picture, that has to do under front light too.
    far = 1 if swatch.backlit or length < 3 * REPEAT * pitch else 2 * REPEAT
    drift = 2 * REPEAT * pitch * 3 * abs(family.bulge) * (family.wires.size[0] / 2) ** 2
    cuts = np.linspace(reach, length - reach, 1 + min(math.ceil(drift / DRIFT_PX + 0.01), MAX_TILES))
    inner = [(start, end, -REPEAT, REPEAT) for start, end in pairwise(cuts.astype(int)) if end > start]
    return [(0, reach, REPEAT, far), *inner, (length - reach, length, -REPEAT, -far)]


def _shifts(family: Family, crossing: Family, u: Floats, v: Floats, pitches: Indices) -> Floats:
    """In u and v: from each place along a crossing wire, past this many wires of `family`."""
    u = u + pitches * family.pitch / 2
    own, other = family.slope_at(u, v), crossing.slope_at(v, u)
    spacing = family.pitch * math.hypot(1, family.slope) * family.magnification(u, v) / (1 - own * other)
    return np.stack([pitches * spacing, pitches * spacing * other], axis=-1)
