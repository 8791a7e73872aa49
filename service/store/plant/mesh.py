"""Writes defects and stretches at the plant. They are the many, so they go by COPY."""

from collections.abc import Sequence
from datetime import datetime
from operator import itemgetter
from typing import Any

import psycopg
from sqlalchemy import JSON, Connection, Table, delete, select

from service.store.plant.landing import Landing, among
from service.store.plant.parcel import Record, Row
from service.store.plant.shown import Shown
from service.store.tables import defects, rolls, stretches


def write_defects(landing: Landing, records: Sequence[Record]) -> None:
    pairs = _with_old(landing, defects, records, "picture", "picture_removed")
    shown = Shown(landing, [row for row, _ in pairs])
    for row, old in pairs:
        shown.settle(row, old, row["id"], datetime.fromisoformat(f"{row['last_seen']}Z") if old else None)
    _store(landing.connection, defects, pairs)
    shown.write()


def write_stretches(landing: Landing, records: Sequence[Record]) -> None:
    if gone := [record.key for record in records if not record.rows]:
        _remove(landing.connection, landing.origin.id, among(stretches.c.id, gone), touched=landing.touched)
    _store(landing.connection, stretches, _with_old(landing, stretches, records))


def keep_only(
    connection: Connection, station_id: str, span: tuple[str | None, str | None], keys: Sequence[str]
) -> None:
    """A plant that is filled again may hold stretches whose deletion the outbox has long forgotten."""
    after, until = (text and datetime.fromisoformat(f"{text}Z") for text in span)
    within = [
        *([stretches.c.started > after] if after else []),
        *([stretches.c.started <= until] if until else []),
    ]
    own = select(rolls.c.id).where(rolls.c.station_id == station_id, ~rolls.c.detached)  # those may be years
    there = set(connection.scalars(select(stretches.c.id).where(stretches.c.roll_id.in_(own), *within)))
    if gone := there.difference(keys):
        _remove(connection, station_id, among(stretches.c.id, gone), touched=set())


def _remove(connection: Connection, station_id: str, which: Any, *, touched: set[int]) -> None:
    own = stretches.c.station_id == station_id, stretches.c.roll_id == rolls.c.id, ~rolls.c.detached
    touched.update(connection.scalars(delete(stretches).where(which, *own).returning(stretches.c.roll_id)))


def _with_old(landing: Landing, table: Table, records: Sequence[Record], *more: str) -> list[tuple[Row, Any]]:
    """Each row as the plant is to have it, and as it has it now. A detached roll keeps what it has."""
    rows = [landing.placed(row) for record in records for row in record.rows]
    known = select(*table.c["id", "roll_id", "station_id", *more]).where(
        among(table.c.id, [row["id"] for row in rows])
    )
    before = {old.id: old for old in landing.connection.execute(known) if old.station_id == landing.origin.id}
    detached = set(landing.detached)
    if left := {old.roll_id for old in before.values()} - landing.touched - detached:
        detached.update(
            landing.connection.scalars(select(rolls.c.id).where(rolls.c.id.in_(left), rolls.c.detached))
        )
        landing.touched |= left - detached
    pairs = []
    for row in rows:
        if not ((old := before.get(row["id"])) and old.roll_id in detached):
            pairs.append((row, old))
        elif row["roll_id"] not in detached:
            landing.partial.add(row["roll_id"])
    return pairs


def _store(connection: Connection, table: Table, pairs: Sequence[tuple[Row, Any]]) -> None:
    """Only this release's columns are named, so the plant may have more."""
    names = table.c.keys()
    if new := [row for row, old in pairs if not old]:
        _copy(connection, table.name, names, new)
    if not (changed := [row for row, old in pairs if old]):
        return
    listed, incoming = ", ".join(names), f"incoming_{table.name}"
    connection.exec_driver_sql(
        f"CREATE TEMPORARY TABLE IF NOT EXISTS {incoming} ON COMMIT DELETE ROWS"
        f" AS SELECT {listed} FROM {table.name} WITH NO DATA"
    )
    _copy(connection, incoming, names, changed)
    old, fresh = (
        ", ".join(f"{side}.{one.name}{'::text' * isinstance(one.type, JSON)}" for one in table.c)
        for side in (table.name, "excluded")
    )
    # Not UPDATE ... FROM, whose plan would rest on guesses about a table with no statistics.
    connection.exec_driver_sql(
        f"WITH taken AS (DELETE FROM {incoming} RETURNING *) INSERT INTO {table.name} ({listed})"
        f" SELECT * FROM taken ON CONFLICT (id) DO UPDATE"
        f" SET {', '.join(f'{name} = excluded.{name}' for name in names if name != 'id')}"
        f" WHERE ({old}) IS DISTINCT FROM ({fresh})"
    )


def _copy(connection: Connection, table_name: str, names: Sequence[str], rows: Sequence[Row]) -> None:
    driver = connection.connection.driver_connection
    assert isinstance(driver, psycopg.Connection)
    with driver.cursor() as cursor, cursor.copy(f"COPY {table_name} ({', '.join(names)}) FROM STDIN") as copy:
        for values in map(itemgetter(*names), rows):
            copy.write_row(values)
