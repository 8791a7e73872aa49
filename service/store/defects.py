"""Reading defects."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from functools import partial
from typing import Any, Literal, TypedDict

from sqlalchemy import ColumnElement, Connection, RowMapping, and_, func, or_, select, tuple_

from service.plant_time import ShiftHours
from service.store.shifts import in_shift
from service.store.tables import defects, reviews, rolls, stations

Key = tuple[datetime, str]  # first_seen and id, which never change
ReviewState = Literal["unreviewed", "disputed", "confirmed", "rejected", "relabelled"]

FINAL_LABEL = func.coalesce(defects.c.review_label, defects.c.label)  # the class after review
COUNTS = defects.c.merged_into.is_(None) & defects.c.review_state.is_distinct_from("reject")
LENGTH_MM = defects.c.along_to_mm - defects.c.along_from_mm
WIDTH_MM = defects.c.across_to_mm - defects.c.across_from_mm
REVIEWED: dict[str, ReviewState] = {"confirm": "confirmed", "reject": "rejected", "relabel": "relabelled"}
SLACK_MM = 0.00005  # sizes are shown to four decimals, and a defect matches the size that it shows


class Filters(TypedDict, total=False):
    station_id: str
    roll_id: int
    label: str
    final_class: str
    since: datetime
    until: datetime
    shift: ShiftHours
    recipe: str
    lot: str
    order: str
    min_size_mm: float
    max_size_mm: float
    review: ReviewState
    along_from_mm: float
    along_to_mm: float
    across_from_mm: float
    across_to_mm: float


_STATES = {
    "unreviewed": defects.c.review_state.is_(None),
    "disputed": defects.c.needs_review & defects.c.review_state.is_(None),
} | {name: defects.c.review_state == state for state, name in REVIEWED.items()}
_any_roll = rolls.alias()  # so that a query may join the rolls too


def _on_rolls(column: str, value: str) -> ColumnElement[bool]:
    return defects.c.roll_id.in_(select(_any_roll.c.id).where(_any_roll.c[column] == value))


# A defect matches a range of places if any part of it lies in the range.
_CONDITIONS: dict[str, Callable[[Any], ColumnElement[bool]]] = {
    "station_id": defects.c.station_id.__eq__,
    "roll_id": defects.c.roll_id.__eq__,
    "label": defects.c.label.__eq__,
    "final_class": FINAL_LABEL.__eq__,
    "since": defects.c.first_seen.__ge__,
    "until": defects.c.first_seen.__lt__,
    "shift": partial(in_shift, defects.c.first_seen),
    "recipe": defects.c.recipe.__eq__,
    "lot": partial(_on_rolls, "lot"),
    "order": partial(_on_rolls, "order"),
    "min_size_mm": lambda size_mm: or_(*(side >= size_mm - SLACK_MM for side in (LENGTH_MM, WIDTH_MM))),
    "max_size_mm": lambda size_mm: and_(*(side <= size_mm + SLACK_MM for side in (LENGTH_MM, WIDTH_MM))),
    "review": _STATES.__getitem__,
    "along_from_mm": (defects.c.along_to_mm + 0).__ge__,  # the sum keeps SQLite from sorting the whole roll
    "along_to_mm": defects.c.along_from_mm.__le__,
    "across_from_mm": defects.c.across_to_mm.__ge__,
    "across_to_mm": defects.c.across_from_mm.__le__,
}

_any_review = reviews.alias()
_latest = select(func.max(_any_review.c.id)).where(_any_review.c.defect_id == defects.c.id)
LATEST_REVIEW = reviews.c.id == _latest.correlate(defects).scalar_subquery()
_DEFECTS = select(
    defects,
    FINAL_LABEL.label("final_class"),
    select(stations.c.name).where(stations.c.id == defects.c.station_id).label("station"),
    rolls.c.name.label("roll_name"),
    *rolls.c["lot", "order"],
    *reviews.c["decision", "note", "reviewer", "created"],
    reviews.c.label.label("named_label"),
).select_from(defects.outerjoin(rolls, rolls.c.id == defects.c.roll_id).outerjoin(reviews, LATEST_REVIEW))


def where(filters: Filters) -> ColumnElement[bool]:
    """Matching and not merged. Rejected defects match too: add `COUNTS` to leave them out."""
    given = {name: _CONDITIONS[name](value) for name, value in filters.items()}
    # SQLite takes all indexes for equally narrow. A joined text keeps it off those that are known to be wide.
    on_rolls = given.keys() & {"roll_id", "lot", "order"}
    if "final_class" in filters and on_rolls:
        given["final_class"] = FINAL_LABEL.concat("") == filters["final_class"]
    if "recipe" in filters and (on_rolls or given.keys() & {"label", "final_class"}):
        given["recipe"] = defects.c.recipe.concat("") == filters["recipe"]
    dearest_last = sorted(given, key="shift".__eq__)
    return and_(defects.c.merged_into.is_(None), *(given[name] for name in dearest_last))


def find(connection: Connection, defect_id: str) -> RowMapping | None:
    """A defect with its latest review, merged or not."""
    return connection.execute(_DEFECTS.where(defects.c.id == defect_id)).mappings().one_or_none()


def merges(connection: Connection, defect_ids: Collection[str]) -> dict[str, str | None]:
    """For each that exists, the defect that it went into."""
    query = select(defects.c.id, defects.c.merged_into).where(defects.c.id.in_(defect_ids))
    return {row.id: row.merged_into for row in connection.execute(query)}


def page(
    connection: Connection, filters: Filters, after: Key | None, limit: int, *, newest_first: bool
) -> Sequence[RowMapping]:
    key = (defects.c.first_seen, defects.c.id)
    query = _DEFECTS.order_by(*(column.desc() if newest_first else column for column in key)).limit(limit)
    if after is not None:
        query = query.where(tuple_(*key) < after if newest_first else tuple_(*key) > after)
        # The cursor lies inside the time range. Given both bounds, SQLite may seek to the farther one.
        filters = filters.copy()
        if newest_first and "until" in filters and after[0] < filters["until"]:
            del filters["until"]
        if not newest_first and "since" in filters and after[0] >= filters["since"]:
            del filters["since"]
    return connection.execute(query.where(where(filters))).mappings().all()


def classes(connection: Connection) -> list[str]:
    """The machine's, and those given in review."""
    return sorted({*distinct(connection, defects.c.label), *distinct(connection, FINAL_LABEL)})


def distinct(connection: Connection, column: ColumnElement[str]) -> list[str]:
    """One seek in the index for each, where DISTINCT would read all of it."""
    found, first = list[str](), select(func.min(column))
    while text := connection.scalar(first.where(column > (found[-1] if found else ""))):
        found.append(text)
    return found
