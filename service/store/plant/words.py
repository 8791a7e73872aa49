"""People's words, which either side takes: reviews and holds. Those from the plant travel back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter

from sqlalchemy import Connection, func, insert, select, text, update

from service.store import audit, catalogue, outbox, reviews, tables
from service.store.plant import holds
from service.store.plant.landing import Landing
from service.store.plant.parcel import FROM_PLANT, Record, Row
from service.store.tables import defects

MOST = 200  # of each kind at a time; the recorder waits while the station takes them

_REVIEWS, _ROLLS = tables.reviews, tables.rolls
_UNDER_WAY = ~_REVIEWS.c.at_station


@dataclass(slots=True)
class Words:
    reviews: list[Row] = field(default_factory=list)
    holds: list[Row] = field(default_factory=list)  # rolls

    @property
    def full(self) -> bool:
        return len(self.reviews) == MOST


def waiting(plant: Connection, station_id: str) -> Words:
    """They are flagged, not counted off, so one that commits late is not passed over."""
    said = select(_REVIEWS).join(defects).where(_UNDER_WAY, defects.c.station_id == station_id)
    found = plant.execute(said.order_by(_REVIEWS.c.id).limit(MOST)).mappings()
    return Words([dict(row) for row in found], holds.waiting(plant, station_id, MOST))


def take(station: Connection, words: Words) -> None:
    """Harmless to repeat."""
    named = select(defects.c.id).where(defects.c.id.in_({row["defect_id"] for row in words.reviews}))
    known = set(station.scalars(named))
    new = _merge(station, [row for row in words.reviews if row["defect_id"] in known], at_station=False)
    reviews.restate(station, defect_ids := {row["defect_id"] for row in new})
    for row in new:
        actor = row["reviewer"] or audit.SERVICE
        audit.add(station, actor, "defect.review", row["defect_id"], decision=row["decision"], **FROM_PLANT)
    for part_id in list(defect_ids):  # the line may have merged it, or seen more of it, meanwhile
        whole_id = part_id
        while into := station.scalar(select(defects.c.merged_into).filter_by(id=whole_id)):
            whole_id = into
        if whole_id != part_id:
            reviews.hand_on(station, part_id, whole_id)
            defect_ids.add(whole_id)
    reviews.reopen_outgrown(station, defect_ids)
    for roll in words.holds:
        holds.take(station, roll)


def confirm(plant: Connection, words: Words) -> None:
    """A hold needs none: its roll comes back."""
    if ids := [row["id"] for row in words.reviews]:
        plant.execute(update(_REVIEWS).where(_REVIEWS.c.id.in_(ids)).values(at_station=True))


def write_reviews(landing: Landing, records: Sequence[Record]) -> None:
    new = _merge(landing.connection, [row for record in records for row in record.rows], at_station=True)
    defect_ids = {row["defect_id"] for row in new}
    catalogue.note_reviews(landing.connection, defect_ids)
    kept = select(defects.c.id).join(_ROLLS).where(defects.c.id.in_(defect_ids), _ROLLS.c.detached)
    reviews.restate(landing.connection, landing.connection.scalars(kept).all())


def uphold(landing: Landing, defect_ids: set[str]) -> None:
    """A defect brings its state with it. That stands, unless the station has yet to hear a word."""
    unheard = select(_REVIEWS.c.defect_id).where(_UNDER_WAY).distinct()
    reviews.restate(landing.connection, defect_ids.intersection(landing.connection.scalars(unheard)))


def _merge(connection: Connection, rows: Sequence[Row], *, at_station: bool) -> list[Row]:
    """Returns those that were new. A review is known by its defect and its time, so none echoes."""
    theirs = select(*_REVIEWS.c["defect_id", "created", "id"])
    theirs = theirs.where(_REVIEWS.c.defect_id.in_({row["defect_id"] for row in rows}))
    known = {(old.defect_id, old.created) for old in connection.execute(theirs)}
    new = [row for row in rows if (row["defect_id"], row["created"]) not in known]
    if not new:
        return []
    new.sort(key=lambda row: (row["created"], row["id"]))
    words = [
        {name: value for name, value in row.items() if name != "id"} | {"at_station": at_station}
        for row in new
    ]
    connection.execute(insert(_REVIEWS), words)
    every = connection.execute(theirs.order_by(_REVIEWS.c.defect_id, _REVIEWS.c.id)).all()
    for _, group in groupby(every, attrgetter("defect_id")):
        by_id = list(group)
        by_time = sorted(by_id, key=attrgetter("created"))
        first = next((at for at, one in enumerate(by_time) if one is not by_id[at]), len(by_id))
        for later in by_time[first + 1 :]:
            _put_last(connection, later.id)
    return new


def _put_last(connection: Connection, review_id: int) -> None:
    """Everything takes a defect's highest id for its latest word, so one that was overtaken gets a new id."""
    change = update(_REVIEWS).where(_REVIEWS.c.id == review_id)
    if connection.dialect.name == "postgresql":
        connection.execute(change.values(id=text("DEFAULT")))
    else:
        new_id = connection.execute(select(func.max(_REVIEWS.c.id) + 1)).scalar_one()
        connection.execute(change.values(id=new_id))
        outbox.rekey(connection, ("review", "plant.review"), review_id, new_id)
