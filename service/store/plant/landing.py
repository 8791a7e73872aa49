"""Where a station's rolls lie at the plant, and whether all their records have come."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Text,
    any_,
    bindparam,
    cast,
    exists,
    or_,
    select,
    update,
)
from sqlalchemy.dialects.postgresql import ARRAY, insert

from service.store import Store
from service.store.edits.edit import Edit
from service.store.plant import PARTIAL, parcel, partial_rolls, refused
from service.store.rolls import HOLD
from service.store.tables import defects, rolls, stretches

_OWN = (
    *("id", "turn", "joined_into", "picture_bytes", "pictures_removed", "removal_audited", "station_id"),
    *("station_roll_id", "arrived", "detached", "station_batch", "station_held", *HOLD),
)


@dataclass(frozen=True, slots=True)
class Origin:
    """A station, for one batch."""

    id: str  # at the plant
    store: Store
    batch: int
    turn_shifts: list[list[float]]
    holds: Mapping[int, datetime | None]  # the plant's, as the station has just heard them; by its roll ids


@dataclass(slots=True)
class Landing:
    connection: Connection
    origin: Origin
    roll_ids: dict[int, int] = field(default_factory=dict)  # the plant's, by the station's
    detached: set[int] = field(default_factory=set)  # those of them that may not change
    touched: set[int] = field(default_factory=set)
    partial: set[int] = field(default_factory=set)

    def placed(self, row: parcel.Row, *but: str) -> parcel.Row:
        """The row as the plant has it."""
        copy = {name: value for name, value in row.items() if name not in but}
        copy["roll_id"] = self.roll_ids[row["roll_id"]]
        return copy | {"station_id": self.origin.id} if "station_id" in row else copy

    def land(self, sent: Mapping[int, parcel.Row]) -> None:
        """A roll is known by its id and the time of its opening, since a restored station counts anew."""
        mine = rolls.c.station_id == self.origin.id, rolls.c.station_roll_id.in_(sent)
        found = self.connection.execute(
            select(rolls).where(*mine).order_by(rolls.c.detached.desc(), rolls.c.id)
        )
        known = {
            row.station_roll_id: row for row in found if row.opened == sent[row.station_roll_id]["opened"]
        }
        forks = {key for key, row in known.items() if row.detached and sent[key]["updated"] > row.updated}
        self.roll_ids = {key: row.id for key, row in known.items()}
        self.detached = {row.id for key, row in known.items() if row.detached and key not in forks}
        if new := sorted(sent.keys() - known.keys() | forks):
            adding = insert(rolls).returning(rolls.c.station_roll_id, rolls.c.id)
            self.roll_ids |= dict(
                self.connection.execute(adding, [self._new(sent[key]) for key in new]).all()
            )
        self.partial = {self.roll_ids[key] for key in forks}
        self.touched = set(self.roll_ids.values()) - self.detached
        changes = [
            self._changed(row, None if key in new else known[key])
            for key, row in sent.items()
            if self.roll_ids[key] in self.touched and (key not in new or row["joined_into"])
        ]
        if changes:
            self.connection.execute(update(rolls).where(rolls.c.id == bindparam("key")), changes)

    def finish(self) -> None:
        change = update(rolls).where(rolls.c.id.in_(self.touched), rolls.c.arrived)
        self.connection.execute(change.values(arrived=False, station_batch=self.origin.batch))
        if self.partial:
            why = "its other records stay in the roll from before its station's restore"
            notes = [
                {"station_id": self.origin.id, "kind": PARTIAL, "key": str(id_), "error": why}
                for id_ in self.partial
            ]
            self.connection.execute(insert(refused).on_conflict_do_nothing(), notes)
        for roll_id in self.touched & partial_rolls(self.connection, self.origin.id):
            Edit(self.connection).recount(roll_id)  # the station's totals would count those records twice

    def _new(self, row: parcel.Row) -> parcel.Row:
        shift = next((by for first, by in reversed(self.origin.turn_shifts) if row["turn"] >= first), 0)
        own = {"station_id": self.origin.id, "station_roll_id": row["id"], "turn": row["turn"] + shift}
        return self._copied(row) | own

    def _changed(self, row: parcel.Row, old: Row[Any] | None) -> parcel.Row:
        whole = row["joined_into"] and self.roll_ids[row["joined_into"]]
        change = self._copied(row) | {"key": self.roll_ids[row["id"]], "joined_into": whole}
        # The station has yet to hear of this hold, or of its lifting.
        if old and old.held != self.origin.holds.get(row["id"], old.station_held):
            change |= {name: getattr(old, name) for name in HOLD}
            if row["id"] not in self.origin.holds:
                change["station_held"] = old.station_held
        return change

    def _copied(self, row: parcel.Row) -> parcel.Row:
        copy = {name: value for name, value in row.items() if name not in _OWN or name in HOLD}
        return copy | {"station_held": row["held"], "station_batch": self.origin.batch, "arrived": False}


def among(column: ColumnElement[str], keys: Collection[str]) -> ColumnElement[bool]:
    """One parameter, however many keys."""
    return column == any_(bindparam(None, list(keys), ARRAY(Text)))


def expect(connection: Connection, station_id: str, station_roll_ids: Collection[int] | None = None) -> None:
    """Records of these rolls are under way; by default, of any."""
    change = update(rolls).where(rolls.c.station_id == station_id, rolls.c.arrived, ~rolls.c.detached)
    if station_roll_ids is not None:
        change = change.where(rolls.c.station_roll_id.in_(station_roll_ids))
    connection.execute(change.values(arrived=False))


def arrive(connection: Connection, station_id: str) -> None:
    """The station has nothing left to send."""
    holds_old_self = (
        exists().where(table.c.id == refused.c.key, table.c.roll_id == rolls.c.id).correlate(refused, rolls)
        for table in (defects, stretches)
    )
    lacking = exists().where(
        refused.c.station_id == station_id,
        or_(
            refused.c.station_roll_id == rolls.c.station_roll_id,
            (refused.c.kind == PARTIAL) & (refused.c.key == cast(rolls.c.id, Text)),
            refused.c.kind == "plant.recipe",
            *holds_old_self,
        ),
    )
    due = rolls.c.station_id == station_id, ~rolls.c.arrived, ~rolls.c.detached, ~lacking
    connection.execute(update(rolls).where(*due).values(arrived=True))
