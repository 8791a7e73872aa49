"""Takes the line's entries without waiting, and on its own thread syncs their pictures and commits them."""

import logging
import math
import threading
from collections import defaultdict

from service.live import Storage
from service.records import Entry, Span
from service.store import Store, StoreError
from service.store.backlog import Backlog

GATHER_S = 0.2  # entries that come within this time share one commit
RETRY_S = 1.0

log = logging.getLogger(__name__)


class Recorder:
    """A failed commit is retried. Whatever must be given up makes the stretches under it uninspected."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._changed = threading.Condition()
        self._waiting: dict[int, Backlog] = {}  # by roll, oldest first
        self._writing: Backlog | None = None
        self._flushes = 0
        self._closing = False
        self._dropped = 0
        self._error: str | None = None
        self._saved: dict[str, str] = {}  # pictures of `_writing` that are on disk, by defect id
        self._lost_mm: defaultdict[int, list[Span]] = defaultdict(list)  # by roll
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._thread.start()

    def submit(self, entry: Entry) -> None:
        """Never waits and never refuses; once a frame is not too often. Evidence must own its pixels."""
        with self._changed:
            if entry.roll_id not in self._waiting:
                self._waiting[entry.roll_id] = Backlog(entry.roll_id)
                self._changed.notify_all()
            self._dropped += self._waiting[entry.roll_id].add(entry)

    def status(self) -> Storage:
        with self._changed:
            pending = sum(backlog.records for backlog in self._backlogs())
            return Storage(pending=pending, dropped=self._dropped, error=self._error)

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
        if done:
            self._thread.join(timeout_s)
        else:
            log.error("stopping with %d records not stored: %s", self.status().pending, self._error)
        return done

    def _backlogs(self) -> list[Backlog]:
        return [*self._waiting.values(), *([self._writing] if self._writing else [])]

    def _run(self) -> None:
        while backlog := self._take():
            try:
                self._write(backlog)
            except StoreError as error:
                self._pause(str(error))
                continue
            except Exception as error:  # a record that the database will never take must not block the rest
                self._give_up(backlog, error)
                continue
            with self._changed:
                self._writing, self._saved, self._error = None, {}, None
                self._changed.notify_all()

    def _take(self) -> Backlog | None:
        with self._changed:
            if self._writing is None:
                self._changed.wait_for(lambda: self._waiting or self._closing)
                self._changed.wait_for(lambda: self._flushes or self._closing, GATHER_S)
                if self._waiting:
                    self._writing = self._waiting.pop(next(iter(self._waiting)))
            return None if self._closing else self._writing

    def _write(self, backlog: Backlog) -> None:
        for defect in backlog.defects.values():
            if defect.evidence and defect.id not in self._saved:
                self._saved[defect.id] = self._store.pictures.save(backlog.roll_id, defect.evidence)
        # Kept for the roll's life: tracking knows nothing of the loss, and may send those stretches again.
        lost_mm = self._lost_mm[backlog.roll_id]
        if backlog.lost_mm and backlog.lost_mm not in lost_mm:
            lost_mm.append(backlog.lost_mm)
        self._store.commit(backlog.entry(), self._saved, lost_mm)

    def _pause(self, error: str) -> None:
        if error != self._error:
            log.error("cannot store records, and will keep trying: %s", error)
        with self._changed:
            self._error = error
            self._changed.wait_for(lambda: self._closing, RETRY_S)

    def _give_up(self, backlog: Backlog, error: Exception) -> None:
        """Leaves in the backlog's place one that holds only the loss."""
        if self._error is None:
            log.error("%d records cannot be stored", backlog.records, exc_info=error)
        self._store.pictures.remove(self._saved.values())
        spans = [defect.along_mm for defect in backlog.defects.values()]
        spans += [stretch.along_mm for stretch in backlog.stretches.values()]
        with self._changed:
            self._dropped += backlog.records
            self._saved, self._error = {}, f"records were refused: {type(error).__name__}"
            backlog.lose(
                *(span if all(map(math.isfinite, span)) else (-math.inf, math.inf) for span in spans)
            )
            backlog.defects, backlog.stretches, backlog.removed_stretches = {}, {}, set()
            if not spans:
                self._writing = None
                self._changed.notify_all()
