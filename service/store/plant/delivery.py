"""Writes a parcel at the plant. A record that PostgreSQL refuses is noted there, and the rest go on."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence

import psycopg
from sqlalchemy import Connection, delete, exc, func, select, tuple_
from sqlalchemy.dialects.postgresql import insert

from service.store.outbox.triggers import Copied
from service.store.plant import PARTIAL, landing, mesh, papers, refused, shown, words
from service.store.plant.landing import Landing, Origin
from service.store.plant.parcel import Keys, Parcel, Record

# In the order of the locks that they take.
_WRITERS: dict[Copied, Callable[[Landing, Sequence[Record]], None]] = {
    "plant.recipe": papers.write_shelf,
    "plant.defect": mesh.write_defects,
    "plant.review": words.write_reviews,
    "plant.marks": papers.write_marks,
    "plant.alarm": papers.write_alarms,
    "plant.reference": shown.write_references,
    "plant.stretch": mesh.write_stretches,
    "plant.reports": papers.write_reports,
    "plant.audit": papers.write_audit,
}
_OF_THE_RECORD = ("22", "23", "54", "P0")  # SQLSTATE classes: bad data, a constraint, a limit, a trigger's no
MAX_ERROR = 300

log = logging.getLogger(__name__)


class Refusal(Exception):
    """Of some record of a parcel that is too large to be searched while the station's lock is held."""


def deliver(connection: Connection, origin: Origin, parcel: Parcel, *, search: bool) -> None:
    if parcel.all_stretches:
        keys = [record.key for record in parcel.records if record.kind == "plant.stretch"]
        mesh.keep_only(connection, origin.id, parcel.all_stretches, keys)
    if not parcel.records:
        return
    mine = refused.c.station_id == origin.id, refused.c.kind != PARTIAL
    if connection.scalar(select(refused.c.key).where(*mine).limit(1)):
        again = tuple_(refused.c.kind, refused.c.key).in_([record[:2] for record in parcel.records])
        connection.execute(delete(refused).where(*mine, again))
    _try(connection, origin, parcel, parcel.records, search=search)


def refusals(connection: Connection, station_id: str) -> tuple[int, str | None]:
    """How many there are, and the words of one."""
    told = func.min(refused.c.kind + " " + refused.c.key + ": " + refused.c.error)
    query = select(func.count(), told).where(refused.c.station_id == station_id, refused.c.kind != PARTIAL)
    count, example = connection.execute(query).one()
    return count, example and example.removeprefix("plant.")


def some_refused(connection: Connection, station_id: str, limit: int) -> Keys:
    """By chance, so that those that never pass keep no other from its turn."""
    query = select(refused).where(refused.c.station_id == station_id, refused.c.kind != PARTIAL)
    keys = defaultdict[Copied, list[str]](list)
    for row in connection.execute(query.order_by(func.random()).limit(limit)):
        keys[row.kind].append(row.key)
    return keys


def _try(
    connection: Connection, origin: Origin, parcel: Parcel, records: Sequence[Record], *, search: bool
) -> None:
    try:
        with connection.begin_nested():
            _write(Landing(connection, origin), parcel, records)
    except (exc.DBAPIError, psycopg.Error) as error:
        cause = getattr(error, "orig", error)
        code = getattr(cause, "sqlstate", None) or ""
        if not (isinstance(cause, psycopg.DataError) or code.startswith(_OF_THE_RECORD)):
            raise
        if not search:
            raise Refusal from error
        if half := len(records) // 2:
            for some in records[:half], records[half:]:
                _try(connection, origin, parcel, some, search=True)
        else:
            _note(connection, origin, records[0], str(cause).partition("\n")[0][:MAX_ERROR])


def _write(site: Landing, parcel: Parcel, records: Sequence[Record]) -> None:
    by_kind = defaultdict[Copied, list[Record]](list)
    for record in records:
        by_kind[record.kind].append(record)
    named = {record.roll_id for record in records}
    named |= {row["roll_id"] for record in by_kind["plant.reference"] for row in record.rows}
    named |= {roll["joined_into"] for roll in parcel.rolls.values() if roll["id"] in named}
    site.land({key: roll for key, roll in parcel.rolls.items() if key in named})
    for kind, write in _WRITERS.items():
        if by_kind[kind]:
            write(site, by_kind[kind])
        if kind == "plant.review" and (by_kind[kind] or by_kind["plant.defect"]):
            reviewed = {row["defect_id"] for record in by_kind[kind] for row in record.rows}
            words.uphold(site, reviewed | {record.key for record in by_kind["plant.defect"]})
    site.finish()


def _note(connection: Connection, origin: Origin, record: Record, error: str) -> None:
    log.error("the plant's database refuses %s %s: %s", record.kind.removeprefix("plant."), record.key, error)
    graded = record.roll_id if record.kind not in ("plant.alarm", "plant.audit") else None
    row = {"station_id": origin.id, "kind": record.kind, "key": record.key, "station_roll_id": graded}
    connection.execute(insert(refused).values(row | {"error": error}))
    landing.expect(
        connection, origin.id, [graded] if graded else None if record.kind == "plant.recipe" else []
    )
