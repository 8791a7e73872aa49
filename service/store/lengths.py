"""What lies on a length of a roll's books, for its grade and its report."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from typing import Any

from sqlalchemy import Connection, RowMapping, Select, Text, case, cast, select, tuple_

from service.store.defects import FINAL_LABEL
from service.store.rolls import beside
from service.store.tables import defects, rolls, stretches

BATCH = 500
SETUP = ("recipe", "recipe_version", "model_version", "mm_per_px", "calibrated")
MEASURES = ("warp_pitch_mm", "weft_pitch_mm", "warp_aperture_mm", "weft_aperture_mm")
_PLACE = ("along_from_mm", "along_to_mm", "across_from_mm", "across_to_mm")
_FACTS = ("label", "review_state", "approximate")

Rows = Iterator[tuple[Any, ...]]


def roll_before(connection: Connection, roll: RowMapping) -> RowMapping | None:
    turn = (rolls.c.turn, rolls.c.id)
    query = select(rolls).where(rolls.c.joined_into.is_(None), tuple_(*turn) < (roll["turn"], roll["id"]))
    query = query.where(beside(roll))
    return connection.execute(query.order_by(*(part.desc() for part in turn)).limit(1)).mappings().first()


def stretches_past(connection: Connection, roll_id: int, along_mm: float, for_report: bool) -> Rows:
    """In order along the roll. `ended` is for `moment`, and the lanes are JSON."""
    query = select(
        *stretches.c[*_PLACE, "reason", "length_known", "ended", "approximate", "anchored"],
        case((stretches.c.reason.is_not(None), cast(stretches.c.lanes, Text))),
        *stretches.c[SETUP + MEASURES if for_report else SETUP],
    )
    query = query.where(stretches.c.roll_id == roll_id, stretches.c.along_to_mm >= along_mm)
    return _as_stored(connection, query.order_by(stretches.c.along_to_mm, stretches.c.along_from_mm))


def moment(stored: str | datetime) -> datetime:
    """SQLite's is text, which sorts as the times do."""
    return datetime.fromisoformat(str(stored)).replace(tzinfo=UTC)


def scale_of(connection: Connection, roll_id: int) -> float | None:
    """The millimetres per pixel at which its end was inspected."""
    query = select(stretches.c.mm_per_px).where(stretches.c.roll_id == roll_id, stretches.c.mm_per_px > 0)
    scale: float | None = connection.scalar(query.order_by(stretches.c.along_to_mm.desc()).limit(1))
    return scale


def defects_past(connection: Connection, roll_id: int, along_mm: float, for_report: bool) -> Rows:
    """With rejected ones, and without merged ones."""
    query = select(defects.c.id, *defects.c[_PLACE], FINAL_LABEL, *defects.c[_FACTS])
    if for_report:
        query = query.add_columns(*defects.c["recipe", "recipe_version", "model_version", "picture"])
    query = query.where(defects.c.roll_id == roll_id, defects.c.merged_into.is_(None))
    return _as_stored(connection, query.where(defects.c.along_to_mm >= along_mm))


def _as_stored(connection: Connection, query: Select[*tuple[Any, ...]]) -> Rows:
    """The driver's own tuples, since converting them costs more than the query. A flag may be 0 or 1."""
    with connection.execute(query) as result:
        yield from chain.from_iterable(iter(partial(result.cursor.fetchmany, BATCH), []))
