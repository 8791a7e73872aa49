"""The latest part of a roll's books, measured in inspected length."""

import math
from bisect import bisect_left, bisect_right
from dataclasses import replace
from itertools import accumulate

from service.lanes import seen_strips
from service.records import REWIND_MM, DefectRecord, Entry, Span, Stretch

MAX_DEFECTS = 2000  # bounds the work on a roll of scrap


def middle(span: Span) -> float:
    return (span[0] + span[1]) / 2


def extent(span: Span) -> float:
    return span[1] - span[0]


def _strips(stretch: Stretch) -> list[Span]:
    return seen_strips(stretch.lanes) if stretch.lanes else [stretch.across_mm or (0.0, 0.0)]


def seen_width_mm(stretch: Stretch) -> float:
    return sum(map(extent, _strips(stretch)))


def _looked_at(stretch: Stretch) -> bool:
    """While one camera is down, the others' defects still age."""
    return not stretch.reason or bool(stretch.lanes and stretch.frames)


class Recent:
    """Only newly inspected mesh ages a defect: a stop, a reversal or a dark stretch does not."""

    def __init__(self) -> None:
        self.defects: list[DefectRecord] = []  # in order along the roll, as are the stretches
        self.inspected: list[Stretch] = []
        self.end_mm = -math.inf  # of the inspected mesh
        self._stretches: dict[str, Stretch] = {}
        self._starts_mm: list[float] = []
        self._totals_mm = [0.0]  # inspected length before each stretch, and in all
        self._gaps_mm: list[float] = []

    @property
    def inspected_mm(self) -> float:
        return self._totals_mm[-1]

    def note(self, entry: Entry) -> None:
        self._stretches.update((stretch.id, stretch) for stretch in entry.stretches)
        for gone in entry.removed_stretches:
            self._stretches.pop(gone, None)
        ends_mm = (stretch.along_mm[1] for stretch in self._stretches.values() if _looked_at(stretch))
        self.end_mm = max(ends_mm, default=-math.inf)
        oldest_mm = max(self.end_mm, entry.position_mm) - REWIND_MM
        kept = [stretch for stretch in self._stretches.values() if stretch.along_mm[1] > oldest_mm]
        kept.sort(key=lambda stretch: stretch.along_mm)
        self._stretches = {stretch.id: stretch for stretch in kept}
        self.inspected = [stretch for stretch in kept if _looked_at(stretch)]
        self._starts_mm = [stretch.along_mm[0] for stretch in self.inspected]
        self._totals_mm = [0.0, *accumulate(extent(stretch.along_mm) for stretch in self.inspected)]
        self._gaps_mm = [stretch.along_mm[0] for stretch in kept if not stretch.length_known]

        changed = (replace(defect, evidence=None) for defect in entry.defects)  # pictures are large
        defects = {defect.id: defect for defect in (*self.defects, *changed)}.values()
        standing = (defect for defect in defects if not defect.merged_into and defect.along_mm[1] > oldest_mm)
        self.defects = sorted(standing, key=lambda defect: defect.along_mm[1])[-MAX_DEFECTS:]

    def since_mm(self, along_mm: float) -> float:
        """How much mesh was inspected past this place."""
        at = bisect_right(self._starts_mm, along_mm)
        if not at:
            return self.inspected_mm
        rest_mm = max(self.inspected[at - 1].along_mm[1] - along_mm, 0.0)
        return self.inspected_mm - self._totals_mm[at] + rest_mm

    def saw(self, along_mm: float, across_mm: float) -> bool:
        at = bisect_right(self._starts_mm, along_mm)
        if not at or along_mm > (stretch := self.inspected[at - 1]).along_mm[1]:
            return False
        return not stretch.reason or any(left <= across_mm <= right for left, right in _strips(stretch))

    def within(self, length_mm: float) -> list[DefectRecord]:
        """The defects that reach into the last so much of inspected mesh."""
        first = bisect_left(self.defects, -length_mm, key=lambda defect: -self.since_mm(defect.along_mm[1]))
        return self.defects[first:]

    def exact_from_mm(self, along_mm: float) -> float:
        """How far back distances from this place hold: to the last gap of unknown length."""
        at = bisect_right(self._gaps_mm, along_mm)
        return self._gaps_mm[at - 1] if at else -math.inf
