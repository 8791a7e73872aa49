"""An edge that moves inward: the roll has narrowed, torn or wandered, though its mesh is good."""

import math

from models.findings import ANOMALY, Finding
from models.recipe import Recipe

INWARD_PITCHES = 2.0
PLAIN_INWARD_MM = 5.0  # where the material is no lattice


class Edges:
    """Holds each edge to its place in the roll's first inspected frame, or to a wider one seen since."""

    def __init__(self, recipe: Recipe) -> None:
        self._mm_per_px = recipe.mm_per_px
        self._limit_mm = INWARD_PITCHES * recipe.mesh.warp_pitch_mm if recipe.mesh else PLAIN_INWARD_MM
        self.roll_px = math.inf, -math.inf  # how far other cameras have seen mesh on this roll
        self._first: tuple[int, float, float] | None = None  # the view's width, and the two edges

    def check(self, edges_px: tuple[float | None, float | None], shape: tuple[int, ...]) -> list[Finding]:
        rows, columns = shape
        left = 0.0 if edges_px[0] is None else edges_px[0]
        right = columns if edges_px[1] is None else edges_px[1]
        if self._first is None or self._first[0] != columns:
            self._first = columns, left, right
        # What hid part of the view at first, or a narrower leader, must not excuse that width for good.
        reach = self._limit_mm / self._mm_per_px
        _, held_left, held_right = self._first
        self._first = (
            columns,
            left if left < held_left - reach else held_left,
            right if right > held_right + reach else held_right,
        )
        findings = []
        held_left = min(self._first[1], math.inf if edges_px[0] is None else self.roll_px[0])
        held_right = max(self._first[2], -math.inf if edges_px[1] is None else self.roll_px[1])
        for side, x0, x1 in (("left", held_left, left), ("right", right, held_right)):
            if (moved_mm := (x1 - x0) * self._mm_per_px) > self._limit_mm:
                box = max(math.floor(x0), 0), 0, min(math.ceil(x1), columns), rows
                detail = f"the {side} edge moved {moved_mm:.1f} mm inward"
                findings.append(Finding(ANOMALY, 1.0, box, gauge_label=ANOMALY, detail=detail))
        return findings
