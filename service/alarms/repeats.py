"""A defect that comes again at a period, as a damaged roller leaves it."""

import math
from bisect import bisect_left
from dataclasses import dataclass

from models.recipe import Alarms
from service.alarms import Condition
from service.alarms.recent import Recent, extent, middle
from service.records import DefectRecord

MIN_PERIOD_MM = 30.0
ASIDE_MM = 5.0  # how far repeats may lie apart across the roll
PLACE_MM, SLIP = 3.0, 0.005  # how far a repeat may lie from its place: this, and a share of the period
MAX_CHANCE = 5e-5  # that scattered defects line up as well, for each defect
MAX_PERIODS_TRIED = 24
MAX_STEPS = 24
MIN_CLEAR_MM = 300.0


@dataclass(frozen=True, slots=True)
class _Series:
    last: DefectRecord
    period_mm: float
    subject: str


class Repeats:
    def __init__(self) -> None:
        self._series: dict[str, _Series] = {}  # by the id of its last defect

    def holds(self, defect: DefectRecord) -> bool:
        return any(_alike(series.last, defect) for series in self._series.values())

    def conditions(self, recent: Recent, changed: list[DefectRecord], rules: Alarms) -> list[Condition]:
        for defect in changed:
            self._series.pop(defect.id, None)
            known = [series for series in self._series.values() if _alike(series.last, defect)]
            if period_mm := _period_mm(defect, recent, rules, [series.period_mm for series in known]):
                subject = known[0].subject if known else f"{middle(defect.across_mm):.0f} mm across"
                self._series[defect.id] = _Series(defect, period_mm, subject)
        # One period more than it takes to raise the alarm, so that it outlasts a gap of unknown length.
        self._series = {
            key: series
            for key, series in self._series.items()
            if recent.since_mm(series.last.along_mm[1])
            < max((rules.repeats + 1) * series.period_mm, MIN_CLEAR_MM)
        }
        # A series that lost every other repeat for a while has not doubled its period.
        by_period = sorted(self._series.values(), key=lambda series: -round(series.period_mm / PLACE_MM))
        return [_condition(series) for series in {one.subject: one for one in by_period}.values()]


def _condition(series: _Series) -> Condition:
    message = (
        f"{series.last.label} repeats every {series.period_mm:.0f} mm, {series.subject}; "
        f"look for damage or dirt on a roller of {series.period_mm / math.pi:.0f} mm diameter"
    )
    return Condition("repeating_defect", "quality", message, series.subject)


def _alike(one: DefectRecord, other: DefectRecord) -> bool:
    """By lane and width. One dent may be named differently from turn to turn."""
    narrow, wide = sorted((extent(one.across_mm), extent(other.across_mm)))
    aside_mm = abs(middle(one.across_mm) - middle(other.across_mm))
    return aside_mm <= max(ASIDE_MM, narrow / 4) and wide <= 2 * narrow + ASIDE_MM


def _period_mm(last: DefectRecord, recent: Recent, rules: Alarms, known_mm: list[float]) -> float | None:
    """Of the longest series that ends with this defect, if chance does not explain it."""
    end_mm = middle(last.along_mm)
    alike_mm = sorted(middle(defect.along_mm) for defect in recent.defects if _alike(last, defect))
    places_mm = alike_mm[bisect_left(alike_mm, recent.exact_from_mm(end_mm)) : bisect_left(alike_mm, end_mm)]
    periods_mm = [
        period_mm
        for place_mm in reversed(places_mm[-MAX_PERIODS_TRIED:])
        for period_mm in (end_mm - place_mm, (end_mm - place_mm) / 2)
        if MIN_PERIOD_MM <= period_mm <= rules.max_period_mm * (1 + SLIP)
    ][:MAX_PERIODS_TRIED]
    found = []
    for period_mm in periods_mm:
        slack_mm = PLACE_MM + SLIP * period_mm
        hits_mm, steps, misses = _follow(last, period_mm, slack_mm, places_mm, recent)
        hits, span_mm = len(hits_mm), end_mm - hits_mm[-1]
        if hits < rules.repeats or misses > hits / 2:
            continue
        among = len(places_mm) - bisect_left(places_mm, hits_mm[-1]) + 1 - hits
        per_mm = max(among / span_mm, (len(alike_mm) - hits) / max(recent.inspected_mm, span_mm))
        # Any two defects have a period; each further one had to fall into its slot.
        ways = len(periods_mm) * math.comb(hits - 2 + misses, misses)
        chance = ways * min(2 * slack_mm * per_mm, 1.0) ** (hits - 2)
        # A known series is no scatter, though its own earlier turns make the lane look crowded.
        if chance < MAX_CHANCE or any(abs(period_mm - known) <= slack_mm for known in known_mm):
            found.append((hits - misses / 2, span_mm / steps))
    return max(found)[1] if found else None


def _follow(
    last: DefectRecord, period_mm: float, slack_mm: float, places_mm: list[float], recent: Recent
) -> tuple[list[float], int, int]:
    """Steps back until two repeats on end are missing from inspected mesh: the hits, steps and misses."""
    end_mm = middle(last.along_mm)
    hits_mm, steps, misses, missing = [end_mm], 0, 0, 0
    for step in range(1, MAX_STEPS + 1):
        aim_mm = hits_mm[-1] - (step - steps) * period_mm
        at = bisect_left(places_mm, aim_mm)
        near_mm = min(places_mm[max(at - 1, 0) : at + 1], key=lambda place_mm: abs(place_mm - aim_mm))
        if abs(near_mm - aim_mm) <= slack_mm:
            hits_mm.append(near_mm)
            steps, misses, missing, period_mm = step, misses + missing, 0, (end_mm - near_mm) / step
        elif (missing := missing + recent.saw(aim_mm, middle(last.across_mm))) > 1:
            break
    return hits_mm, steps, misses
