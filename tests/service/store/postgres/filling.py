"""Rolls of several stations, put straight into a plant's database."""

from sqlalchemy import insert

from service.store import picture_files, rolls
from service.store.picture_files import Picture
from service.store.tables import defects
from tests.service.entries import START

PICTURE_BYTES = 1000
FLAW = {
    "label": "hole", "confidence": 0.9, "along_from_mm": 1, "along_to_mm": 2, "across_from_mm": 1,
    "across_to_mm": 2, "first_seen": START, "last_seen": START, "needs_review": False, "approximate": False,
    "recipe": "r", "recipe_version": "1", "model_version": "1",
}  # fmt: skip


def add_roll(connection, station_id, defect_ids, closed=START, **values):
    """Each defect has a picture of its own name."""
    roll_id = rolls.add(
        connection, station_id=station_id, opened=START, updated=START, closed=closed, **values
    )
    own = FLAW | {"roll_id": roll_id, "station_id": station_id}
    connection.execute(insert(defects), [own | {"id": id_, "picture": id_} for id_ in defect_ids])
    parts = {"jpg": bytes(PICTURE_BYTES - 1), "png": b"\xff"}
    picture_files.put(connection, [Picture(id_, roll_id, id_, parts) for id_ in defect_ids])
    return roll_id
