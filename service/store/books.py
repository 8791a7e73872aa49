"""Writes an entry into a roll's books, and reads them back after a restart."""

import math
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, RowMapping, bindparam, delete, insert, select, update

from models.findings import MeshMeasurement
from service.lanes import lanes_from, lanes_json, seen_mm
from service.records import REWIND_MM, DefectRecord, Entry, OpenRoll, Replayed, Setup, Span, Stretch
from service.store import reviews
from service.store.rolls import extent
from service.store.tables import MAX_VALUES, MESH_COLUMNS, defects, rolls, stretches

NOT_STORED = "not_stored"
STAND_IN = "lost-"  # begins the id of a stretch that the store made up

# The fields that are columns of the same name.
DEFECT_FIELDS = [field.name for field in fields(DefectRecord) if field.name in defects.c]
STRETCH_FIELDS = [field.name for field in fields(Stretch) if field.name in stretches.c]
STRETCH_FIELDS.remove("lanes")
SETUP_COLUMNS = [field.name for field in fields(Setup)]

_LENGTH_MM = stretches.c.along_to_mm - stretches.c.along_from_mm
_INSPECTED = stretches.c.reason.is_(None)
_SHARE = (_LENGTH_MM.label("length_mm"), stretches.c.reason, stretches.c.length_known)


def write_entry(
    connection: Connection, entry: Entry, pictures: Mapping[str, str], lost_mm: Sequence[Span]
) -> dict[str, str | None]:
    """Returns the defects that got a new picture, each with the one that it had before.

    Totals move by the difference that the entry makes, so a commit costs the same on a roll of any length.
    """
    this_roll = rolls.c.id == entry.roll_id
    roll = connection.execute(select(rolls).where(this_roll).with_for_update()).one()
    more_defects, pictured = _write_defects(connection, entry, pictures)
    more_inspected_mm, more_gaps = _write_stretches(connection, entry)
    more_inspected_mm -= sum(_uninspect(connection, entry.roll_id, span) for span in lost_mm)

    views = [stretch.across_mm for stretch in entry.stretches if stretch.across_mm and not stretch.reason]
    if roll.seen_from_mm is not None:
        views.append((roll.seen_from_mm, roll.seen_to_mm))
    start_mm, end_mm = extent(connection, entry.roll_id)
    totals = {
        "updated": datetime.now(UTC),
        "position_mm": entry.position_mm,
        "approximate": entry.approximate,
        "mm_per_s": entry.mm_per_s,
        "length_mm": end_mm - start_mm,
        "inspected_mm": roll.inspected_mm + more_inspected_mm,
        "unknown_gaps": roll.unknown_gaps + more_gaps,
        "defect_count": roll.defect_count + more_defects,
        "seen_from_mm": max((view[0] for view in views), default=None),
        "seen_to_mm": min((view[1] for view in views), default=None),
        "replay_key": entry.replayed and entry.replayed.key,
        "replay_frames": entry.replayed and entry.replayed.frames,
    }
    connection.execute(update(rolls).where(this_roll), totals)
    return pictured


def read_open_roll(connection: Connection) -> OpenRoll | None:
    roll = connection.execute(select(rolls).where(rolls.c.closed.is_(None))).one_or_none()
    if roll is None:
        return None
    found = select(defects).where(defects.c.roll_id == roll.id, defects.c.merged_into.is_(None))
    found = found.where(defects.c.along_to_mm >= roll.position_mm - REWIND_MM).order_by(defects.c.along_to_mm)
    tiled = select(stretches).where(stretches.c.roll_id == roll.id).order_by(stretches.c.along_to_mm)
    tiled = tiled.where(stretches.c.along_to_mm >= roll.position_mm - REWIND_MM)
    return OpenRoll(
        roll.id,
        roll.position_mm,
        roll.approximate,
        roll.mm_per_s,
        roll.updated,
        tuple(map(_defect_from, connection.execute(found).mappings())),
        tuple(map(_stretch_from, connection.execute(tiled).mappings())),
        Replayed(roll.replay_key, roll.replay_frames) if roll.replay_key else None,
    )


def mesh_from(row: RowMapping) -> MeshMeasurement | None:
    return MeshMeasurement(**{name: row[name] for name in MESH_COLUMNS}) if row["light"] else None


def _write_defects(
    connection: Connection, entry: Entry, pictures: Mapping[str, str]
) -> tuple[int, dict[str, str | None]]:
    if not entry.defects:
        return 0, {}
    known = select(
        *defects.c["id", "first_seen", "picture", "picture_removed", "merged_into", "review_state"]
    )
    known = known.where(defects.c.id.in_([defect.id for defect in entry.defects]))
    before = {row.id: row for row in connection.execute(known)}
    new, changed, pictured = [], [], {}
    for defect in entry.defects:
        old, picture = before.get(defect.id), pictures.get(defect.id)
        row = _row(defect, DEFECT_FIELDS, entry.roll_id) | {"picture": picture, "picture_removed": None}
        if picture and not (old and old.picture == picture):
            pictured[defect.id] = old.picture if old else None
        if old is None:
            new.append(row)
            continue
        if not picture:
            row |= {"picture": old.picture, "picture_removed": old.picture_removed}
        # Lists are paged by first_seen, so it may never move.
        changed.append(row | {"key": defect.id, "first_seen": old.first_seen})
    if new:
        connection.execute(insert(defects), new)
    if changed:
        connection.execute(update(defects).where(defects.c.id == bindparam("key")), changed)
    merges = {defect.id: defect.merged_into for defect in entry.defects if defect.merged_into}
    for part, whole in merges.items():
        while whole in merges:
            whole = merges[whole]
        reviews.hand_on(connection, part, whole)
    if merges or any(old.review_state == "reject" for old in before.values()):
        reviews.reopen_outgrown(connection, [*merges.values(), *(defect.id for defect in entry.defects)])
    counted = sum(defect.merged_into is None for defect in entry.defects)
    return counted - sum(old.merged_into is None for old in before.values()), pictured


