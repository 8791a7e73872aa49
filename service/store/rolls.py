"""Opening rolls, and reading them and their stretches."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime

from sqlalchemy import (
    ColumnElement,
    Connection,
    RowMapping,
    bindparam,
    func,
    insert,
    literal,
    select,
    true,
    tuple_,
    update,
)

from service.records import RollDetails, Span
from service.store import reports, stations
from service.store.tables import Serial, rolls, stretches

HOLD = ("held", "held_by", "hold_reason")
_TURN = (rolls.c.turn, rolls.c.id)  # of one station
_TIME = (rolls.c.opened, rolls.c.id)
_ROLLS = select(rolls, stations.name_of(rolls.c.station_id), *reports.LATEST)
_STANDING = _ROLLS.where(rolls.c.joined_into.is_(None))


def open_next(connection: Connection, details: RollDetails) -> int:
    now = datetime.now(UTC)
    connection.execute(update(rolls).where(rolls.c.closed.is_(None)).values(closed=now))
    turn = (connection.scalar(select(func.max(rolls.c.turn))) or 0) + 1
    return add(connection, opened=now, updated=now, turn=turn, **asdict(details))


def add(connection: Connection, **values: object) -> int:
    return int(connection.execute(insert(rolls).values(values).returning(rolls.c.id)).scalar_one())


def find(connection: Connection, roll_id: int) -> RowMapping | None:
    return connection.execute(_ROLLS.where(rolls.c.id == roll_id)).mappings().one_or_none()


def change(connection: Connection, roll_id: int, **values: object) -> None:
    connection.execute(update(rolls).where(rolls.c.id == roll_id).values(values))


def page(
    connection: Connection, after: int | None, limit: int, station_id: str | None = None
) -> Sequence[RowMapping]:
    """Newest first. Rolls that were joined into another are left out."""
    query = _STANDING.order_by(*(column.desc() for column in _TURN)).limit(limit)
    if station_id is not None:
        query = query.where(rolls.c.station_id == station_id)
    if after is not None:
        turn = connection.scalar(select(rolls.c.turn).where(rolls.c.id == after))
        query = query.where(tuple_(*_TURN) < (after if turn is None else turn, after))
    return connection.execute(query).mappings().all()


def plant_page(connection: Connection, after: int | None, limit: int) -> Sequence[RowMapping]:
    """Of all stations, the last to be opened first."""
    query = _STANDING.where(rolls.c.station_id.is_not(None))
    if after is not None:
        opened = select(rolls.c.opened).where(rolls.c.id == after).correlate(None).scalar_subquery()
        query = query.where(tuple_(*_TIME) < tuple_(opened, literal(after, Serial)))
    query = query.order_by(*(column.desc() for column in _TIME)).limit(limit)
    return connection.execute(query).mappings().all()


def open_ones(connection: Connection) -> Sequence[RowMapping]:
    return connection.execute(_STANDING.where(rolls.c.closed.is_(None))).mappings().all()


def under_way(connection: Connection, station_id: str) -> set[int]:
    """The station's rolls of which not all has arrived."""
    return set(
        connection.scalars(select(rolls.c.id).where(rolls.c.station_id == station_id, ~rolls.c.arrived))
    )


def beside(roll: RowMapping) -> ColumnElement[bool]:
    """The rolls of its line."""
    if roll["station_id"] is None:
        return true()
    same: ColumnElement[bool] = rolls.c.station_id == roll["station_id"]
    # A station grades without the rolls that it has lost, and the plant must give the same grade.
    return same if roll["detached"] else same & ~rolls.c.detached


def following(connection: Connection, roll: RowMapping) -> RowMapping | None:
    query = _STANDING.where(beside(roll), tuple_(*_TURN) > (roll["turn"], roll["id"])).order_by(*_TURN)
    return connection.execute(query.limit(1)).mappings().one_or_none()


_ON_ROLL = stretches.c.roll_id == bindparam("roll_id")
_EXTENT = select(  # apart, so that each is one seek in its index
    select(func.min(stretches.c.along_from_mm)).where(_ON_ROLL).scalar_subquery(),
    select(func.max(stretches.c.along_to_mm)).where(_ON_ROLL).scalar_subquery(),
)


def extent(connection: Connection, roll_id: int) -> Span:
    """From the start of its first stretch to the end of its last."""
    start_mm, end_mm = connection.execute(_EXTENT, {"roll_id": roll_id}).one()
    return start_mm or 0.0, end_mm or 0.0


def travel(connection: Connection, roll: RowMapping) -> Span:
    """The counter's readings when the roll began, and at its change or now.

    The books run on from there to the far side of the view. Below 0 they hold either mesh that was missed
    after the change, and so moves its reading down, or mesh that the line backed over, which does not.
    """
    start_mm, end_mm = extent(connection, roll["id"])
    reason = select(stretches.c.reason).where(stretches.c.roll_id == roll["id"])
    backed = start_mm < 0 and connection.scalar(reason.order_by(stretches.c.along_to_mm).limit(1)) is None
    return 0.0 if backed else start_mm, min(roll["position_mm"], end_mm)


def stretch_page(
    connection: Connection, roll_id: int, inspected: bool | None, after: tuple[float, str] | None, limit: int
) -> Sequence[RowMapping]:
    """In order along the roll."""
    key = (stretches.c.along_from_mm, stretches.c.id)
    query = select(stretches).where(stretches.c.roll_id == roll_id).order_by(*key).limit(limit)
    if inspected is not None:
        query = query.where(stretches.c.reason.is_(None) if inspected else stretches.c.reason.is_not(None))
    if after is not None:
        query = query.where(tuple_(*key) > after)
    return connection.execute(query).mappings().all()
