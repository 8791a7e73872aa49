"""Keeps room on the disk: removes the oldest pictures, sweeps loose files and trims the database's log."""

import logging
import shutil
import threading
import time
from contextlib import suppress

from sqlalchemy import Connection

from service.alarms import Condition
from service.settings.storage import Storage
from service.store import Store, StoreError, catalogue, files, reserve
from service.store.files import DiskFull, size_text

CHECK_S = 1.0
BREATH_S = 0.05  # between batches, for the recorder and for a backup that waits to begin
BATCH = 100
LOW_SHARE = 0.9  # of the room to keep free; removal holds the disk at the whole of it, which is no alarm
LOG_TRIM_BYTES, LOG_ALARM_BYTES = 8 << 20, 256 << 20  # left alone, the log stays near 4 MiB
LOG_RETRY_S = 30.0
CLOSE_S = 10.0

log = logging.getLogger(__name__)


class Retention:
    """For the process that owns the data folder. It works on a thread of its own."""

    def __init__(self, store: Store, settings: Storage) -> None:
        self._store, self._settings = store, settings
        self._conditions: list[Condition] = []
        self._unrecorded: dict[str, int] = {}  # sizes of files deleted ahead of their commit, by name
        self._trim_s = 0.0  # not before
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="retention", daemon=True)
        self._thread.start()

    def conditions(self) -> list[Condition]:
        return self._conditions

    def close(self) -> None:
        self._closing.set()
        self._thread.join(CLOSE_S)

    def _run(self) -> None:
        more = True
        while not self._closing.wait(BREATH_S if more else CHECK_S):
            more, obstacle = False, None
            for chore in (self._keep_reserve, self._make_room, self._trim_log):
                try:
                    with files.blamed_on(self._store.data_dir):
                        more = chore() or more
                except Exception as error:
                    if not isinstance(error, StoreError):
                        log.exception("retention failed")
                    obstacle = str(error)
            try:
                self._conditions = self._look(obstacle, removing=more)
            except (OSError, StoreError) as error:  # the folder is away, which the recorder reports
                log.debug("free space is unknown: %s", error)

    def _keep_reserve(self) -> bool:
        reserve.keep(self._store.data_dir)
        return False

    def _make_room(self) -> bool:
        """Deletes one batch, of loose files if there are any. True if there may be more to do."""
        with suppress(DiskFull):  # its files are gone all the same
            if self._store.pictures.sweep():
                return True
        if not (self._unrecorded or self._shortfall_bytes()):
            return False
        with self._store.database.read() as connection:
            if not (self._unrecorded or self._choose(connection)):
                return False
        with self._store.pictures.unless_backing_up() as free:
            try:
                return free and self._remove(files_first=False)
            except DiskFull:  # no room even to record a removal
                return self._remove(files_first=True)

    def _remove(self, *, files_first: bool) -> bool:
        """Chooses as the writer, so a hold or a review lies wholly before or wholly after."""
        pictures = self._store.pictures
        with self._store.database.write() as connection:
            chosen = self._choose(connection)
            if files_first:
                self._unrecorded |= {name: chosen[name] for name in pictures.unlink(chosen)}
            for roll_id in catalogue.retire(connection, [*self._unrecorded, *chosen]):
                catalogue.audit_removal(connection, roll_id, free_bytes=self._disk()[1])
        self._unrecorded = {}
        pictures.unlink(chosen)
        return bool(chosen)

    def _choose(self, connection: Connection) -> dict[str, int]:
        """Sizes by name."""
        pictures, chosen = self._store.pictures, dict[str, int]()
        unswept_bytes = sum(map(pictures.size_bytes, pictures.spare(connection)))
        wanted_bytes = self._shortfall_bytes() - unswept_bytes
        removable_bytes = catalogue.removable_bytes(connection) - sum(self._unrecorded.values())
        if wanted_bytes > removable_bytes or pictures.stuck:  # removal would not mend it
            return {}
        spare_bytes = removable_bytes - self._settings.keep_pictures_bytes(self._disk()[0])
        for row in catalogue.next_to_go(connection, BATCH + len(self._unrecorded)):
            if row["name"] in self._unrecorded:
                continue
            if wanted_bytes <= 0 or row["size_bytes"] > spare_bytes or len(chosen) == BATCH:
                break
            chosen[row["name"]] = row["size_bytes"]
            wanted_bytes, spare_bytes = wanted_bytes - row["size_bytes"], spare_bytes - row["size_bytes"]
        return chosen

    def _trim_log(self) -> bool:
        database = self._store.database
        if database.log_bytes() > LOG_TRIM_BYTES and time.monotonic() >= self._trim_s:
            self._trim_s = 0 if database.trim_log() else time.monotonic() + LOG_RETRY_S
        return False

    def _look(self, obstacle: str | None, *, removing: bool) -> list[Condition]:
        found, obstacle = list[Condition](), obstacle or self._store.pictures.stuck
        for folder in (self._store.pictures.folder, self._store.data_dir):  # they may be two disks
            total_bytes, _, free_bytes = shutil.disk_usage(folder)
            min_free_bytes = self._settings.min_free_bytes(total_bytes)
            if free_bytes < LOW_SHARE * min_free_bytes and not (removing or found):
                why = obstacle or (
                    "the pictures are too few to help, are on hold, or are being backed up. Free some space, "
                    "release a roll, or change [storage]"
                )
                message = (
                    f"{folder} has {size_text(free_bytes)} free, of {size_text(min_free_bytes)} to keep "
                    f"free, and no room can be made: {why}"
                )
                found.append(Condition("disk_low", "warning", message))
        if (log_bytes := self._store.database.log_bytes()) > LOG_ALARM_BYTES:
            message = (
                f"{files.LOG} has grown to {size_text(log_bytes)}, because another program keeps a read of "
                "the database open; close it"
            )
            found.append(Condition("database_log", "warning", message))
        return found

    def _shortfall_bytes(self) -> int:
        total_bytes, free_bytes = self._disk()
        return max(0, self._settings.min_free_bytes(total_bytes) - free_bytes)

    def _disk(self) -> tuple[int, int]:
        """Its size and its free space, in bytes."""
        usage = shutil.disk_usage(self._store.pictures.folder)
        return usage.total, usage.free
