"""Removes the plant's oldest pictures. Any number of copies may run it; one at a time does the work."""

import logging
import threading
from datetime import UTC, datetime, timedelta

from sqlalchemy import ColumnElement, Connection, exists, func, select, true

from service.settings.pictures import PictureKeeping
from service.settings.storage import GB
from service.store import AnyStore, StoreError, catalogue, locks, picture_files
from service.store.catalogue import pictures
from service.store.database import Transactions
from service.store.tables import rolls

CHECK_S = 60.0
BREATH_S = 0.05  # between batches, for the station whose lock they take
BATCH = 200
CLOSE_S = 2.0

_ENDED = func.coalesce(rolls.c.closed, rolls.c.updated)

log = logging.getLogger(__name__)


class PlantRetention:
    """Works on a thread of its own."""

    def __init__(self, store: AnyStore, settings: PictureKeeping) -> None:
        self._database, self._settings = store.database, settings
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="retention", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(CLOSE_S)

    def _run(self) -> None:
        more = True
        while not self._closing.wait(BREATH_S if more else CHECK_S):
            more = False
            try:
                more = remove_batch(self._database, self._settings) > 0
            except StoreError as error:
                log.warning("old pictures were not removed: %s", error)
            except Exception:
                log.exception("retention failed")


def remove_batch(database: Transactions, settings: PictureKeeping) -> int:
    """Of one roll. Returns how many went: 0 if none is due, or another copy is at it."""
    if settings == PictureKeeping():
        return 0
    with database.write() as connection:
        if not locks.for_retention(connection) or not (due := _due(connection, settings)):
            return 0
        roll_id = due[0]
        locks.of_rolls(connection, [roll_id])
        # Asked again as the station's only writer, so a hold or a review lies wholly before or after.
        if not (due := _due(connection, settings)) or due[0] != roll_id:
            return 0
        _, reviewed, wanted_bytes = due
        oldest = select(pictures.c.name, pictures.c.size_bytes).filter_by(reviewed=reviewed, roll_id=roll_id)
        names = []
        for name, size_bytes in connection.execute(oldest.order_by(pictures.c.number).limit(BATCH)):
            if wanted_bytes > 0:
                names.append(name)
                wanted_bytes -= size_bytes
        picture_files.retire(connection, names)
        catalogue.audit_removal(connection, roll_id)
    return len(names)


def _due(connection: Connection, settings: PictureKeeping) -> tuple[int, bool, float] | None:
    """A roll, whether its reviewed pictures or its others are to go, and how many bytes of them."""
    for reviewed, days in ((False, settings.keep_pictures_days), (True, settings.keep_reviewed_days)):
        if days and (roll_id := _oldest(connection, reviewed, datetime.now(UTC) - timedelta(days) > _ENDED)):
            return roll_id, reviewed, float("inf")
    if settings.max_pictures_gb is not None:
        excess_bytes = catalogue.removable_bytes(connection) - round(settings.max_pictures_gb * GB)
        for reviewed in (False, True) if excess_bytes > 0 else ():
            if roll_id := _oldest(connection, reviewed, true()):
                return roll_id, reviewed, excess_bytes
    return None


def _oldest(connection: Connection, reviewed: bool, old_enough: ColumnElement[bool]) -> int | None:
    has_some = exists().where(pictures.c.reviewed == reviewed, pictures.c.roll_id == rolls.c.id)
    query = select(rolls.c.id).where(rolls.c.held.is_(None), rolls.c.picture_bytes > 0, old_enough, has_some)
    roll_id: int | None = connection.scalar(query.order_by(_ENDED, rolls.c.id).limit(1))
    return roll_id
