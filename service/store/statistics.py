"""Defects and inspected area, summed by the database under the same filters."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from sqlalchemy import Connection, func, select

from service.lanes import united
from service.records import Span
from service.store import coverage
from service.store.matching import PLACES, Filters, without
from service.store.portable import seconds
from service.store.rollups import occupied
from service.store.rollups.defects import DEFECTS, LANE_MM, lanes, widened
from service.store.rollups.plan import plan
from service.store.rollups.stretches import MICRO, STRIP, clipped
from service.store.rollups.totals import totals
from service.store.tables import defects, stretches

MM2_PER_M2 = 1e6

Tally = dict[int, float]


def by_class(connection: Connection, filters: Filters) -> list[tuple[str, int]]:
    found = totals(connection, DEFECTS, filters, ["final_class"])
    return [(label, int(count)) for (_, label), (count,) in found.items()]


class Survey:
    """The defects that count, and the area that they were found in."""

    def __init__(self, connection: Connection, filters: Filters) -> None:
        self._connection, self._stretches = connection, clipped(filters)
        self._counted, self._seen = filters.copy(), filters.copy()
        self._across_mm = filters.get("across_from_mm", -math.inf), filters.get("across_to_mm", math.inf)
        if "recipe" in filters:
            # Old stretches name no recipe, so their defects would be counted without their area.
            unnamed = (stretches.c[name].is_(None) for name in ("recipe_version", "calibrated", "reason"))
            old = select(stretches.c.ended).where(coverage.where(without(filters, "recipe"), False, *unnamed))
            if ended := connection.scalar(old.order_by(stretches.c.started.desc()).limit(1)):
                since = ended + timedelta(microseconds=1)
                self._counted["since"] = max(since, filters.get("since", since))
                # Another station may have named its stretches by then.
                self._seen["since"] = max(ended, filters.get("since", ended))

    def period(self) -> tuple[datetime, datetime] | None:
        found = (
            occupied.ends(self._connection, DEFECTS, self._counted, widened(self._counted)),
            occupied.ends(self._connection, self._stretches, self._seen, without(self._seen, *PLACES)),
        )
        times = [time for ends in found for time in ends or ()]
        return (min(times), max(times)) if times else None

    def by_roll(self) -> tuple[Tally, Tally]:
        """Defects, and square metres."""
        return self._tallies(["roll_id"], [])

    def by_time(self, edges: Sequence[datetime]) -> tuple[Tally, Tally]:
        """Likewise, by the number of edges passed."""
        return self._tallies([], [seconds(edge) for edge in edges])

    def by_lanes(self, lane_mm: float) -> tuple[Counter[int], Counter[int]]:
        """How many defects begin in each lane, and how many end in it."""
        found = Counter[int](), Counter[int]()
        edges = list(lanes(lane_mm))
        if lane_mm % LANE_MM == 0 and plan(self._connection, DEFECTS, self._counted, edges[:1]):
            for edge, counts in zip(edges, found, strict=True):
                for (_, lane), (count,) in totals(self._connection, DEFECTS, self._counted, [edge]).items():
                    counts[int(lane * LANE_MM // lane_mm)] += int(count)
            return found
        unsummed = replace(DEFECTS, keys=lanes(lane_mm), rollups=())
        for (_, *touched), (count,) in totals(self._connection, unsummed, self._counted, edges).items():
            for lane, counts in zip(touched, found, strict=True):
                counts[int(lane)] += int(count)
        return found

    def rightmost_mm(self) -> float | None:
        # An expression, or its index would be read through for a period that has no defects.
        query = select(func.max(defects.c.across_to_mm + 0)).where(DEFECTS.where(self._counted, False))
        edge_mm: float | None = self._connection.scalar(query)
        return edge_mm

    def strips(self) -> tuple[float, list[tuple[float, float, float]]]:
        """The length that was seen; and of each strip, its length and its left and right edge.

        Edges in the same millimetre are averaged.
        """
        facts = ("length_um", "left_um2", "right_um2")
        found = totals(self._connection, self._stretches, self._seen, STRIP, facts)
        total_mm, strips = 0.0, list[tuple[float, float, float]]()
        for (_, left_mm, right_mm, seen), (_, length_um, left_um2, right_um2) in found.items():
            if length_um > 0:
                whole = left_mm + left_um2 / length_um / MICRO, right_mm + right_um2 / length_um / MICRO
                if parts := self._parts(seen) if seen else [whole]:
                    total_mm += length_um / MICRO
                    strips += [(length_um / MICRO, left, right) for left, right in parts]
        return total_mm, strips

    def _tallies(self, by: list[str], edges_s: list[int]) -> tuple[Tally, Tally]:
        counted = totals(self._connection, DEFECTS, self._counted, by, (), edges_s)
        # Of a stretch that only some cameras saw, the database cannot tell what lies in a range.
        more = ["strips"] if any(map(math.isfinite, self._across_mm)) else []
        facts, areas_m2 = ("area_mm_um", "length_um"), defaultdict[int, float](float)
        found = totals(self._connection, self._stretches, self._seen, by + more, facts, edges_s)
        for key, (_, area_mm_um, length_um) in found.items():
            if more and key[-1]:
                area_mm_um = length_um * sum(right - left for left, right in self._parts(key[-1]))
            areas_m2[int(key[len(by)])] += area_mm_um / MICRO / MM2_PER_M2
        return {int(key[-1]): count for key, (count,) in counted.items()}, dict(areas_m2)

    def _parts(self, strips: str) -> list[Span]:
        low_mm, high_mm = self._across_mm
        parts = (
            (max(left, low_mm), min(right, high_mm)) for left, right in united(json.loads(f"[{strips}]"))
        )
        return [(left, right) for left, right in parts if left < right]