def _write_stretches(connection: Connection, entry: Entry) -> tuple[float, int]:
    """Returns the change in inspected length, and in the number of gaps of unknown length."""
    ids = [*entry.removed_stretches, *(stretch.id for stretch in entry.stretches)]
    removal = delete(stretches).returning(*_SHARE)
    gone = [
        row
        for start in range(0, len(ids), MAX_VALUES)
        for row in connection.execute(removal.where(stretches.c.id.in_(ids[start : start + MAX_VALUES])))
    ]
    rows = [
        _row(stretch, STRETCH_FIELDS, entry.roll_id)
        | (asdict(stretch.mesh) if stretch.mesh else dict.fromkeys(MESH_COLUMNS))
        | (asdict(stretch.setup) if stretch.setup else dict.fromkeys(SETUP_COLUMNS))
        | {"lanes": lanes_json(stretch.lanes), "seen_mm": seen_mm(stretch.lanes) if stretch.lanes else None}
        for stretch in entry.stretches
    ]
    come = connection.execute(insert(stretches).returning(*_SHARE), rows).all() if rows else []
    signed = [(1, row) for row in come] + [(-1, row) for row in gone]
    return (
        sum(sign * row.length_mm for sign, row in signed if row.reason is None),
        sum(sign for sign, row in signed if not row.length_known),
    )


def _uninspect(connection: Connection, roll_id: int, span: Span) -> float:
    """Withdraws the pass from every stretch that touches the span, and returns their length."""
    unseen = dict.fromkeys(("across_from_mm", "across_to_mm", "lanes", "seen_mm"))
    change = update(stretches).where(_touching(roll_id, span)).values(reason=NOT_STORED, **unseen)
    withdrawn_mm = float(sum(connection.scalars(change.where(_INSPECTED).returning(_LENGTH_MM))))
    connection.execute(change.where(stretches.c.seen_mm > 0))  # which lane found it is not known
    _fill_holes(connection, roll_id, span)
    return withdrawn_mm


def _fill_holes(connection: Connection, roll_id: int, span: Span) -> None:
    """Stands in for stretches that were lost, and makes way again if tracking sends them later."""
    stand_ins = delete(stretches).where(_touching(roll_id, span), stretches.c.id.startswith(STAND_IN))
    places = stretches.c["along_from_mm", "along_to_mm"]
    ends = [*span, *(end for row in connection.execute(stand_ins.returning(*places)) for end in row)]
    reached_mm, end_mm, now = min(ends), max(ends), datetime.now(UTC)
    near = select(*places).where(_touching(roll_id, (reached_mm, end_mm))).order_by(stretches.c.along_to_mm)
    last = [(end_mm, end_mm)] if math.isfinite(reached_mm) else []  # a loss with no place adds no length
    for from_mm, to_mm in [*connection.execute(near), *last]:
        if reached_mm < from_mm and math.isfinite(from_mm - reached_mm):
            hole = Stretch(f"{STAND_IN}{uuid.uuid4().hex}", (reached_mm, from_mm), now, now, NOT_STORED)
            connection.execute(insert(stretches), _row(hole, STRETCH_FIELDS, roll_id))
        reached_mm = max(reached_mm, to_mm)


def _touching(roll_id: int, span: Span) -> ColumnElement[bool]:
    # The sum keeps SQLite off the index that would read from the roll's start.
    start_mm = stretches.c.along_from_mm + 0
    return (stretches.c.roll_id == roll_id) & (stretches.c.along_to_mm >= span[0]) & (start_mm <= span[1])


def _row(record: DefectRecord | Stretch, names: list[str], roll_id: int) -> dict[str, Any]:
    row = {name: getattr(record, name) for name in names} | {"roll_id": roll_id}
    row["along_from_mm"], row["along_to_mm"] = record.along_mm
    row["across_from_mm"], row["across_to_mm"] = record.across_mm or (None, None)
    return row


def _defect_from(row: RowMapping) -> DefectRecord:
    return DefectRecord(
        along_mm=(row["along_from_mm"], row["along_to_mm"]),
        across_mm=(row["across_from_mm"], row["across_to_mm"]),
        **{name: row[name] for name in DEFECT_FIELDS},
    )


def _stretch_from(row: RowMapping) -> Stretch:
    return Stretch(
        along_mm=(row["along_from_mm"], row["along_to_mm"]),
        across_mm=None if row["across_from_mm"] is None else (row["across_from_mm"], row["across_to_mm"]),
        mesh=mesh_from(row),
        lanes=lanes_from(row["lanes"]),
        setup=Setup(**{name: row[name] for name in SETUP_COLUMNS}) if row["recipe"] else None,
        **{name: row[name] for name in STRETCH_FIELDS},
    )
