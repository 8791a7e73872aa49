"""An endless roll: a weave, and the defects in it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from acquisition.simulator.defects import LABELS, Defect, random_defect
from acquisition.simulator.weave import WARP, Weave

# Good mesh that a seeded defect leaves at both ends of its stretch, and beside the roll's edges.
CLEARANCE_PITCHES = 3
SHORTEST_STRETCH_PITCHES = 2 * CLEARANCE_PITCHES + 6


@dataclass(frozen=True, slots=True)
class Roll:
    """Holds `defects`, or if that is None one seeded defect in every stretch of 1 / `defects_per_m`."""

    weave: Weave = field(default_factory=Weave)
    seed: int = 0
    defects: Sequence[Defect] | None = None  # empty for a clean roll
    defects_per_m: float = 2.0
    width_mm: float = 176.0  # seeded defects lie between 0 and this, and inside the edges
    repeat_wefts: int | None = None  # the roll repeats after this many weft wires

    def __post_init__(self) -> None:
        if self.defects is not None:
            object.__setattr__(self, "defects", tuple(self.defects))  # a roll is a cache key
        most = 1000 / (SHORTEST_STRETCH_PITCHES * self.weave.weft_pitch_mm)
        if self.defects is None and not 0 <= self.defects_per_m <= most:
            raise ValueError(f"defects_per_m must be 0 to {math.floor(most)}, or this mesh's defects touch")
        if self.repeat_wefts is not None and (self.repeat_wefts < 2 or self.repeat_wefts % 2):
            raise ValueError("repeat_wefts must be even and positive, for over and under to alternate")

    @property
    def repeat_mm(self) -> float | None:
        return self.repeat_wefts * self.weave.weft_pitch_mm if self.repeat_wefts else None

    def defects_between(self, from_mm: float, to_mm: float) -> list[Defect]:
        """Those that reach into this stretch, with their real extents, in order along the roll."""
        defects = self._seeded(from_mm, to_mm) if self.defects is None else self._given(from_mm, to_mm)
        inside = (d for d in defects if d.along_mm[0] < to_mm and d.along_mm[1] > from_mm)
        return sorted(inside, key=lambda defect: defect.along_mm)

    def _given(self, from_mm: float, to_mm: float) -> list[Defect]:
        defects = [defect.snapped(self.weave) for defect in self.defects or ()]
        if (repeat_mm := self.repeat_mm) is None:
            return defects
        repeated = []
        for defect in defects:
            start_mm, end_mm = defect.along_mm
            if end_mm - start_mm >= repeat_mm:  # it meets its own repeat
                repeated.append(replace(defect, along_mm=(-math.inf, math.inf)).snapped(self.weave))
                continue
            laps = range(
                math.floor((from_mm - end_mm) / repeat_mm), math.ceil((to_mm - start_mm) / repeat_mm)
            )
            repeated += [self._moved(defect, lap * repeat_mm) for lap in laps]
        return repeated

    def _seeded(self, from_mm: float, to_mm: float) -> list[Defect]:
        if not self.defects_per_m:
            return []
        stretch_mm, per_repeat = 1000 / self.defects_per_m, None
        if self.repeat_mm:
            per_repeat = max(1, int(self.repeat_mm / stretch_mm))
            stretch_mm = self.repeat_mm / per_repeat
        defects = []
        for n in range(math.floor(from_mm / stretch_mm), math.floor(to_mm / stretch_mm) + 1):
            original = n % per_repeat if per_repeat else n
            defects.append(self._moved(self._draw(original, stretch_mm), (n - original) * stretch_mm))
        return defects

    def _draw(self, stretch: int, stretch_mm: float) -> Defect:
        weave = self.weave
        rng = np.random.default_rng([self.seed % 2**64, stretch % 2**64])
        # Every five stretches hold all five classes, so a short run shows each.
        order = np.random.default_rng([self.seed % 2**64, stretch // 5 % 2**64, 1]).permutation(5)
        first, last = (weave.wire_position_mm(WARP, number) for number in weave.warp_range)
        side_mm = CLEARANCE_PITCHES * weave.warp_pitch_mm
        left_mm, right_mm = max(first, 0) + side_mm, min(last, self.width_mm) - side_mm
        clear_mm = (CLEARANCE_PITCHES + 0.5) * weave.weft_pitch_mm  # snapping moves it by up to half
        room_mm = stretch_mm - 2 * clear_mm
        defect = random_defect(rng, LABELS[order[stretch % 5]], weave, 0, 0, min(room_mm, 150))

        def placed(extent: tuple[float, float], low_mm: float, space_mm: float) -> tuple[float, float]:
            size_mm = extent[1] - extent[0]
            share = rng.random() if size_mm < space_mm else 0.5
            start_mm = low_mm + share * (space_mm - size_mm)
            return start_mm, start_mm + size_mm

        left, right = placed(defect.across_mm, left_mm, right_mm - left_mm)
        if defect.family != WARP:
            left, right = max(left, first, -side_mm), min(right, last, self.width_mm + side_mm)
        along = placed(defect.along_mm, stretch * stretch_mm + clear_mm, room_mm)
        return replace(defect, along_mm=along, across_mm=(left, max(left, right))).snapped(weave)

    def _moved(self, defect: Defect, by_mm: float) -> Defect:
        start_mm, end_mm = defect.along_mm
        return replace(defect, along_mm=(start_mm + by_mm, end_mm + by_mm)).snapped(self.weave)
