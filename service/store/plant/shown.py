"""Pictures travel with the records that show them. Each side's retention removes only its own."""

import random
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import bindparam, delete, insert, select, tuple_, update

from service.store import catalogue, picture_files
from service.store.pictures import parts_of
from service.store.plant.landing import Landing
from service.store.plant.parcel import Record, Row
from service.store.references import references
from service.store.tables import rolls

_ASIDE = range(1_000_000, 1_000_000_000)  # metres, below any real one


class Shown:
    def __init__(self, landing: Landing, rows: Sequence[Row]) -> None:
        self._landing = landing
        names = [row["picture"] for row in rows if row["picture"]]
        self._present = picture_files.present(landing.connection, names) if names else set()
        self._new: list[picture_files.Picture] = []
        self._replaced: list[str] = []
        self._moved: list[Row] = []

    def settle(self, row: Row, old: Any, owner: str | int, taken: datetime | None) -> None:
        """Gives `row` the picture that the plant is to show."""
        name, kept, removed = row["picture"], old and old.picture, old and old.picture_removed
        retired = removed and taken and removed > taken
        if name and not retired and (name in self._present or self._fetch(row, owner)):
            self._replaced += [kept] if kept and kept != name else []
        elif kept or removed:
            row["picture"], row["picture_removed"] = kept, removed and removed.replace(tzinfo=None)
        else:  # if it went a moment ago for a better one, that follows
            row["picture"] = None
        if kept and kept == row["picture"] and (old.roll_id != row["roll_id"] or "metre" in row):
            self._moved.append({"key": kept, "roll_id": row["roll_id"], "metre": row.get("metre")})

    def write(self) -> None:
        connection, listed = self._landing.connection, catalogue.pictures
        if self._replaced:
            picture_files.drop(connection, self._replaced)
        picture_files.put(connection, self._new)
        if self._moved:
            going = select(listed).where(listed.c.name.in_([one["key"] for one in self._moved]))
            to, more_bytes = {one["key"]: one["roll_id"] for one in self._moved}, dict[int, int]()
            for one in connection.execute(going):
                for roll_id, sign in (one.roll_id, -1), (to[one.name], 1):
                    more_bytes[roll_id] = more_bytes.get(roll_id, 0) + sign * one.size_bytes
            connection.execute(update(listed).where(listed.c.name == bindparam("key")), self._moved)
            for roll_id, more in more_bytes.items():
                connection.execute(
                    update(rolls).filter_by(id=roll_id).values(picture_bytes=rolls.c.picture_bytes + more)
                )

    def _fetch(self, row: Row, owner: str | int) -> bool:
        name, read = row["picture"], self._landing.origin.store.pictures.read
        wanted = parts_of(name) if isinstance(owner, str) else parts_of(name)[:1]
        parts = {part: data for part in wanted if (data := read(name, part))}
        if whole := len(parts) == len(wanted):
            self._new.append(picture_files.Picture(name, row["roll_id"], owner, parts))
        return whole


def write_references(landing: Landing, records: Sequence[Record]) -> None:
    """They are known by their time, since an edit gives them another roll and metre."""
    connection, sent = landing.connection, [landing.placed(row) for record in records for row in record.rows]
    mine = references.c.taken.in_({row["taken"] for row in sent}), rolls.c.station_id == landing.origin.id
    found = connection.execute(select(references, rolls.c.detached).join(rolls).where(*mine)).all()
    kept = {old.taken for old in found if old.detached}
    rows = [row for row in sent if row["taken"] not in kept and row["roll_id"] not in landing.detached]
    if not rows:
        return
    before = [old for old in found if old.taken not in kept]
    landing.touched.update(old.roll_id for old in before)
    place = tuple_(references.c.roll_id, references.c.metre)
    connection.execute(delete(references).where(place.in_([(old.roll_id, old.metre) for old in before])))
    # One that is still in the way has moved too, and comes in a later batch.
    in_the_way = update(references).where(place.in_([(row["roll_id"], row["metre"]) for row in rows]))
    connection.execute(in_the_way.values(metre=references.c.metre - random.choice(_ASIDE)))
    by_name, by_time = {old.picture: old for old in before if old.picture}, {old.taken: old for old in before}
    shown = Shown(landing, rows)
    for row in rows:
        old = by_name.get(row["picture"]) or by_time.pop(row["taken"], None)
        shown.settle(row, old, row["metre"], row["taken"])
        if removed := row["picture_removed"]:
            row["picture_removed"] = removed.replace(tzinfo=UTC)
    connection.execute(insert(references), rows)
    shown.write()
