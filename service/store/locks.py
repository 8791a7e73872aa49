"""Taking turns on PostgreSQL, whose writers run side by side. SQLite's take turns anyway.

A lock lasts until its transaction ends. Take it before reading what the change depends on, and in this
order: stations (all in one call), then rows, then named locks in the order of `Name`.
Every transaction has a share of `SCHEMA` from its start, and a migration has all of it.
"""

import zlib
from collections.abc import Collection, Iterable
from typing import Literal, get_args

from sqlalchemy import Connection, Integer, func, literal, select

from service.store.tables import defects, rolls

Name = Literal["reports", "tokens"]

SCHEMA, _STATION, _NAMED, _RETENTION = range(0x57530001, 0x57530005)  # ours, among other programs' locks


def stations(connection: Connection, station_ids: Iterable[str | None]) -> None:
    """Makes this the only writer of their rolls, defects, stretches, reviews and pictures."""
    if _side_by_side(connection):
        for key in sorted({zlib.crc32((id_ or "").encode()) >> 1 for id_ in station_ids}):
            _take(connection, _STATION, key)


def of_rolls(connection: Connection, roll_ids: Collection[int]) -> None:
    """Their stations."""
    if _side_by_side(connection):
        stations(connection, connection.scalars(select(rolls.c.station_id).where(rolls.c.id.in_(roll_ids))))


def of_defects(connection: Connection, defect_ids: Collection[str]) -> None:
    """Their stations."""
    if _side_by_side(connection):
        owners = select(defects.c.station_id).where(defects.c.id.in_(defect_ids)).distinct()
        stations(connection, connection.scalars(owners))


def named(connection: Connection, name: Name) -> None:
    if _side_by_side(connection):
        _take(connection, _NAMED, get_args(Name).index(name))


def for_retention(connection: Connection) -> bool:
    """False if another has it. Nobody waits for this one, so it may come before all others."""
    key = literal(_RETENTION, Integer), literal(0, Integer)
    return bool(connection.scalar(select(func.pg_try_advisory_xact_lock(*key))))


def _side_by_side(connection: Connection) -> bool:
    return connection.dialect.name == "postgresql"


def _take(connection: Connection, kind: int, key: int) -> None:
    connection.execute(select(func.pg_advisory_xact_lock(literal(kind, Integer), literal(key, Integer))))
