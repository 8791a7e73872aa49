"""Defects and inspected area, summed by the database under the same filters."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from typing import Any, Literal

from sqlalchemy import BigInteger, ColumnElement, Connection, Row, and_, case, cast, extract, func, select

from service.store.defects import COUNTS, FINAL_LABEL, Filters, where
from service.store.shifts import in_shift
from service.store.tables import defects, rolls, stretches

MM2_PER_M2 = 1e6
TIE = 1e-9  # of a lane; databases differ in how they round a half

Tally = dict[int, float]


def _on_rolls(column: str, value: str) -> ColumnElement[bool]:
    return stretches.c.roll_id.in_(select(rolls.c.id).where(rolls.c[column] == value))


# The other filters choose among the defects, and leave the area as it is.
_CONDITIONS: dict[str, Callable[[Any], ColumnElement[bool]]] = {
    "station_id": stretches.c.station_id.__eq__,
    "roll_id": stretches.c.roll_id.__eq__,
    "since": stretches.c.started.__ge__,
    "until": stretches.c.started.__lt__,
    "shift": partial(in_shift, stretches.c.started),
    "recipe": stretches.c.recipe.__eq__,
    "lot": partial(_on_rolls, "lot"),
    "order": partial(_on_rolls, "order"),
    "along_from_mm": stretches.c.along_to_mm.__gt__,
    "along_to_mm": stretches.c.along_from_mm.__lt__,
    "across_from_mm": stretches.c.across_to_mm.__gt__,
    "across_to_mm": stretches.c.across_from_mm.__lt__,
}


def inspected(filters: Filters) -> ColumnElement[bool]:
    given = (_CONDITIONS[name](value) for name, value in filters.items() if name in _CONDITIONS)
    return and_(stretches.c.reason.is_(None), stretches.c.across_from_mm.is_not(None), *given)


def counted(filters: Filters) -> ColumnElement[bool]:
    return where(filters) if "review" in filters else where(filters) & COUNTS


def by_class(connection: Connection, filters: Filters) -> Sequence[Row[str, int]]:
    # Grouped by the index of final classes, SQLite would visit every row, whatever the filters.
    label = (FINAL_LABEL + "").label("final_class")
    query = select(label, func.count()).where(counted(filters)).group_by("final_class")
    return connection.execute(query).all()


class Survey:
    """The defects that count, and the area that they were found in."""

    def __init__(self, connection: Connection, filters: Filters) -> None:
        self._connection = connection
        self._counted, self._inspected = counted(filters), inspected(filters)
        if "recipe" in filters:
            # Old stretches name no recipe, so their defects would be counted without their area.
            others = filters.copy()
            del others["recipe"]
            old = select(func.max(stretches.c.ended)).where(inspected(others), stretches.c.recipe.is_(None))
            if until := connection.scalar(old):
                self._counted &= defects.c.first_seen > until
        start_mm, end_mm = _clipped("along", filters)
        self._length_mm = end_mm - start_mm
        self._left_mm, self._right_mm = _clipped("across", filters)

    def period(self) -> tuple[datetime, datetime] | None:
        timed = (defects.c.first_seen, self._counted), (stretches.c.started, self._inspected)
        queries = (select(end(time)).where(kept) for time, kept in timed for end in (func.min, func.max))
        times = [time for query in queries if (time := self._connection.scalar(query))]
        return (min(times), max(times)) if times else None

    def by_roll(self) -> tuple[Tally, Tally]:
        """Defects, and square metres."""
        # The sum keeps SQLite from reading every roll in order, whatever the filters.
        return self._tallies(defects.c.roll_id + 0, stretches.c.roll_id + 0)

    def by_time(self, step_s: int) -> tuple[Tally, Tally]:
        """Likewise, by the number of whole steps since 1970."""
        seen, started = (_epoch_s(time) // step_s for time in (defects.c.first_seen, stretches.c.started))
        return self._tallies(seen, started)

    def by_lanes(self, lane_mm: float) -> Sequence[Row[float, float, int]]:
        """The first and the last lane that defects touch, and how many do. A far edge is exclusive."""
        # SQLAlchemy's floor for SQLite is a call into Python for each row.
        first = func.round(defects.c.across_from_mm / lane_mm - (0.5 - TIE)).label("first_lane")
        last = func.round(defects.c.across_to_mm / lane_mm - (0.5 + TIE)).label("last_lane")
        query = select(first, last, func.count()).where(self._counted).group_by("first_lane", "last_lane")
        return self._connection.execute(query).all()

    def rightmost_mm(self) -> float | None:
        query = select(func.max(defects.c.across_to_mm)).where(self._counted)
        edge_mm: float | None = self._connection.scalar(query)
        return edge_mm

    def strips(self) -> Sequence[Sequence[float]]:
        """Length, left and right edge of what was seen. Edges in the same millimetre are averaged."""
        length_mm = func.sum(self._length_mm)
        edges = (func.sum(self._length_mm * edge) / length_mm for edge in (self._left_mm, self._right_mm))
        query = select(length_mm, *edges).where(self._inspected, self._length_mm > 0)
        alike = map(func.round, stretches.c["across_from_mm", "across_to_mm"])
        return self._connection.execute(query.group_by(*alike)).all()

    def _tallies(self, of_defect: ColumnElement[int], of_stretch: ColumnElement[int]) -> tuple[Tally, Tally]:
        area_m2 = func.sum(self._length_mm * (self._right_mm - self._left_mm)) / MM2_PER_M2
        counts = select(of_defect.label("bucket"), func.count()).where(self._counted).group_by("bucket")
        areas = select(of_stretch.label("bucket"), area_m2).where(self._inspected).group_by("bucket")
        return self._tally(counts), self._tally(areas)

    def _tally(self, query: Any) -> Tally:
        return {row[0]: row[1] for row in self._connection.execute(query)}


def _epoch_s(time: ColumnElement[datetime]) -> ColumnElement[int]:
    return cast(extract("epoch", time), BigInteger)


def _clipped(
    axis: Literal["along", "across"], filters: Filters
) -> tuple[ColumnElement[float], ColumnElement[float]]:
    start: ColumnElement[float] = stretches.c[f"{axis}_from_mm"]
    end: ColumnElement[float] = stretches.c[f"{axis}_to_mm"]
    if (low := filters.get(f"{axis}_from_mm")) is not None:
        start = case((start < low, low), else_=start)
    if (high := filters.get(f"{axis}_to_mm")) is not None:
        end = case((end > high, high), else_=end)
    return start, end
