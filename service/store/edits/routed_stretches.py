"""A stretch that the line sends again replaces its stored self, and every part that was cut from that."""

from collections import defaultdict
from dataclasses import replace
from typing import Any
from uuid import uuid4

from sqlalchemy import Connection, Row, select

from service.lanes import seen_mm
from service.records import Entry
from service.store.edits.moves import Part
from service.store.edits.shares import Shares
from service.store.edits.trail import Way
from service.store.tables import MAX_VALUES, stretches

Family = dict[str, Row[Any]]

_STORED = select(
    *stretches.c["id", "roll_id", "along_from_mm", "along_to_mm", "reason", "seen_mm", "cut_from"]
)


def route_stretches(connection: Connection, way: Way, entry: Entry, shares: Shares) -> None:
    families = _families(connection, [*entry.removed_stretches, *(one.id for one in entry.stretches)])
    for stretch in entry.stretches:
        family, parts = families.get(stretch.id, {}), way.tiles(stretch.along_mm)
        own = family.get(stretch.id)
        for row in list(family.values()):
            stored = Part(row.roll_id, row.along_from_mm, row.along_to_mm)
            same = (row.reason, row.seen_mm) == (stretch.reason, stretch.lanes and seen_mm(stretch.lanes))
            if row.roll_id != shares.head_id and stored in parts and same:
                parts.remove(stored)
                del family[row.id]
        # An id stays on its roll, whose totals must lose the row that it replaces.
        heirs = [part for part in parts if not own or (own.id in family and own.roll_id == part.roll_id)]
        for part in parts:
            part_id = stretch.id if part in heirs[:1] else part_name(stretch.id)
            if part_id != stretch.id:
                shares.links.append((stretches, part_id, stretch.id))
            shares[part.roll_id].stretches.append(replace(stretch, id=part_id, along_mm=part.span))
    for row in (row for family in families.values() for row in family.values()):
        shares[row.roll_id].removed.append(row.id)


def part_name(stretch_id: str) -> str:
    """It begins as the whole's does, by which the store knows the stretches that it made up."""
    return f"{stretch_id.partition('~')[0]}~{uuid4().hex[:12]}"


def _families(connection: Connection, ids: list[str]) -> dict[str, Family]:
    families, owners = defaultdict[str, Family](dict), {id_: id_ for id_ in ids}
    for row in _having(connection, "id", ids):
        families[row.id][row.id] = row
    while ids:
        parts = [row for row in _having(connection, "cut_from", ids) if row.id not in owners]
        for row in parts:
            owners[row.id] = owners[row.cut_from]
            families[owners[row.id]][row.id] = row
        ids = [row.id for row in parts]
    return families


def _having(connection: Connection, column: str, ids: list[str]) -> list[Row[Any]]:
    batches = (ids[start : start + MAX_VALUES] for start in range(0, len(ids), MAX_VALUES))
    return [
        row for batch in batches for row in connection.execute(_STORED.where(stretches.c[column].in_(batch)))
    ]
