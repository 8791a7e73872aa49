"""Records as one view of a station's database shows them, with all that they refer to."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Column, Connection, Table, select

from service.store.alarms import alarms
from service.store.audit import audit
from service.store.marks import marks
from service.store.outbox.triggers import Copied
from service.store.plant.place import KINDS
from service.store.recipes import choices, recipes
from service.store.references import references
from service.store.reports import reports
from service.store.tables import defects, reviews, rolls, stretches

Row = dict[str, Any]
Keys = Mapping[Copied, Collection[str]]

REPORT_BYTES = 1 << 20  # a guess, since its content and pictures are read only if the plant lacks them
FROM_PLANT = {"via": "plant"}  # in the detail of an audit entry that the plant has already


class Record(NamedTuple):
    """What one entry of the outbox stands for. With no rows, it is gone."""

    kind: Copied
    key: str
    roll_id: int | None
    rows: list[Row]


@dataclass(slots=True)
class Parcel:
    records: list[Record] = field(default_factory=list)  # parents first
    rolls: dict[int, Row] = field(default_factory=dict)  # all that they name
    size_bytes: int = 0  # of the pictures that they show
    # It holds every stretch that started after the one time, and up to the other. Null is no limit.
    all_stretches: tuple[str | None, str | None] | None = None


def gather(connection: Connection, wanted: Keys) -> Parcel:
    keys = defaultdict(list, {kind: list(dict.fromkeys(some)) for kind, some in wanted.items() if some})
    found: dict[Copied, list[Record]] = {}
    found["plant.review"] = list(_reviews(connection, keys["plant.review"]))
    reviewed = [row["defect_id"] for record in found["plant.review"] for row in record.rows]
    keys["plant.defect"] = list(dict.fromkeys([*keys["plant.defect"], *reviewed]))
    found["plant.defect"] = _as_stored(connection, "plant.defect", defects, keys["plant.defect"])
    found["plant.stretch"] = _as_stored(connection, "plant.stretch", stretches, keys["plant.stretch"])
    for kind, (column, parse) in _KEYED.items():
        found[kind] = list(_typed(connection, kind, column, {parse(key): key for key in keys[kind]}))
    found["plant.roll"] = [Record("plant.roll", key, int(key), []) for key in keys["plant.roll"]]
    # Whole, since the order of the choices decides which rules grade a roll.
    found["plant.recipe"] = [_shelf(connection)] if keys["plant.recipe"] or keys["plant.choice"] else []
    parcel = Parcel([record for kind in KINDS for record in found.get(kind, ())])
    named = {record.roll_id for record in parcel.records}
    named |= {row["roll_id"] for record in found["plant.reference"] for row in record.rows}
    while missing := named - parcel.rolls.keys() - {None}:
        rows = connection.execute(select(rolls).where(rolls.c.id.in_(missing))).mappings().all()
        parcel.rolls |= {row["id"]: dict(row) for row in rows}
        named = {row["joined_into"] for row in rows}
    names = [
        row["picture"] for one in (*found["plant.defect"], *found["plant.reference"]) for row in one.rows
    ]
    sizes = f"SELECT coalesce(sum(size_bytes), 0) FROM pictures WHERE name {_AMONG}"
    parcel.size_bytes = connection.exec_driver_sql(sizes, (json.dumps(names),)).scalar_one()
    parcel.size_bytes += REPORT_BYTES * sum(len(record.rows) for record in found["plant.reports"])
    return parcel


def roll_of(act: Mapping[Any, Any]) -> int | None:
    """The roll that an audit entry is about."""
    on_roll = act["action"].startswith("roll.") or act["action"] in ("pictures.remove", "stop.clear")
    return int(act["subject"]) if on_roll and act["subject"].isdecimal() else None


_AMONG = "IN (SELECT value FROM json_each(?))"
_KEYED: dict[Copied, tuple[Column[Any], Callable[[str], object]]] = {
    "plant.marks": (marks.c.roll_id, int),
    "plant.alarm": (alarms.c.id, str),
    "plant.reference": (references.c.taken, lambda key: datetime.fromisoformat(f"{key}Z")),
    "plant.reports": (reports.c.roll_id, int),
    "plant.audit": (audit.c.id, int),
}


def _as_stored(connection: Connection, kind: Copied, table: Table, keys: list[str]) -> list[Record]:
    """The many. SQLite's own forms of times, truth values and JSON are ones that COPY reads."""
    if not keys:
        return []
    names = table.c.keys()
    query = f"SELECT {', '.join(names)} FROM {table.name} WHERE id {_AMONG}"
    rows = (
        dict(zip(names, row, strict=True)) for row in connection.exec_driver_sql(query, (json.dumps(keys),))
    )
    found = {row["id"]: Record(kind, row["id"], row["roll_id"], [row]) for row in rows}
    return [found.get(key) or Record(kind, key, None, []) for key in keys]


def _typed(
    connection: Connection, kind: Copied, column: Column[Any], keys: dict[object, str]
) -> Iterator[Record]:
    table, grouped = column.table, defaultdict(list)
    query = select(*(one for one in table.c if one is not reports.c.content)).where(column.in_(keys))
    for row in connection.execute(query.order_by(*table.primary_key)).mappings() if keys else ():
        if not (table is audit and FROM_PLANT.items() <= row["detail"].items()):
            grouped[row[column.name]].append(dict(row))
    for value, key in keys.items():
        if rows := grouped[value]:
            yield Record(kind, key, roll_of(rows[0]) if table is audit else rows[0]["roll_id"], rows)
        else:
            yield Record(kind, key, int(key) if table is marks else None, [])


def _reviews(connection: Connection, keys: list[str]) -> Iterator[Record]:
    if keys:
        query = select(reviews, defects.c.roll_id).join(defects).where(reviews.c.id.in_(map(int, keys)))
        found = {str(row["id"]): dict(row) for row in connection.execute(query).mappings()}
        for key in keys:
            row = found.get(key)
            yield Record("plant.review", key, row.pop("roll_id") if row else None, [row] if row else [])


def _shelf(connection: Connection) -> Record:
    shelf = {
        table.name: [
            dict(row) for row in connection.execute(select(table).order_by(*table.primary_key)).mappings()
        ]
        for table in (recipes, choices)
    }
    return Record("plant.recipe", "all", None, [shelf])
