"""Defects across the width, and how much of each lane was seen."""

import math

import numpy as np
from sqlalchemy import Connection

from service.statistics.answers import Lane, Lanes
from service.statistics.buckets import TooFine
from service.store.defects import Filters
from service.store.rollups.defects import TIE
from service.store.statistics import MM2_PER_M2, Survey

MAX_LANES = 500
USUAL_LANES = 25  # at most, unless the lanes' width is given


def lanes(connection: Connection, filters: Filters, lane_mm: float | None) -> Lanes:
    survey = Survey(connection, filters)
    total_mm, strips = survey.strips()
    length_mm, left_mm, right_mm = np.array(strips).reshape(-1, 3).T
    seen_to_mm = float(right_mm.max(initial=0))
    lane_mm = lane_mm or _round_width(seen_to_mm or survey.rightmost_mm() or 0)
    firsts, lasts = survey.by_lanes(lane_mm)
    count = max([math.ceil(seen_to_mm / lane_mm - TIE), *(max(last, 0) + 1 for last in lasts)])
    if count > MAX_LANES:
        raise TooFine(
            f"lane_mm: {lane_mm:g} makes {count} lanes, and the limit is {MAX_LANES}; "
            f"give {math.ceil(count * lane_mm / MAX_LANES)} or more"
        )
    # A place a little left of the view, which a turned camera gives, counts in the first lane.
    steps = np.zeros(count + 1, np.int64)
    for first, number in firsts.items():
        steps[max(first, 0)] += number
    for last, number in lasts.items():
        steps[max(last, 0) + 1] -= number
    defects = steps.cumsum()

    def lane(number: int) -> Lane:
        from_mm, to_mm, found = number * lane_mm, (number + 1) * lane_mm, int(defects[number])
        widths_mm = np.minimum(right_mm, to_mm) - np.maximum(left_mm, from_mm)
        area_mm2 = float(length_mm @ np.where(widths_mm > TIE * lane_mm, widths_mm, 0))
        return Lane(
            across_from_mm=from_mm,
            across_to_mm=to_mm,
            defects=found,
            seen=area_mm2 > 0,
            seen_share=area_mm2 and area_mm2 / (lane_mm * total_mm),
            area_m2=area_mm2 / MM2_PER_M2,
            per_m2=found * MM2_PER_M2 / area_mm2 if area_mm2 else None,
        )

    return Lanes(lane_mm=lane_mm, defects=firsts.total(), lanes=[lane(number) for number in range(count)])


def _round_width(width_mm: float) -> float:
    """1, 2, 5, 10, 20 mm and so on."""
    least_mm = max(1.0, width_mm / USUAL_LANES)
    decade = 10.0 ** math.floor(math.log10(least_mm))
    return next(step * decade for step in (1, 2, 5, 10) if step * decade >= least_mm)
