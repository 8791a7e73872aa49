"""Turns conditions into alarms, and stores them on a thread of its own."""

import logging
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from uuid import uuid4

from service.alarms import Condition
from service.status import Status
from service.store import Store, StoreError, alarms
from service.store.alarms import AlarmRecord

CLEAR_S = 2.0  # after a condition was last named
AGAIN_S = 60.0  # one that comes again this soon is the same alarm, so that a flicker makes one row
REWORD_S = 5.0  # between two changes of an alarm's message
RETRY_S = 1.0
MAX_UNSTORED = 10_000  # while the database is away; past it, the oldest are only in the log

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Alarm:
    record: AlarmRecord
    named_s: float
    written_s: float = 0.0


class AlarmBook:
    """Alarms that were active at the last stop stay so, until the line has started and nothing names them."""

    def __init__(self, store: Store) -> None:
        self._store = store
        with store.database.read() as connection:
            self.active: tuple[AlarmRecord, ...] = tuple(alarms.active(connection))  # any thread may read it
        self._alarms = {(one.kind, one.subject): _Alarm(one, time.monotonic()) for one in self.active}
        self._unstored: dict[str, AlarmRecord] = {}
        self._changed = threading.Condition()
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="alarms", daemon=True)
        self._thread.start()

    def update(self, conditions: Iterable[Condition], status: Status) -> None:
        """Never waits."""
        now_s = time.monotonic()
        for condition in conditions:
            self._name(condition, status, now_s)
        for key, alarm in list(self._alarms.items()):
            if alarm.record.cleared:
                if now_s - alarm.written_s > AGAIN_S:
                    del self._alarms[key]
            elif status.state == "starting":
                alarm.named_s = now_s
            elif now_s - alarm.named_s > CLEAR_S:
                self._write(alarm, replace(alarm.record, cleared=datetime.now(UTC)))
                log.info("alarm cleared: %s", key[0], extra={"alarm": alarm.record.id, "kind": key[0]})
        self.active = tuple(alarm.record for alarm in self._alarms.values() if not alarm.record.cleared)

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join(2 * RETRY_S)

    def _name(self, condition: Condition, status: Status, now_s: float) -> None:
        assert status.roll_id
        key, words = (condition.kind, condition.subject), (condition.severity, condition.message)
        if (alarm := self._alarms.get(key)) is None:
            place = status.roll_id, status.position_mm
            record = AlarmRecord(uuid4().hex, *key, *words, *place, datetime.now(UTC))
            alarm = self._alarms[key] = _Alarm(record, now_s)
            self._raise(alarm, record)
        alarm.named_s = now_s
        if alarm.record.cleared or words != (alarm.record.severity, alarm.record.message):
            record = replace(alarm.record, severity=condition.severity, message=condition.message)
            if record.cleared:
                self._raise(alarm, replace(record, cleared=None, times=record.times + 1))
            elif now_s - alarm.written_s > REWORD_S:
                self._write(alarm, record)

    def _raise(self, alarm: _Alarm, record: AlarmRecord) -> None:
        self._write(alarm, record)
        level = logging.ERROR if record.severity == "fault" else logging.WARNING
        facts = {"alarm": record.id, "kind": record.kind, "roll_id": record.roll_id}
        log.log(level, "alarm raised: %s: %s", record.kind, record.message, extra=facts)

    def _write(self, alarm: _Alarm, record: AlarmRecord) -> None:
        alarm.record, alarm.written_s = record, time.monotonic()
        with self._changed:
            self._unstored[record.id] = record
            if len(self._unstored) > MAX_UNSTORED:
                del self._unstored[next(iter(self._unstored))]
            self._changed.notify()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._unstored or self._closing)
                records = list(self._unstored.values())
            if not records:
                return
            try:
                with self._store.database.write() as connection:
                    alarms.write(connection, records)
                self._store.changes.note("alarm", (record.id for record in records))
            except StoreError:  # the recorder reports it
                time.sleep(RETRY_S)
                continue
            except Exception:  # what the database will never take must not block later alarms
                log.exception("%d alarms cannot be stored", len(records))
            with self._changed:
                for record in records:
                    if self._unstored.get(record.id) is record:
                        del self._unstored[record.id]
