"""The stretches' mean pitch and aperture, one product at a time."""

from array import array
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, Row, and_, asc, desc, exists, func, or_, select

from service.plant_time import EARLIEST, LATEST
from service.store import coverage
from service.store.matching import ON_ROLLS, PLACES, Filters, without
from service.store.portable import listed, pinned
from service.store.rollups import occupied
from service.store.rollups.stretches import MEASURED, MEASURES, NANO, PRODUCT, STRETCHES, WHOLE
from service.store.rollups.totals import totals
from service.store.tables import stretches

BATCH = 200

Place = Row[*tuple[Any, ...]]  # id, roll_id, along_from_mm, started, ended

# A roll's last piece has had few frames, so the newest point would often be a false alarm.
_other = stretches.alias()
_FOLLOWED = exists().where(
    _other.c.roll_id == stretches.c.roll_id, _other.c.along_to_mm > stretches.c.along_to_mm
)
_VERSION, _CALIBRATED = stretches.c["recipe_version", "calibrated"]


def products(connection: Connection, filters: Filters, most: int) -> tuple[list[dict[str, Any]], bool]:
    """The latest first. Stretches that were stored with no recipe make one whose `recipe` is None.

    Past `most` stretches only the whole ones count, since sums hold no others. The flag says so.
    """
    found = totals(connection, STRETCHES, filters, PRODUCT, ["measured"])
    if sum(count for _, count in found.values()) <= most:
        few = _few_products(connection, filters, {key[2] for key in found})
        if sum(row["stretches"] for row in few) <= most:
            return few, False
    rows: list[dict[str, Any]] = [
        dict(zip(PRODUCT, key[1:], strict=True)) | {"recipe": key[1] or None, "stretches": int(count)}
        for key, (_, count) in found.items()
        if count
    ]
    named, busy = [row for row in rows if row["recipe"]], [(EARLIEST, LATEST)]
    if filters.keys() & ON_ROLLS:
        busy = occupied.periods(connection, STRETCHES, without(filters, *PLACES), PRODUCT)
    period = busy[0][0], busy[-1][1]
    wanted = [(row["recipe_version"], bool(row["calibrated"]), *period) for row in named]
    for row, (first, last) in zip(named, ends(connection, filters, wanted), strict=True):
        row |= {"since": first.started, "until": max(last.started, last.ended)}
    return sorted(rows, key=lambda row: row.get("until", EARLIEST), reverse=True), True


def latest(
    connection: Connection, filters: Filters, only_whole: bool, limit: int
) -> tuple[list[str], NDArray[np.float64]]:
    """Oldest first: the ids, and a row of roll id and `MEASURES` for each."""
    product, leading = _of_product(connection, filters, filters["recipe_version"], filters["calibrated"])
    query = select(*stretches.c["id", "roll_id", *MEASURES]).where(_measured(filters, only_whole, *product))
    order = (column.desc() for column in (*leading, *stretches.c["started", "roll_id", "along_from_mm"]))
    ids, values = list[str](), array("d")  # kept as rows, they would take several times the memory
    if unsorted := only_whole and bool(leading):
        # PostgreSQL takes a recipe for evenly spread over the years, and so would sort all of its year.
        connection.exec_driver_sql("SET LOCAL enable_sort = off")
    result = connection.execute(query.order_by(*order).limit(limit))
    if unsorted:
        connection.exec_driver_sql("SET LOCAL enable_sort = DEFAULT")
    for rows in result.partitions(BATCH):
        for row in rows:
            ids.append(row[0])
            values.extend(row[1:])
    return ids[::-1], np.array(values).reshape(-1, 1 + len(MEASURES))[::-1]


def sums(connection: Connection, filters: Filters, edges_s: Sequence[int]) -> dict[int, NDArray[np.float64]]:
    """By the number of edges passed: how many whole stretches, and the sum of each of `MEASURES`."""
    facts = ["measured", *(name.replace("_mm", "_nm") for name in MEASURES)]
    found = totals(connection, STRETCHES, filters, (), facts, edges_s)
    units = np.array([1, *[NANO] * len(MEASURES)])
    return {slot: np.array(values[1:]) / units for (slot,), values in found.items() if values[1]}


def ends(
    connection: Connection, filters: Filters, wanted: Sequence[tuple[str, bool, datetime, datetime]]
) -> list[tuple[Place, Place]]:
    """For each version, calibrated or not, and period: the first and the last whole stretch. It has one."""
    since, until = filters.get("since", EARLIEST), filters.get("until", LATEST)
    rows = [
        (number, version, int(calibrated), max(start, since), min(end, until))
        for number, (version, calibrated, start, end) in enumerate(wanted)
    ]
    each = listed(connection, rows, number=int, version=str, calibrated=int, since=datetime, until=datetime)
    product, leading = _of_product(connection, filters, each.c.version, (each.c.calibrated == 1).self_group())
    period = stretches.c.started >= each.c.since, stretches.c.started < each.c.until
    rest = without(filters, "since", "until", "recipe_version", "calibrated")
    query = select(stretches.c.id).where(_measured(rest, True, *product, *period)).limit(1)
    orders = ([way(column) for column in (*leading, stretches.c.started)] for way in (asc, desc))
    both = select(*(query.order_by(*order).correlate(each).scalar_subquery() for order in orders))
    pairs = connection.execute(both.select_from(each).order_by(each.c.number)).all()
    return places(connection, [(first, last) for first, last in pairs])


def places(connection: Connection, pairs: Sequence[tuple[str, str]]) -> list[tuple[Place, Place]]:
    query = select(*stretches.c["id", "roll_id", "along_from_mm", "started", "ended"])
    query = query.where(stretches.c.id.in_({stretch_id for pair in pairs for stretch_id in pair}))
    found = {row.id: row for row in connection.execute(query)}
    return [(found[first], found[last]) for first, last in pairs]


def _of_product(
    connection: Connection, filters: Filters, version: object, calibrated: object
) -> tuple[list[ColumnElement[bool]], tuple[ColumnElement[Any], ...]]:
    """The conditions that its index serves, and what to order by ahead of the time."""
    first, leading = pinned(connection, _VERSION, version)
    if "station_id" in filters:
        first, leading = pinned(connection, stretches.c.station_id, filters["station_id"])
        first &= _VERSION.__eq__(version)
    return [first, _CALIBRATED.__eq__(calibrated)], leading


def _measured(filters: Filters, only_whole: bool, *narrowing: ColumnElement[bool]) -> ColumnElement[bool]:
    among = MEASURED & (WHOLE if only_whole else WHOLE | _FOLLOWED)
    return coverage.where(filters, only_whole, stretches.c.reason.is_(None), *narrowing, among=among)


def _few_products(connection: Connection, filters: Filters, versions: set[str]) -> list[dict[str, Any]]:
    """Naming the `versions` lets their index find a recipe that seldom ran."""
    named = and_(_VERSION.in_(versions - {""}), _CALIBRATED.in_([False, True]))
    among = or_(named, _VERSION.is_(None) & _CALIBRATED.is_(None)) if "" in versions else named
    if "station_id" in filters:
        among &= stretches.c.station_id == filters["station_id"]
    since, until = func.min(stretches.c.started).label("since"), func.max(stretches.c.ended).label("until")
    query = select(*stretches.c[PRODUCT], func.count().label("stretches"), since, until)
    query = query.where(_measured(filters, False, among)).group_by(*stretches.c[PRODUCT])
    return [dict(row) for row in connection.execute(query.order_by(until.desc())).mappings()]
