"""Finds the next defects in order of time, also where few match.

Neither planner knows that a recipe last ran years ago, or that two common values never meet. So each
filter's index is asked how far its next entries reach, and the one that reaches farthest is read.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, and_, func, select, true, tuple_

from service.store import matching
from service.store.matching import FINAL_LABEL, REVIEWED, STANDS, Filters, any_roll, conditions, without
from service.store.portable import pinned, unindexed
from service.store.rollups import occupied
from service.store.rollups.defects import DEFECTS, widened
from service.store.rollups.occupied import Period
from service.store.tables import defects

Key = tuple[datetime, str]  # first_seen and id, which never change

STRIDE = 8000  # entries of an index
SHORTCUTS_AT = (1, 4, 16, 64)  # strides; the more were in vain, the more rows are worth sorting
TICK = timedelta(microseconds=1)
_KEY = (defects.c.first_seen, defects.c.id)
_STORED = {name: state for state, name in REVIEWED.items()}
_LEADING: dict[str, ColumnElement[Any]] = {
    "label": defects.c.label,
    "final_class": FINAL_LABEL,
    "recipe": defects.c.recipe,
    "station_id": defects.c.station_id,
}


@dataclass(frozen=True, slots=True, eq=False)
class _Index:
    """The entries of one index that a filter allows."""

    allowed: ColumnElement[bool]
    leading: tuple[ColumnElement[Any], ...] = ()


_BY_TIME = _Index(true())


def ids(
    connection: Connection, filters: Filters, after: Key | None, limit: int, backwards: bool
) -> list[str]:
    # Given two bounds on one side, a database may seek to the farther. So the nearer becomes the cursor.
    near, far = (filters.get("until"), "since") if backwards else (filters.get("since"), "until")
    cursor = _later(after, (near, ""), backwards) if near else after
    end, rest = conditions(filters, [far]), without(filters, "since", "until")
    indexes, matches = _indexes(connection, rest), unindexed(*conditions(rest), STANDS)

    def along(index: _Index, column: ColumnElement[Any]) -> Select[Any]:
        query = select(column).where(index.allowed, *end, _past(cursor, backwards))
        return query.order_by(*(key.desc() if backwards else key for key in (*index.leading, *_KEY)))

    if "roll_id" in rest or not rest or (len(rest) == 1 and indexes != [_BY_TIME]):
        return list(connection.scalars(along(indexes[0], defects.c.id).where(matches).limit(limit)))

    found, bounds = (
        list[str](),
        [_of_rolls(connection, rest, name) for name in ("lot", "order") if name in rest],
    )
    asked = False
    for stride in count():
        sparse = stride in SHORTCUTS_AT and len(found) < limit / 4
        if sparse and not asked and (known := widened(without(rest, "lot", "order"))):
            bounds.append(occupied.periods(connection, DEFECTS, known, needing=("review",)))
            asked = True
        for periods in bounds:
            if not (cursor := _within(periods, cursor, backwards)):
                return found
        if sparse and (few := matching.shortcut(connection, filters, stride)) is not None:
            query = select(defects.c.id).where(few, unindexed(_past(cursor, backwards)))
            # Sorted by an expression, or an index of times would be read to save the sort.
            order = (func.coalesce(key, None) for key in _KEY)
            query = query.order_by(*(key.desc() if backwards else key for key in order))
            return [*found, *connection.scalars(query.limit(limit - len(found)))]
        strides = (along(index, defects.c.first_seen).offset(STRIDE).limit(1) for index in indexes)
        reaches = [connection.scalar(query) for query in strides]
        reach = None if None in reaches else (min if backwards else max)(reaches)
        query = along(indexes[reaches.index(reach)], defects.c.id)
        if reach:
            query = query.where(defects.c.first_seen >= reach if backwards else defects.c.first_seen <= reach)
        found += connection.scalars(query.where(matches).limit(limit - len(found)))
        if not reach or len(found) == limit:
            break
        cursor = (reach if backwards else reach + TICK), ""
    return found


def _indexes(connection: Connection, filters: Filters) -> list[_Index]:
    def of(column: ColumnElement[Any], value: object, *more: ColumnElement[bool]) -> _Index:
        allowed, leading = pinned(connection, column, value)
        return _Index(and_(allowed, *more), leading)

    if "roll_id" in filters:
        return [of(defects.c.roll_id, filters["roll_id"], *conditions(filters, ["label"]))]
    found = [of(_LEADING[name], value) for name, value in filters.items() if name in _LEADING]
    if (review := filters.get("review")) in _STORED:
        found.append(of(defects.c.review_state, _STORED[review]))
    elif review == "disputed":
        found.append(_Index(and_(*conditions(filters, ["review"]))))
    return found or [_BY_TIME]


def _past(cursor: Key | None, backwards: bool) -> ColumnElement[bool]:
    if cursor is None:
        return true()
    return tuple_(*_KEY) < cursor if backwards else tuple_(*_KEY) > cursor


def _later(cursor: Key | None, other: Key, backwards: bool) -> Key:
    return (min if backwards else max)(cursor or other, other)


def _within(periods: list[Period], cursor: Key | None, backwards: bool) -> Key | None:
    """The cursor, moved on to the next of the periods unless it is in one. None if it is past them all."""
    if backwards:
        near = max((until for since, until in periods if not cursor or (since, "") < cursor), default=None)
    else:
        near = min((since for since, until in periods if not cursor or (until, "") > cursor), default=None)
    return _later(cursor, (near, ""), backwards) if near else None


def _of_rolls(connection: Connection, filters: Filters, name: str) -> list[Period]:
    on_roll = defects.c.roll_id == any_roll.c.id
    ends = (
        select(end(defects.c.first_seen)).where(on_roll).scalar_subquery() for end in (func.min, func.max)
    )
    query = select(*ends).where(any_roll.c[name] == filters.get(name))
    return [(first, last + TICK) for first, last in connection.execute(query) if first]
