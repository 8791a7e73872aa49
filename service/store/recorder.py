"""Takes the line's entries without waiting, and on its own thread syncs their pictures and commits them."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import cv2

from service.records import DefectRecord, Entry, Stretch
from service.status import Storage
from service.store import Store, StoreError
from service.store.backlog import Backlog, Record, WaitingReferences
from service.store.losses import Losses

GATHER_S = 0.2  # entries that come within this time share one commit
RETRY_S = 1.0  # and how often the files are checked while there is nothing to write
STUCK_S = 10.0  # for one picture or one commit
WRITE_BACK_S = 5.0  # lets whatever deletes or moves the database finish

log = logging.getLogger(__name__)


class Recorder:
    """A failed commit is retried. Whatever must be given up makes the stretches under it uninspected."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._changed = threading.Condition()
        self._waiting: dict[int, Backlog] = {}  # by roll, oldest first
        self._writing: Backlog | None = None
        self._references = WaitingReferences()
        self._references_s = 0.0  # not before
        self._flushes = 0
        self._closing = False
        self._dropped = 0
        self._error: str | None = None
        self._failing_s: float | None = None  # since when
        self._step_s = time.monotonic()  # when the thread last got on
        self._saved: dict[str, str] = {}  # pictures of `_writing` that are on disk, by defect id
        self._losses = Losses()
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._thread.start()

    def submit(self, entry: Entry) -> None:
        """Never waits and never refuses; once a frame is not too often. Pictures must own their pixels."""
        with self._changed:
            if entry.roll_id not in self._waiting:
                self._waiting[entry.roll_id] = Backlog(entry.roll_id)
                self._changed.notify_all()
            self._dropped += self._waiting[entry.roll_id].add(entry)
            self._references.add(entry)

    def status(self) -> Storage:
        with self._changed:
            pending, error = sum(backlog.records for backlog in self._backlogs()), self._error
            if error is None and time.monotonic() - self._step_s > STUCK_S:
                error = f"{self._store.data_dir}: a write has not ended in {STUCK_S:g} s; check the disk"
            return Storage(pending=pending, dropped=self._dropped, error=error)

    def flush(self, timeout_s: float) -> bool:
        """Waits for everything submitted so far; False if the time ran out."""
        with self._changed:
            awaited = set(self._backlogs())
            self._flushes += 1
            self._changed.notify_all()
            done = self._changed.wait_for(lambda: awaited.isdisjoint(self._backlogs()), timeout_s)
            self._flushes -= 1
            return done

    def close(self, timeout_s: float = 10) -> bool:
        """Flushes and ends the thread. What is left after `timeout_s` is lost, as in a power cut."""
        done = self.flush(timeout_s)
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        self._thread.join(timeout_s if done else RETRY_S)  # its last write-back needs the store open
        return done

    def _backlogs(self) -> list[Backlog]:
        return [*self._waiting.values(), *([self._writing] if self._writing else [])]

    def _run(self) -> None:
        while self._take():
            try:
                if self._failing_s is not None and time.monotonic() - self._failing_s > WRITE_BACK_S:
                    self._store.write_back()
                self._store.database.check()
                if self._writing:
                    self._record(self._writing)
            except StoreError as error:
                self._pause(str(error))
                continue
            self._error = self._failing_s = None
            self._write_references()
            with self._changed:
                self._writing = None
                self._changed.notify_all()
        with suppress(StoreError):
            self._store.write_back()  # the last chance

    def _take(self) -> bool:
        with self._changed:
            if self._writing is None:
                self._step_s = time.monotonic()
                if self._changed.wait_for(lambda: self._waiting or self._closing, RETRY_S):
                    self._changed.wait_for(lambda: self._flushes or self._closing, GATHER_S)
                if self._waiting:
                    self._writing = self._waiting.pop(next(iter(self._waiting)))
            self._step_s = time.monotonic()
            return not self._closing

    def _record(self, backlog: Backlog) -> None:
        """A record that the database will never take must not block the rest."""
        while True:
            try:
                self._write(backlog)
                break
            except StoreError:
                raise
            except Exception as error:
                records: list[Record] = [*backlog.defects.values(), *backlog.stretches.values()]
                refused = self._refused(backlog.entry(), records) or records
                log.error("%d records cannot be stored", len(refused), exc_info=error)
                if not refused:
                    break
                self._give_up(backlog, refused)
        self._saved = {}

    def _write(self, backlog: Backlog) -> None:
        for defect in list(backlog.defects.values()):
            if defect.evidence and not self._on_disk(defect.id):
                self._step_s = time.monotonic()
                try:
                    self._saved[defect.id] = self._store.pictures.save(backlog.roll_id, defect.evidence)
                except (ValueError, cv2.error):
                    log.exception("defect %s is stored without its new picture", defect.id)
                    backlog.defects[defect.id] = replace(defect, evidence=None)
        entry = backlog.entry()
        for span in backlog.lost_mm:
            self._losses.add(backlog.roll_id, span)
        self._step_s = time.monotonic()
        self._store.commit(entry, self._saved, self._losses.due(entry))
        self._losses.booked(backlog.roll_id)

    def _on_disk(self, defect_id: str) -> bool:
        """A picture from before a failed commit may have gone with its folder."""
        if defect_id in self._saved and not self._store.pictures.size_bytes(self._saved[defect_id]):
            self._store.pictures.settle([self._saved.pop(defect_id)])
        return defect_id in self._saved

    def _refused(self, entry: Entry, records: Sequence[Record]) -> list[Record]:
        """Finds them by halving."""
        self._step_s = time.monotonic()
        found = tuple(record for record in records if isinstance(record, DefectRecord))
        tiles = tuple(record for record in records if isinstance(record, Stretch))
        if self._store.accepts(replace(entry, defects=found, stretches=tiles, removed_stretches=())):
            return []
        if len(records) <= 1:
            return list(records)
        half = len(records) // 2
        return self._refused(entry, records[:half]) + self._refused(entry, records[half:])

    def _give_up(self, backlog: Backlog, records: Sequence[Record]) -> None:
        spare = [self._saved.pop(record.id) for record in records if record.id in self._saved]
        self._store.pictures.settle(spare)
        self._store.pictures.remove(spare)
        with self._changed:
            self._dropped += len(records)
            for record in records:
                backlog.give_up(record)

    def _write_references(self) -> None:
        """After the records and in commits of their own, so that their trouble is theirs alone."""
        while time.monotonic() >= self._references_s and (waiting := self._references.first()):
            self._step_s = time.monotonic()
            try:
                self._store.add_reference(*waiting)
            except StoreError:
                self._references_s = time.monotonic() + RETRY_S
                return
            except Exception:
                log.exception("the reference picture of metre %s cannot be stored", waiting[1].metre)
            with self._changed:
                self._references.remove_first()

    def _pause(self, error: str) -> None:
        if error != self._error:
            log.error("cannot store records, and will keep trying: %s", error)
        with self._changed:
            self._error, self._failing_s = error, self._failing_s or time.monotonic()
            self._changed.wait_for(lambda: self._closing, RETRY_S)
