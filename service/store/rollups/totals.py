"""Totals of the matching records, from the sums where they can tell."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import CTE, ColumnElement, Connection, Select, func, literal_column, select, true

from service.store.matching import Filters, without
from service.store.portable import Seconds, listed, moment
from service.store.rollups.ledger import Ledger
from service.store.rollups.plan import Plan, extent_s, pieces, plan

Totals = dict[tuple[Any, ...], list[float]]
Columns = Sequence[ColumnElement[Any]]


def totals(
    connection: Connection,
    ledger: Ledger,
    filters: Filters,
    by: Sequence[str],
    facts: Sequence[str] = (),
    edges_s: Sequence[int] = (),
) -> Totals:
    """By the number of edges passed and then the keys `by`: how many records, and then the `facts`."""
    facts, found = ("records", *facts), Totals()
    if chosen := plan(connection, ledger, filters, by):
        rows = _summed(connection, chosen, filters, by, facts, edges_s)
    else:
        rows = _scanned(connection, ledger, filters, by, facts, edges_s)
    for row in rows:
        key, values = tuple(row[: 1 + len(by)]), map(float, row[1 + len(by) :])
        so_far = found.get(key)
        found[key] = [one + other for one, other in zip(so_far, values, strict=True)] if so_far else [*values]
    return {key: values for key, values in found.items() if values[0]}


def _scanned(
    connection: Connection,
    ledger: Ledger,
    filters: Filters,
    by: Sequence[str],
    facts: Sequence[str],
    edges_s: Sequence[int],
) -> Iterator[Sequence[Any]]:
    # The longest step that never straddles an edge.
    step_s, few = math.gcd(*edges_s), ledger.shortcut(connection, filters)
    step = Seconds(ledger.time) // step_s if edges_s else literal_column("0")
    query = _grouped([step, *(ledger.keys[key] for key in by)], [ledger.facts[name] for name in facts])
    query = query.select_from(ledger.records).where(ledger.where(filters, False) if few is None else few)
    for number, *rest in connection.execute(query).all():
        yield bisect_right(edges_s, number * step_s), *rest


def _summed(
    connection: Connection,
    chosen: Plan,
    filters: Filters,
    by: Sequence[str],
    facts: Sequence[str],
    edges_s: Sequence[int],
) -> Iterator[Sequence[Any]]:
    ledger, sums, changes = chosen.ledger, chosen.ledger.sums, chosen.ledger.changes
    grains = {span_s: ledger.grain(chosen.rollup, span_s) for span_s in chosen.rollup.spans_s}
    parts = list(pieces(chosen, filters, extent_s(connection, chosen, filters), edges_s))
    if whole := [(slot, grains[span_s], from_s, to_s) for slot, span_s, from_s, to_s in parts if span_s]:
        each = listed(connection, whole, slot=int, grain=int, from_s=int, to_s=int)
        inside = sums.c.grain == each.c.grain, sums.c.at_s >= each.c.from_s, sums.c.at_s < each.c.to_s
        keys: Columns = [sums.c[key] for key in by]
        values: Columns = [sums.c[name] for name in facts]
        yield from _over(connection, each, bool(edges_s), keys, values, [*inside, *chosen.on(sums)])

        starts_s = [from_s for _, _, from_s, _ in whole]
        query = select(*changes.c["at_s", *by, *facts]).where(*chosen.on(changes))
        for at_s, *rest in connection.execute(query.where(changes.c.at_s >= starts_s[0])).all():
            slot, _, _, to_s = whole[bisect_right(starts_s, at_s) - 1]
            if at_s < to_s:
                yield slot, *rest
    if ragged := [(slot, moment(from_s), moment(to_s)) for slot, span_s, from_s, to_s in parts if not span_s]:
        ragged[0] = ragged[0][0], max(ragged[0][1], filters.get("since", ragged[0][1])), ragged[0][2]
        ragged[-1] = ragged[-1][0], ragged[-1][1], min(ragged[-1][2], filters.get("until", ragged[-1][2]))
        each = listed(connection, ragged, slot=int, since=datetime, until=datetime)
        matching = ledger.where(without(filters, "since", "until", "shift"), True)
        keys, values = [ledger.keys[key] for key in by], [ledger.facts[name] for name in facts]
        among = [ledger.time >= each.c.since, ledger.time < each.c.until, matching]
        yield from _over(connection, each, bool(edges_s), keys, values, among)


def _over(
    connection: Connection, each: CTE, slotted: bool, keys: Columns, values: Columns, among: Columns
) -> Sequence[Sequence[Any]]:
    """Seeks the rows of each piece in an index."""
    slot = each.c.slot if slotted else literal_column("0")
    if connection.dialect.name == "sqlite":
        query = _grouped([slot, *keys], values).where(*among)
    else:  # given a plain join, it might compare every row with every piece
        named = (column.label(f"column_{at}") for at, column in enumerate((*keys, *values)))
        rows = select(*named).where(*among).correlate(each).offset(literal_column("0")).lateral()
        columns = list(rows.c)
        query = _grouped([slot, *columns[: len(keys)]], columns[len(keys) :]).select_from(
            each.join(rows, true())
        )
    return connection.execute(query).all()


def _grouped(keys: Columns, values: Columns) -> Select[*tuple[Any, ...]]:
    # By an expression, since SQLite would read all of an index that gives the order, whatever the filters.
    named = [func.coalesce(key, None).label(f"key_{at}") for at, key in enumerate(keys)]
    query = select(*named, *(func.sum(value) for value in values))
    return query.group_by(*(literal_column(key.name) for key in named))
