"""One picture of a roll, and the truth about it."""

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.simulator.camera import FULL_FRAME_PX, Camera
from acquisition.simulator.defects import Defect, apertures
from acquisition.simulator.look import Look
from acquisition.simulator.roll import Roll
from acquisition.simulator.scenery import backdrop, sprinkle_dust
from acquisition.simulator.sensor import expose
from acquisition.simulator.shading import margin_px, paint
from acquisition.simulator.weave import WARP, WEFT, Crossings, crossings
from acquisition.simulator.wires import Plane, trace

MAX_SIDE_PX = 16384
MIN_PITCH_PX = 3


@dataclass(frozen=True, slots=True)
class Truth:
    """What a view shows of one defect: the affected apertures, between the intact wires round them."""

    label: str
    box_px: tuple[int, int, int, int]  # x0, y0, x1, y1; the far edges are exclusive
    mask: NDArray[np.uint8]  # 0 or 255, the box's size
    defect: Defect


@dataclass(frozen=True, slots=True)
class View:
    pixels: NDArray[np.uint8]
    truths: tuple[Truth, ...]


def render(
    roll: Roll,
    look: Look,
    along_mm: float = 0.0,
    size_px: tuple[int, int] = FULL_FRAME_PX,
    seed: int = 0,
    across_mm: float = 0.0,
) -> View:
    """The view whose top left corner is at this place, skew and distortion aside. `seed` draws the noise."""
    camera = Camera(look, along_mm, size_px, across_mm)
    return View(expose(scene(roll, camera), look, seed), truths(roll, camera))


def scene(roll: Roll, camera: Camera) -> Plane:
    """The light that leaves the mesh, under even lighting."""
    lattice, defects = _in_view(roll, camera)
    margin = margin_px(roll.weave, camera.look)
    canvas = backdrop(roll, camera, margin)
    paint(canvas, camera, roll.weave, *(trace(roll, camera, lattice, defects, f) for f in (WARP, WEFT)))
    width, height = camera.size_px
    image = canvas[margin : margin + height, margin : margin + width]
    sprinkle_dust(image, roll, camera, lattice)
    return image


def truths(roll: Roll, camera: Camera) -> tuple[Truth, ...]:
    lattice, defects = _in_view(roll, camera)
    return tuple(truth for defect in defects if (truth := _truth(roll, camera, lattice, defect)))


@lru_cache(maxsize=1)
def _in_view(roll: Roll, camera: Camera) -> tuple[Crossings, list[Defect]]:
    weave = roll.weave
    if not all(1 <= side <= MAX_SIDE_PX for side in camera.size_px):
        raise ValueError(f"size_px = {camera.size_px} must be 1 to {MAX_SIDE_PX} each way")
    if min(weave.pitches_mm) / camera.look.mm_per_px < MIN_PITCH_PX:
        raise ValueError(f"the pitch is under {MIN_PITCH_PX} px; lower mm_per_px or choose a coarser weave")
    reach = [
        [math.floor(weave.wire_number(family, low)) - 1, math.ceil(weave.wire_number(family, high)) + 1]
        for family, (low, high) in enumerate(camera.reach_mm())
    ]
    nearby = roll.defects_between(*(weave.wire_position_mm(WEFT, number) for number in reach[WEFT]))
    left, right = (weave.wire_position_mm(WARP, number) for number in reach[WARP])
    defects = [defect for defect in nearby if defect.across_mm[0] < right and defect.across_mm[1] > left]
    for defect in defects:
        if defect.label.startswith("dense"):  # its wires are spaced between two that may be out of view
            (low, high), wires = defect.spans(weave)[defect.family], reach[defect.family]
            wires[:] = min(wires[0], low), max(wires[1], high)
    warps, wefts = (range(low, high + 1) for low, high in reach)
    return crossings(weave, roll.seed, warps, wefts, roll.repeat_wefts), defects


def _truth(roll: Roll, camera: Camera, lattice: Crossings, defect: Defect) -> Truth | None:
    warps, wefts = (range(numbers[0], numbers[-1]) for numbers in (lattice.warps, lattice.wefts))
    rows, columns = np.nonzero(apertures(defect, roll.weave, warps, wefts))
    if not len(rows):
        return None
    corners = np.add.outer(rows, [0, 0, 1, 1]), np.add.outer(columns, [0, 1, 1, 0])
    quads = np.stack(camera.to_px(lattice.across_mm[corners], lattice.along_mm[corners]), axis=-1)
    # Apertures are filled up to the wires' centre lines, then shrunk by a wire's radius.
    radius = round(roll.weave.wire_mm / camera.look.mm_per_px / 2 + 0.25)
    low = np.maximum(np.floor(quads.min(axis=(0, 1))).astype(int) - 2, -radius)
    high = np.minimum(np.ceil(quads.max(axis=(0, 1))).astype(int) + 2, np.add(camera.size_px, radius))
    if (high <= low).any():
        return None
    filled = np.zeros((high - low)[::-1], np.uint8)
    for quad in np.rint((quads - low - 0.5) * 16).astype(np.int32):
        cv2.fillConvexPoly(filled, quad, 255, shift=4)
    shrunk = cv2.erode(filled, np.ones((2 * radius + 1,) * 2, np.uint8))
    (left, top), (right, bottom) = np.maximum(-low, 0), np.maximum(np.subtract(camera.size_px, low), 0)
    in_view = np.ascontiguousarray(shrunk[top:bottom, left:right], np.uint8)
    if not in_view.any():
        return None
    x, y, width, height = cv2.boundingRect(in_view)
    x0, y0 = int(low[0] + left + x), int(low[1] + top + y)
    return Truth(
        defect.label, (x0, y0, x0 + width, y0 + height), in_view[y : y + height, x : x + width].copy(), defect
    )
