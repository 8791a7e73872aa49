"""What goes next: findings from the outbox, then history from the tables, then coverage from the outbox.

A stretch is only ever read in a view in which no finding is left behind.
"""

from collections import defaultdict
from dataclasses import replace
from typing import cast

from sqlalchemy import Connection

from service.store import outbox
from service.store.outbox.triggers import Copied
from service.store.plant.parcel import Keys, Parcel, gather
from service.store.plant.place import COVERAGE, FINDINGS, KINDS, READERS, Place

# For each kind: a table, and columns with an index that give it an order. The last is the record's key.
_HISTORY: dict[Copied, tuple[str, tuple[str, ...]]] = {
    "plant.recipe": ("recipes", ("number",)),
    "plant.choice": ("choices", ("id",)),
    "plant.roll": ("rolls", ("id",)),
    "plant.defect": ("defects", ("first_seen", "id")),
    "plant.review": ("reviews", ("id",)),
    "plant.marks": ("rolls", ("id",)),  # a roll may have lost its last
    "plant.alarm": ("alarms", ("number", "id")),
    "plant.reference": ("reference_pictures", ("taken",)),
    "plant.reports": ("reports", ("roll_id",)),
    "plant.audit": ("audit", ("id",)),
    "plant.stretch": ("stretches", ("started", "id")),
}

_Wanted = defaultdict[Copied, list[str]]


def pack(connection: Connection, place: Place, limit: int, again: Keys) -> tuple[Parcel, Place, bool]:
    """With the place after it, and whether that is the end. `again` goes along if no finding waits."""
    keys: _Wanted = defaultdict(list)
    room, findings = _entries(connection, FINDINGS, place.findings, limit, keys)
    after, span = replace(place, findings=findings), None
    if room:
        for kind, some in again.items():
            keys[kind] += some
    while room and after.in_history:
        before, kind = after, KINDS[after.history]
        room, after = _history(connection, after, room, keys)
        if kind == "plant.stretch":
            first, last = before.history_after, after.history_after
            span = first[0] if first else None, last[0] if last else None
    if room:
        room, coverage = _entries(connection, COVERAGE, place.coverage, room, keys)
        after = replace(after, coverage=coverage)
    parcel = gather(connection, keys)
    parcel.all_stretches = span
    return parcel, after if parcel.records or place.in_history else place, room > 0


def waiting(connection: Connection, place: Place) -> int:
    """History is estimated, since counting it would read it all."""
    entries = outbox.waiting(connection, READERS[FINDINGS], place.findings)
    entries += outbox.waiting(connection, READERS[COVERAGE], place.coverage)
    if not place.in_history:
        return entries
    sizes = (f"SELECT coalesce(max(rowid), 0) FROM {table}" for table, _ in _HISTORY.values())
    total: int = sum(connection.exec_driver_sql(size).scalar_one() for size in sizes)
    return entries + max(total - place.history_sent, 1)


def _entries(connection: Connection, reader: str, cursor: int, room: int, keys: _Wanted) -> tuple[int, int]:
    """Returns the room that is left, and the cursor. At the end that passes other readers' entries too."""
    changes = outbox.read(connection, READERS[reader], cursor, room)
    for change in changes:
        keys[cast(Copied, change.kind)].append(change.key)
    room -= len(changes)
    return room, outbox.head(connection) if room else changes[-1].sequence


def _history(connection: Connection, place: Place, room: int, keys: _Wanted) -> tuple[int, Place]:
    kind = KINDS[place.history]
    table, order = _HISTORY[kind]
    listed, after = ", ".join(order), tuple(place.history_after or ())
    past = f"({', '.join(order[: len(after)])}) > ({', '.join('?' * len(after))})" if after else "true"
    query = f"SELECT {listed} FROM {table} WHERE {past} ORDER BY {listed} LIMIT {room}"
    rows = list(connection.exec_driver_sql(query, after))
    last = list(rows[-1]) if len(rows) == room else None
    if last and kind == "plant.stretch":  # a page ends between two times, so the plant can tell what is gone
        ties = "SELECT started, id FROM stretches WHERE started = ? AND id > ?"
        rows += connection.exec_driver_sql(ties, tuple(last))
        last = last[:1]
    keys[kind] += [str(row[-1]) for row in rows]
    sent = place.history_sent + len(rows)
    moved = replace(place, history=place.history + (last is None), history_after=last, history_sent=sent)
    return max(room - len(rows), 0), moved
