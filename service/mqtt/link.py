"""Keeps the broker supplied, on a thread of its own that nothing waits for."""

import logging
import math
import threading
import time
from collections import deque
from contextlib import closing, suppress

from service.alarms import Condition
from service.api.rolls import Roll
from service.live import Line
from service.mqtt.credentials import BrokerError
from service.mqtt.messages import Messages
from service.mqtt.reader import Reader
from service.mqtt.session import Refused, Session
from service.settings.mqtt import Mqtt
from service.status import MqttStatus, Status
from service.store import Store, StoreError, outbox, rolls

BEAT_S = 0.2
BATCH = 200
STATE_S, STATE_APART_S = 5.0, 1.0  # the longest and the shortest time between two states
RETRY_S, MAX_RETRY_S = 0.25, 5.0
GRACE_S = 3.0  # a broker that restarts within it raises no alarm
LOSSES, LOSSES_S = 4, 60.0  # unless it happens this often
STOP_S = 1.0
MANY = 100_000  # waiting messages that raise an alarm

log = logging.getLogger(__name__)


class Link:
    def __init__(self, store: Store, line: Line, settings: Mqtt) -> None:
        self._store, self._line, self._settings = store, line, settings
        with store.database.read() as connection:
            self._station_id = outbox.station_id(connection)
        self._messages = Messages(settings, self._station_id)
        self._reader: Reader | None = None
        with suppress(StoreError):  # a full disk must not keep the line off; the thread tries again
            self._enrol()
        self._connected, self._sent = False, 0
        self._error: str | None = None
        self._failing_s, self._retry_s = math.inf, RETRY_S
        self._lost_s = deque([-math.inf] * LOSSES, maxlen=LOSSES)
        self._gist: object = None
        self._stated_s = -math.inf
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)
        self._thread.start()

    def annotate(self, status: Status) -> None:
        status.mqtt = MqttStatus(
            broker=self._settings.broker,
            topic=self._messages.topic,
            station=self._station_id,
            connected=self._connected,
            waiting=self._reader.waiting if self._reader else 0,
            sent=self._sent,
            error=self._error,
        )

    def conditions(self) -> list[Condition]:
        found, broker = list[Condition](), f"MQTT broker {self._settings.broker}"
        if (error := self._error) and time.monotonic() - self._failing_s > GRACE_S:
            found.append(Condition("mqtt_down", "warning", f"{broker}: {error}. Records wait on the disk"))
        elif time.monotonic() - self._lost_s[0] < LOSSES_S:
            message = f"{broker} keeps dropping the connection; check that no other client has this client_id"
            found.append(Condition("mqtt_down", "warning", message))
        if self._reader and self._reader.waiting >= MANY:
            message = f"over {MANY:,} messages wait for {broker}; none is dropped, but they take disk space"
            found.append(Condition("mqtt_backlog", "warning", message))
        if record := self._messages.take_unreadable():
            message = f"{record} cannot be read, so its MQTT message has no record; see the log"
            found.append(Condition("mqtt_unsent", "warning", message))
        return found

    def close(self) -> None:
        """A working broker gets a moment for the last records. The rest wait for the next start."""
        self._closing.set()
        if self._connected and not self._error:
            self._thread.join(STOP_S)

    def _enrol(self) -> Reader:
        if self._reader is None:
            self._reader = Reader(self._store, self._line, self._messages, history=self._settings.history)
        return self._reader

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                self._connect(self._enrol())
            except (BrokerError, StoreError) as error:
                self._fail(str(error))
            except Exception as error:
                log.exception("the MQTT link failed")
                self._fail(f"the link failed ({type(error).__name__}); the log has the cause")
            self._closing.wait(self._retry_s)

    def _connect(self, reader: Reader) -> None:
        reader.keep_books()
        with closing(Session(self._settings, self._messages.client_id, self._messages.will())) as session:
            try:
                session.connect()
                self._connected, self._stated_s = True, -math.inf
                self._supply(session, reader)
            except BrokerError as error:
                if not isinstance(error, Refused):  # a broker that refuses is alive, and has what it took
                    reader.rewind()
                    if self._connected:
                        self._lost_s.append(time.monotonic())
                raise
            finally:
                self._connected = False

    def _supply(self, session: Session, reader: Reader) -> None:
        while not self._closing.is_set():
            self._state(session, reader)
            more = self._send(session, reader, last=False)
            reader.keep_books()
            until_s = time.monotonic() + (0 if more else BEAT_S)
            while not self._closing.is_set() and (left_s := until_s - time.monotonic()) > 0:
                session.idle(left_s)
        self._send(session, reader, last=True)
        list(session.send([self._messages.stopped()]))
        session.goodbye()
        reader.finish()

    def _send(self, session: Session, reader: Reader, *, last: bool) -> bool:
        """True if more may wait. Trouble is over once the message that met it has gone through, alone."""
        limit, at_front = 1 if self._error else BATCH, reader.at_front
        try:
            batch = reader.take(limit, last=last)
        except StoreError as error:  # the state goes on, and tells of it
            self._fail(str(error))
            return False
        for index in session.send([publication for _, publication in batch]):
            reader.acknowledged(batch[index][0])
            self._sent += 1
        if self._error and (at_front or not batch):
            log.info("the MQTT broker %s takes messages again", self._settings.broker)
            self._error, self._failing_s, self._retry_s = None, math.inf, RETRY_S
        return len(batch) == limit

    def _state(self, session: Session, reader: Reader) -> None:
        if (age_s := time.monotonic() - self._stated_s) < STATE_APART_S:
            return
        status, roll = self._line.status(), None
        alarms = [alarm.id for alarm in status.alarms]
        gist = status.state, status.reason_code, status.ready, status.roll_id, status.recipe_version, alarms
        if gist != self._gist or age_s >= STATE_S:
            self.annotate(status)
            with suppress(StoreError), self._store.database.read() as connection:
                roll = rolls.find(connection, status.roll_id or 0)
            list(session.send([self._messages.online(status, Roll.of(roll) if roll else None)]))
            reader.acknowledged(None)
            self._gist, self._stated_s = gist, time.monotonic()

    def _fail(self, error: str) -> None:
        if error != self._error:
            log.warning("MQTT broker %s: %s", self._settings.broker, error)
        self._error, self._failing_s = error, min(self._failing_s, time.monotonic())
        self._retry_s = min(2 * self._retry_s, MAX_RETRY_S)
