"""Defects that gather in one lane, as a worn reed dent or heddle leaves them."""

import math

from models.recipe import Alarms
from service.alarms import Condition
from service.alarms.recent import Recent, extent, middle, seen_width_mm
from service.records import DefectRecord

LANE_MM = 10.0
WIDEST_MM = 30.0  # a wider defect belongs to no lane
MAX_CHANCE = 2e-5  # that the other lanes' rate brings as many, for each defect


class Lanes:
    def __init__(self) -> None:
        self._lanes: dict[float, int] = {}  # each one's middle, and the count that raised it

    def conditions(self, recent: Recent, changed: list[DefectRecord], rules: Alarms) -> list[Condition]:
        if not (changed or self._lanes):
            return []
        window_mm = rules.window_m * 1000
        places_mm = _places_mm(recent.within(window_mm))
        for place_mm in _places_mm(changed):
            near_mm = sorted(other for other in places_mm if abs(other - place_mm) <= LANE_MM)
            if len(near_mm) < rules.lane_defects:
                continue
            lane_mm = near_mm[len(near_mm) // 2]
            count = _count(places_mm, lane_mm)
            new = all(abs(lane_mm - other) > LANE_MM for other in self._lanes)
            if new and count >= rules.lane_defects:
                usual = _usual_count(recent, places_mm, lane_mm, window_mm)
                if _chance_of_at_least(count - 1, usual) < MAX_CHANCE:
                    self._lanes[lane_mm] = count
        counts = {lane_mm: _count(places_mm, lane_mm) for lane_mm in self._lanes}
        self._lanes = {at: raised for at, raised in self._lanes.items() if 2 * counts[at] > raised}
        return [
            Condition(
                "lane_defects",
                "quality",
                f"{counts[lane_mm]} defects in the last {rules.window_m:g} m lie {lane_mm:.0f} mm across; "
                "check the reed, heddles and guides in that lane",
                f"{lane_mm:.0f} mm across",
            )
            for lane_mm in self._lanes
        ]


def _places_mm(defects: list[DefectRecord]) -> list[float]:
    return [middle(defect.across_mm) for defect in defects if extent(defect.across_mm) <= WIDEST_MM]


def _count(places_mm: list[float], lane_mm: float) -> int:
    return sum(abs(place_mm - lane_mm) <= LANE_MM / 2 for place_mm in places_mm)


def _usual_count(recent: Recent, places_mm: list[float], lane_mm: float, window_mm: float) -> float:
    """What another lane holds in a window: now, or on the roll so far if that is more."""
    all_mm = _places_mm(recent.defects)
    now, ever = (len(places) - _count(places, lane_mm) for places in (places_mm, all_mm))
    seen_mm = seen_width_mm(recent.inspected[-1]) if recent.inspected else 0.0
    other_lanes = max(seen_mm / LANE_MM - 1, 1.0)
    return max(now, ever * window_mm / max(recent.inspected_mm, window_mm)) / other_lanes


def _chance_of_at_least(count: int, mean: float) -> float:
    """Poisson's tail, bounded from above by a geometric series."""
    if not 0 < mean < count:
        return float(mean > 0)
    return math.exp(count * math.log(mean) - mean - math.lgamma(count + 1)) / (1 - mean / (count + 1))
