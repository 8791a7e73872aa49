"""Which roll-up can answer, and which of its periods fill a time."""

import math
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from sqlalchemy import ColumnElement, Connection, Table, func, select

from service.store import shifts
from service.store.matching import ON_ROLLS, Filters, without
from service.store.portable import seconds
from service.store.rollups.ledger import PLANT, Keyed, Ledger, Rollup
from service.store.rollups.stretches import WHOLE_MM
from service.store.tables import rolls

FEW_RECORDS = 20_000  # on the rolls that are asked for; the index of rolls finds those sooner


@dataclass(frozen=True, slots=True)
class Plan:
    ledger: Ledger
    rollup: Rollup
    scope: str
    keyed: list[Keyed]

    def on(self, table: Table) -> list[ColumnElement[bool]]:
        """The conditions on the sums or on the changes, but for the time."""
        scoped = [table.c.scope == self.scope] if table is self.ledger.sums or self.scope != PLANT else []
        return [*scoped, *(condition(table.c[key]) for key, condition in self.keyed)]


def plan(
    connection: Connection, ledger: Ledger, filters: Filters, by: Collection[str], *, counted: bool = True
) -> Plan | None:
    """None if the records themselves must be read. `counted` leaves out what no filter asks for by name."""
    keyed = ledger.keyed(without(filters, "since", "until", "shift", "station_id"))
    if keyed is None or not (rollup := ledger.rollup_by([*by, *(key for key, _ in keyed)])):
        return None
    if named := [
        rolls.c[name.removeprefix("roll_")] == filters.get(name) for name in ON_ROLLS if name in filters
    ]:
        records = func.sum(rolls.c.defect_count + rolls.c.length_mm / WHOLE_MM)
        if (connection.scalar(select(records).where(*named)) or 0) < FEW_RECORDS:
            return None
    if counted:
        keyed += [_other_than(key, value) for key, value in ledger.only_by.items() if key not in filters]
    return Plan(ledger, rollup, filters.get("station_id", PLANT), keyed)


def extent_s(connection: Connection, plan: Plan, filters: Filters) -> tuple[float, float]:
    """The filters' period. Past the records, it ends with one of the longest spans."""
    earliest, latest = (select(end(plan.ledger.time)).scalar_subquery() for end in (func.min, func.max))
    first, last = connection.execute(select(earliest, latest)).one()
    if first is None:
        return 0, 0
    span_s, since, until = plan.rollup.spans_s[-1], filters.get("since", first), filters.get("until")
    return (
        _about_s(since, 0.25) if since > first else seconds(first) // span_s * span_s,
        _about_s(until, 0.75) if until and until <= last else (seconds(last) // span_s + 1) * span_s,
    )


def pieces(
    plan: Plan, filters: Filters, extent: tuple[float, float], edges_s: Sequence[int]
) -> Iterator[tuple[int, int | None, int, int]]:
    """In order: the number of edges before each, its span or None for records, and its start and end."""
    spans_s = plan.rollup.spans_s
    for from_s, to_s in shifts.periods(filters["shift"], *extent) if "shift" in filters else [extent]:
        while from_s < to_s:
            slot = bisect_right(edges_s, from_s)
            end_s = min(to_s, edges_s[slot]) if slot < len(edges_s) else to_s
            # Counted from a whole span, the same part of every day is worked out once.
            fitting = spans_s[: max(1, bisect_right(spans_s, end_s - from_s))]
            base_s = int(from_s) // fitting[-1] * fitting[-1]
            for span_s, low_s, high_s in _filled(from_s - base_s, end_s - base_s, fitting):
                yield slot, span_s, base_s + low_s, base_s + high_s
            from_s = end_s


def _other_than(key: str, value: object) -> Keyed:
    return key, lambda column: column != value


@lru_cache(maxsize=1024)
def _filled(from_s: float, to_s: float, spans_s: tuple[int, ...]) -> tuple[tuple[int | None, int, int], ...]:
    if from_s >= to_s:
        return ()
    if not spans_s:
        return ((None, math.floor(from_s), math.ceil(to_s)),)
    shorter_s, span_s = spans_s[:-1], spans_s[-1]
    low_s, high_s = int(-(-from_s // span_s)) * span_s, int(to_s // span_s) * span_s
    if low_s >= high_s:
        return _filled(from_s, to_s, shorter_s)
    return *_filled(from_s, low_s, shorter_s), (span_s, low_s, high_s), *_filled(high_s, to_s, shorter_s)


def _about_s(time: datetime, fraction: float) -> float:
    """Any fraction leaves its second to the records, which are held to the filter itself."""
    return seconds(time) + (fraction if time.microsecond else 0)
