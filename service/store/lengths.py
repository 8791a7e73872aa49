"""What lies on a length of a roll's books, for its grade and its report."""

from typing import Any

from sqlalchemy import Connection, Result, RowMapping, case, select, tuple_

from service.store.defects import FINAL_LABEL
from service.store.rolls import beside
from service.store.tables import defects, rolls, stretches

SETUP = ("recipe", "recipe_version", "model_version", "mm_per_px", "calibrated")
MEASURES = ("warp_pitch_mm", "weft_pitch_mm", "warp_aperture_mm", "weft_aperture_mm")
_PLACE = ("along_from_mm", "along_to_mm", "across_from_mm", "across_to_mm")


def roll_before(connection: Connection, roll: RowMapping) -> RowMapping | None:
    turn = (rolls.c.turn, rolls.c.id)
    query = select(rolls).where(rolls.c.joined_into.is_(None), tuple_(*turn) < (roll["turn"], roll["id"]))
    query = query.where(beside(roll))
    return connection.execute(query.order_by(*(part.desc() for part in turn)).limit(1)).mappings().first()


def stretches_past(connection: Connection, roll_id: int, along_mm: float) -> Result[*tuple[Any, ...]]:
    """In order along the roll."""
    query = select(
        *stretches.c[
            *_PLACE, "reason", "length_known", "ended", *SETUP, *MEASURES, "approximate", "anchored"
        ],
        case((stretches.c.reason.is_not(None), stretches.c.lanes)).label("lanes"),
    )
    query = query.where(stretches.c.roll_id == roll_id, stretches.c.along_to_mm >= along_mm)
    return connection.execute(query.order_by(stretches.c.along_to_mm, stretches.c.along_from_mm))


def scale_of(connection: Connection, roll_id: int) -> float | None:
    """The millimetres per pixel at which its end was inspected."""
    query = select(stretches.c.mm_per_px).where(stretches.c.roll_id == roll_id, stretches.c.mm_per_px > 0)
    scale: float | None = connection.scalar(query.order_by(stretches.c.along_to_mm.desc()).limit(1))
    return scale


def defects_past(connection: Connection, roll_id: int, along_mm: float) -> Result[*tuple[Any, ...]]:
    """With rejected ones, and without merged ones."""
    facts = defects.c["label", "review_state", "approximate", "recipe", "recipe_version", "model_version"]
    query = select(defects.c.id, *defects.c[_PLACE], FINAL_LABEL, *facts, defects.c.picture)
    query = query.where(defects.c.roll_id == roll_id, defects.c.merged_into.is_(None))
    return connection.execute(query.where(defects.c.along_to_mm >= along_mm))
