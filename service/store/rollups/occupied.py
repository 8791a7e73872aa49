"""When there are matching records at all."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import Connection, func, select

from service.plant_time import EARLIEST, LATEST
from service.store.matching import ON_ROLLS, Filters
from service.store.portable import moment, seconds
from service.store.rollups.ledger import DAY_S, Ledger
from service.store.rollups.plan import Plan, plan

Period = tuple[datetime, datetime]


def periods(
    connection: Connection, ledger: Ledger, filters: Filters, needing: Collection[str]
) -> list[Period]:
    """In order. No record that matches lies outside them, whether it counts or not."""
    if not (chosen := plan(connection, ledger, filters, needing, counted=False)):
        return [(EARLIEST, LATEST)]
    span_s = chosen.rollup.spans_s[-1]
    starts_s = _starts_s(connection, chosen, span_s, 0, seconds(LATEST))
    return [(moment(start_s), moment(start_s + span_s)) for start_s in starts_s]


def ends(connection: Connection, ledger: Ledger, filters: Filters, known: Filters) -> Period | None:
    """The times of the first and the last that count. `known` are filters that match these and maybe more."""
    since, until = filters.get("since", EARLIEST), filters.get("until", LATEST)
    if chosen := plan(connection, ledger, known, ()):
        from_s, to_s = seconds(since), seconds(until) + 1
        spans_s = [span_s for span_s in chosen.rollup.spans_s if span_s >= DAY_S]
        if not (starts_s := _starts_s(connection, chosen, spans_s[-1], from_s, to_s)):
            return None
        first_s, last_s = max(from_s, starts_s[0]), min(to_s, starts_s[-1] + spans_s[-1])
        early_s = _starts_s(connection, chosen, spans_s[0], first_s, starts_s[0] + spans_s[-1])
        late_s = _starts_s(connection, chosen, spans_s[0], starts_s[-1], last_s)
        since = max(since, moment(early_s[0] if early_s else first_s))
        until = min(until, moment(late_s[-1] + spans_s[0] if late_s else last_s))
    few = ledger.shortcut(connection, filters)
    if few is None and not chosen and filters.keys() & ON_ROLLS:
        few = ledger.where(filters, False)
    if few is not None:
        time = func.coalesce(ledger.time, None)  # an expression, so that the index of times is not read
        first, last = connection.execute(select(func.min(time), func.max(time)).where(few)).one()
        return (first, last) if first else None
    query = select(ledger.time).where(ledger.where(filters | {"since": since, "until": until}, True)).limit(1)
    if not (earliest := connection.scalar(query.order_by(ledger.time))):
        return None
    return earliest, connection.execute(query.order_by(ledger.time.desc())).scalar_one()


def _starts_s(connection: Connection, chosen: Plan, span_s: int, from_s: int, to_s: int) -> list[int]:
    """Of the periods that touch a time, and may hold a record."""
    ledger, found = chosen.ledger, set[int]()
    for table in (ledger.sums, ledger.changes):
        query = select(table.c.at_s).distinct().where(*chosen.on(table), table.c.records > 0)
        if table is ledger.sums:
            query = query.where(table.c.grain == ledger.grain(chosen.rollup, span_s))
        query = query.where(table.c.at_s >= from_s // span_s * span_s, table.c.at_s < to_s)
        found.update(at_s // span_s * span_s for at_s in connection.scalars(query))
    return sorted(found)
