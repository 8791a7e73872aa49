"""What one roll's cameras tell each other about the sides of their views."""

import math
from collections.abc import Sequence
from dataclasses import replace

from models.findings import Inspection
from models.recipe import Recipe
from service.line.mounting import OVERLAP_PITCHES
from service.roll.mount import Mount


class Borders:
    def __init__(self) -> None:
        self._mesh_mm = math.inf, -math.inf  # the widest that the roll has been seen

    def note(self, mount: Mount, inspection: Inspection) -> None:
        left_mm, right_mm = (mount.across_mm + px * mount.mm_per_px for px in inspection.seen_px)
        self._mesh_mm = min(self._mesh_mm[0], left_mm), max(self._mesh_mm[1], right_mm)

    def roll_px(self, mount: Mount) -> tuple[float, float]:
        """An edge excuses the cameras beyond it, so it is held against the mesh that they have shown."""
        left_px, right_px = ((mm - mount.across_mm) / mount.mm_per_px for mm in self._mesh_mm)
        return left_px, right_px


def left_to_neighbours(
    mounts: Sequence[Mount], lane: int, recipe: Recipe, inspection: Inspection, columns: int
) -> Inspection:
    """Gives up a side's last wires, and the findings that lie only there, if a neighbour sees them well.

    The neighbour has mesh all round them, and this camera has not.
    """
    if inspection.verdict != "fail" or not recipe.mesh:
        return inspection
    own, shared_mm = mounts[lane], OVERLAP_PITCHES * recipe.mesh.warp_pitch_mm
    left_mm, right_mm = own.across_mm, own.across_mm + columns * own.mm_per_px
    band_px, (from_px, to_px), kept = shared_mm / 2 / own.mm_per_px, inspection.seen_px, inspection.findings

    def seen_well(start_mm: float) -> bool:
        others = (other for other in mounts if other is not own)
        return any(one.across_mm <= start_mm and start_mm + shared_mm <= one.right_mm for one in others)

    inner = tuple(finding for finding in kept if finding.box_px[2] > band_px)
    if len(inner) < len(kept) and seen_well(left_mm):
        kept, from_px = inner, max(from_px, band_px)
    inner = tuple(finding for finding in kept if finding.box_px[0] < columns - band_px)
    if len(inner) < len(kept) and seen_well(right_mm - shared_mm):
        kept, to_px = inner, min(to_px, columns - band_px)
    trimmed = replace(inspection, findings=kept, seen_px=(from_px, to_px))
    return trimmed if kept or not inspection.findings else replace(trimmed, verdict="pass", score=0.99)
