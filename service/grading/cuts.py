"""The cuts that leave the most good length. They fall on whole millimetres from the roll's start."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate, islice
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from models.grading import CutRules
from service.grading.outfit import Outfit
from service.grading.shapes import Cut, CutPlan, CutSettings, Piece
from service.grading.spans import outside, united
from service.grading.wound import Flaw, Wound

MAX_PIECES = 2000  # listed
# Assumed, not measured.
UNCERTAINTY_PCT = {"trigger": 0.5, "image": 1.0, "speed": 3.0, "plc_encoder": 0.5, "plc_speed": 3.0}

Places = NDArray[np.float64]


def settings_for(rules: CutRules, outfit: Outfit) -> CutSettings:
    pct = rules.uncertainty_pct
    if pct is None:
        pct = UNCERTAINTY_PCT[outfit.position]
    return CutSettings.model_validate(dict(rules) | {"uncertainty_pct": pct})


class Uncertainty:
    """How far from its stated place a spot may lie, for someone who measures from an end of the roll."""

    def __init__(self, wound: Wound, settings: CutSettings) -> None:
        self._ends_mm, self._share = (wound.start_mm, wound.end_mm), settings.uncertainty_pct / 100
        self._from = "start" if wound.is_open else settings.measured_from  # it has no far end yet
        gaps = sorted(wound.estimates)
        self._starts_mm, self._stops_mm = [gap[0] for gap in gaps], [gap[1] for gap in gaps]
        errors_mm = (to_mm - from_mm + settings.gap_uncertainty_mm for from_mm, to_mm in gaps)
        self._summed_mm = np.array([0.0, *accumulate(errors_mm)])
        self._unplaced, self._anchored_mm = united(wound.unplaced), wound.anchored_mm
        self._uncounted = wound.uncounted

    def at_mm(self, along_mm: Places) -> Places:
        missed_mm, unplaced = np.zeros_like(along_mm), np.zeros_like(along_mm, bool)
        for from_mm, to_mm in self._uncounted:
            missed_mm[along_mm < from_mm] += to_mm - from_mm
        for from_mm, to_mm in self._unplaced:
            unplaced |= (from_mm <= along_mm) & (along_mm <= to_mm)
        return self._counted_mm(along_mm) + missed_mm + np.where(unplaced, self._anchored_mm, 0)

    def _counted_mm(self, along_mm: Places) -> Places:
        before_mm = self._summed_mm[np.searchsorted(self._starts_mm, along_mm, "left")]
        after_mm = self._summed_mm[-1] - self._summed_mm[np.searchsorted(self._stops_mm, along_mm, "right")]
        from_start_mm: Places = self._share * abs(along_mm - self._ends_mm[0]) + before_mm
        from_end_mm: Places = self._share * abs(self._ends_mm[1] - along_mm) + after_mm
        if self._from == "either":
            return np.maximum(from_start_mm, from_end_mm)
        return from_start_mm if self._from == "start" else from_end_mm


def plan(wound: Wound, settings: CutSettings, seen_width_mm: float) -> CutPlan:
    doubt = Uncertainty(wound, settings)
    staying, leaving = _sort_out(wound.flaws, settings)
    good = _good_runs(wound, leaving, settings, doubt)
    runs = [(run, *_share_out(run[1] - run[0], settings)) for run in good]
    spans = (span for run, count, used_mm in runs for span in _pieces(run[0], count, used_mm))
    starts_mm, stops_mm = sorted(flaw.from_mm for flaw in staying), sorted(flaw.to_mm for flaw in staying)
    pieces, sides = [], dict[int, list[int | None]]()
    for number, (from_mm, to_mm) in enumerate(islice(spans, MAX_PIECES + 1), 1):
        start, end = wound.place(wound.start_mm + from_mm), wound.place(wound.start_mm + to_mm)
        held = bisect_left(starts_mm, end.along_mm) - bisect_right(stops_mm, start.along_mm)
        if number <= MAX_PIECES:
            pieces.append(
                Piece(number=number, start=start, end=end, length_mm=to_mm - from_mm, tolerated=held)
            )
            sides.setdefault(from_mm, [None, None])[1] = sides.setdefault(to_mm, [None, None])[0] = number
        elif from_mm in sides:
            sides[from_mm][1] = number
    doubts_mm = doubt.at_mm(wound.start_mm + np.array(list(sides), float)).tolist()
    cuts = [
        Cut(place=wound.place(along_mm), before=before, after=after, uncertainty_mm=doubt_mm)
        for (at_mm, (before, after)), doubt_mm in zip(sides.items(), doubts_mm, strict=True)
        if wound.start_mm < (along_mm := wound.start_mm + at_mm) <= wound.end_mm - 1
    ]
    good_mm = sum(used_mm for _, _, used_mm in runs)
    return CutPlan(
        roll_id=wound.roll["id"],
        provisional=wound.is_open or not wound.arrived,
        settings=settings,
        camera_to_cutter_mm=wound.to_cutter_mm,
        approximate=bool(wound.estimates or wound.unplaced or wound.uncounted),
        length_mm=wound.length_mm,
        good_mm=good_mm,
        waste_mm=max(0, wound.length_mm - good_mm),
        yield_pct=min(100, 100 * good_mm / wound.length_mm) if good_mm else 0,
        seen_width_mm=seen_width_mm,
        piece_count=sum(count for _, count, _ in runs),
        pieces=pieces,
        cuts=cuts,
    )


def _sort_out(flaws: list[Flaw], settings: CutSettings) -> tuple[list[Flaw], list[Flaw]]:
    """Those that may stay in a piece, and the others."""
    classes, size_mm = settings.tolerate_classes, settings.tolerate_size_mm
    staying, leaving = list[Flaw](), list[Flaw]()
    for flaw in flaws:
        tolerated = flaw.label in classes or (size_mm and 0 < flaw.size_mm <= size_mm)
        (staying if tolerated else leaving).append(flaw)
    return staying, leaving


def _good_runs(
    wound: Wound, flaws: list[Flaw], settings: CutSettings, doubt: Uncertainty
) -> Iterator[tuple[int, int]]:
    gaps = [length for length in wound.lengths if length.reason is not None]
    bad = [*flaws, *gaps, *wound.marks, *wound.estimates]
    trim_mm, margin_mm = settings.trim_mm, settings.margin_mm
    if wound.to_cutter_mm:  # what lies just past an end, on the next roll or the last, is not known here
        trim_mm = max(trim_mm, margin_mm)
    if wound.length_mm <= 2 * trim_mm:
        return
    starts_mm, stops_mm = (np.fromiter(map(itemgetter(end), bad), float, len(bad)) for end in (0, 1))
    lows_mm = starts_mm - margin_mm - doubt.at_mm(starts_mm)
    highs_mm = stops_mm + margin_mm + doubt.at_mm(stops_mm)
    shunned = united(zip(lows_mm.tolist(), highs_mm.tolist(), strict=True))
    for from_mm, to_mm in outside((wound.start_mm + trim_mm, wound.end_mm - trim_mm), shunned):
        run = math.ceil(round(from_mm - wound.start_mm, 6)), math.floor(round(to_mm - wound.start_mm, 6))
        if run[1] - run[0] >= settings.min_piece_mm:
            yield run


def _share_out(run_mm: int, settings: CutSettings) -> tuple[int, int]:
    """The fewest pieces that use the most of a run, and how much they use."""
    longest_mm = settings.max_piece_mm or run_mm
    count = min(run_mm // settings.min_piece_mm, math.ceil(run_mm / longest_mm))
    return count, min(run_mm, count * longest_mm)


def _pieces(from_mm: int, count: int, used_mm: int) -> Iterator[tuple[int, int]]:
    for index in range(count):
        yield from_mm + used_mm * index // count, from_mm + used_mm * (index + 1) // count
