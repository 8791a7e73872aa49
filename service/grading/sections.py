"""A report's coverage, measurements and map. Their size is bounded, whatever the roll holds."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from operator import itemgetter, mul
from typing import get_args

from models.tolerances import Measure, tolerances
from service.grading.edge import Edge
from service.grading.grade import Seen
from service.grading.recipes import Ran
from service.grading.report import Coverage, Gap, MapLane, Measurement, ReportMap
from service.grading.spans import united
from service.grading.wound import Flaw, Length, Wound
from service.lanes import missed_by, seen_strips
from service.records import Span
from service.store.lengths import MEASURES

MAX_GAPS, MAX_BOXES = 200, 2000
CELLS_ALONG, CELLS_ACROSS = 250, 8  # of a crowded map


def coverage(wound: Wound, sight: Seen, edge: Edge) -> Coverage:
    gaps: list[Length] = []
    by_reason_mm: dict[str, float] = defaultdict(float)
    for length in wound.lengths:
        if length.reason is None:
            continue
        by_reason_mm[length.reason] += length.to_mm - length.from_mm
        last = gaps[-1] if gaps else None
        if last and (last.to_mm, *_kind(last)) == (length.from_mm, *_kind(length)):
            gaps[-1] = last._replace(to_mm=length.to_mm)
        else:
            gaps.append(length)
    listed = heapq.nlargest(MAX_GAPS, gaps, key=lambda gap: (not gap.known, gap.to_mm - gap.from_mm))
    seen_from_mm, seen_to_mm = sight.strip_mm or (None, None)
    return Coverage(
        length_mm=wound.length_mm,
        inspected_mm=sight.inspected_mm,
        uninspected_mm=sight.uninspected_mm,
        leader_mm=sum(to_mm - from_mm for from_mm, to_mm in wound.leaders),
        length_known=not wound.estimates,
        inspected_m2=sight.area_m2,
        seen_from_mm=seen_from_mm,
        seen_to_mm=seen_to_mm,
        seen_width_mm=sight.width_mm,
        edge=edge.side,
        uninspected_by_reason_mm=by_reason_mm,
        gap_count=len(gaps),
        gaps=[
            Gap(
                start=wound.place(gap.from_mm),
                end=wound.place(gap.to_mm),
                length_mm=gap.to_mm - gap.from_mm,
                reason=str(gap.reason),
                length_known=gap.known,
                cameras=missed_by(gap.lanes),
            )
            for gap in sorted(listed, key=lambda gap: gap.from_mm)
        ],
    )


def _kind(gap: Length) -> tuple[object, ...]:
    return gap.reason, gap.known, missed_by(gap.lanes)


def measurements(ran: Sequence[Ran]) -> Iterator[Measurement]:
    for one in ran:
        limits = tolerances(one.recipe) if one.recipe else {}
        lengths_mm = [part.to_mm - part.from_mm for part in one.lengths]
        for quantity in get_args(Measure):
            at, allowed = MEASURES.index(quantity), limits.get(quantity)
            column = [part.means_mm[at] for part in one.lengths]
            if not (means_mm := list(filter(None, column))):
                continue
            weights = list(compress(lengths_mm, column))
            low_mm, high_mm = min(means_mm), max(means_mm)
            yield Measurement(
                quantity=quantity,
                recipe=one.name,
                mean=sum(map(mul, means_mm, weights)) / sum(weights),
                min=low_mm,
                max=high_mm,
                nominal=allowed.nominal_mm if allowed else None,
                low=allowed.low_mm if allowed else None,
                high=allowed.high_mm if allowed else None,
                within=allowed.low_mm <= low_mm and high_mm <= allowed.high_mm if allowed else None,
                derived=bool(allowed and allowed.derived),
            )


def roll_map(wound: Wound) -> ReportMap:
    start_mm = wound.start_mm
    strips = [length.across_mm for length in wound.lengths if length.reason is None]
    strips += [lane.across_mm for length in wound.lengths for lane in length.lanes]
    strips += [flaw.across_mm for flaw in wound.flaws]
    across_mm = min(map(itemgetter(0), strips), default=0), max(map(itemgetter(1), strips), default=0)
    gaps = united(length[:2] for length in wound.lengths if length.reason is not None)
    if len(gaps) > MAX_BOXES:
        reach_mm = wound.length_mm / MAX_BOXES
        gaps = [(low, high - reach_mm) for low, high in united((low, high + reach_mm) for low, high in gaps)]
    boxes = [
        {
            "class": label,
            "from_start_mm": (low - start_mm, high - start_mm),
            "across_mm": strip,
            "count": count,
        }
        for label, low, high, strip, count in _boxes(wound, across_mm)
    ]
    uninspected = [(from_mm - start_mm, to_mm - start_mm) for from_mm, to_mm in gaps]
    return ReportMap.model_validate(  # all boxes in one call, which is several times as fast
        {
            "across_mm": across_mm,
            "defects": boxes,
            "uninspected": uninspected,
            "partly_seen": _partly_seen(wound),
        }
    )


def _boxes(wound: Wound, across_mm: Span) -> Iterable[tuple[str, float, float, Span, int]]:
    """Each one's class, its ends along and across, and how many defects it holds."""
    if len(wound.flaws) <= MAX_BOXES:
        return [(flaw.label, flaw.from_mm, flaw.to_mm, flaw.across_mm, 1) for flaw in wound.flaws]
    start_mm, cell_mm = wound.start_mm, (wound.length_mm or 1) / CELLS_ALONG
    lane_mm = (across_mm[1] - across_mm[0] or 1) / CELLS_ACROSS
    cells = defaultdict[tuple[str, float, float], list[Flaw]](list)
    for flaw in wound.flaws:
        lane = (flaw.across_mm[0] - across_mm[0]) // lane_mm
        cells[flaw.label, (flaw.from_mm - start_mm) // cell_mm, lane].append(flaw)
    return map(_around, cells.values())


def _around(flaws: list[Flaw]) -> tuple[str, float, float, Span, int]:
    first = flaws[0]
    to_mm, (left_mm, right_mm) = first.to_mm, first.across_mm
    for flaw in flaws[1:]:
        to_mm = max(to_mm, flaw.to_mm)
        left_mm, right_mm = min(left_mm, flaw.across_mm[0]), max(right_mm, flaw.across_mm[1])
    return first.label, first.from_mm, to_mm, (left_mm, right_mm), len(flaws)


def _partly_seen(wound: Wound) -> list[MapLane]:
    along_mm = defaultdict[Span, list[Span]](list)
    for length in (length for length in wound.lengths if length.lanes):
        for left_mm, right_mm in seen_strips(length.lanes):  # whole millimetres, so that neighbours join
            along_mm[math.ceil(left_mm), math.floor(right_mm)].append(length[:2])
    boxes = [(across_mm, span) for across_mm, spans in along_mm.items() for span in united(spans)]
    return [
        MapLane(from_start_mm=(low - wound.start_mm, high - wound.start_mm), across_mm=across_mm)
        for across_mm, (low, high) in (boxes if len(boxes) <= MAX_BOXES else ())
    ]
