"""Keeps the plant's database supplied, on a thread of its own that nothing waits for."""

import logging
import math
import threading
import time
from contextlib import closing, suppress

from service.alarms import Condition
from service.grading.outfit import Outfit
from service.live import Line, LineUnavailable
from service.settings.forward import Forward
from service.station import Station
from service.status import ForwardStatus, Status
from service.store import Store, StoreError
from service.store.plant.admission import Sender
from service.store.plant.exchange import Exchange
from service.store.postgres import PostgresDatabase

BEAT_S = 1.0
CPU_SHARE = 0.15  # of one core, while a backlog drains; the thread shares Python's lock with the recorder
RETRY_S, MAX_RETRY_S = 0.25, 5.0
STATEMENT_S = 30.0
GRACE_S = 5.0  # a server that restarts within it raises no alarm
SILENT_S = 10.0  # a batch that takes longer does
BEHIND_S = 600.0  # and so does a backlog that has not drained by then
CLOCK_S = 60.0  # between the station's and the database's
STOP_S = 2.0

log = logging.getLogger(__name__)


class Link:
    def __init__(self, store: Store, line: Line, station: Station, settings: Forward) -> None:
        self._store, self._line, self._settings = store, line, settings
        self._database = PostgresDatabase(settings, statement_s=STATEMENT_S)
        plant, outfit = station.plant.model_dump(mode="json"), Outfit.of(station).model_dump(mode="json")
        self._sender = Sender(settings.name, plant, outfit, settings.take_over)
        self._exchange: Exchange | None = None
        with suppress(StoreError):  # a full disk must not keep the line off; the thread tries again
            self._enrol()
        self._connected = False
        self._error: str | None = None
        self._failing_s = self._step_s = math.inf  # since when
        self._level_s = time.monotonic()  # when nothing last waited
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="forward", daemon=True)
        self._thread.start()

    def annotate(self, status: Status) -> None:
        exchange, error = self._exchange, self._trouble()
        status.forward = ForwardStatus(
            database=str(self._settings.address),
            name=self._settings.name,
            connected=self._connected and not error,
            waiting=exchange.waiting if exchange else 0,
            behind_s=max(0.0, round(time.monotonic() - self._level_s - BEAT_S)),
            sent=exchange.sent if exchange else 0,
            refused=exchange.refused if exchange else 0,
            error=error,
        )

    def conditions(self) -> list[Condition]:
        found, exchange, now_s = list[Condition](), self._exchange, time.monotonic()
        if error := self._trouble():
            if now_s - min(self._failing_s, self._step_s) > GRACE_S:
                found.append(Condition("forward_down", "warning", f"{error}. Records wait on the disk"))
        elif exchange and exchange.waiting and now_s - self._level_s > BEHIND_S:
            message = (
                f"the plant's database is over {BEHIND_S / 60:g} minutes behind, and catching up. "
                "If `waiting` in the status does not fall, check the network and the server's load"
            )
            found.append(Condition("forward_behind", "warning", message))
        if exchange and exchange.refused:
            message = (
                "the plant's database refuses some records, so their rolls cannot be released there. "
                f"They are kept, and tried again. Mend the cause at the server: {exchange.refusal}"
            )
            found.append(Condition("forward_refused", "warning", message))
        if exchange and abs(exchange.ahead_s) > CLOCK_S:
            hours, minutes = divmod(round(abs(exchange.ahead_s) / 60), 60)
            message = (
                f"this station's clock is {hours} h {minutes} min "
                f"{'ahead of' if exchange.ahead_s > 0 else 'behind'} that of the plant's database, so its "
                "records may count in the wrong shift there. Give both the same time server"
            )
            found.append(Condition("forward_clock", "warning", message))
        return found

    def close(self) -> None:
        """A working server gets a moment for the last records. The rest wait for the next start."""
        self._closing.set()
        if self._connected and not self._trouble():
            self._thread.join(STOP_S)

    def _trouble(self) -> str | None:
        silent = time.monotonic() - self._step_s > SILENT_S
        return self._error or (f"{self._database.name} is slow to answer; check it" if silent else None)

    def _enrol(self) -> Exchange:
        if self._exchange is None:
            self._exchange = Exchange(self._store, self._database, self._sender, self._settled)
        return self._exchange

    def _settled(self) -> bool:
        """A roll is closed a moment before its last records are stored."""
        try:
            self._line.settle()
        except LineUnavailable:
            return self._closing.is_set()  # the line has stopped by then
        return True

    def _run(self) -> None:
        retry_s = RETRY_S
        with closing(self._database):
            while not self._closing.is_set():
                began_cpu_s = time.thread_time()
                more = self._step()
                rest_s = (time.thread_time() - began_cpu_s) * (1 / CPU_SHARE - 1) if more else BEAT_S
                retry_s = min(2 * retry_s, MAX_RETRY_S) if self._error else RETRY_S
                self._closing.wait(retry_s if self._error else rest_s)
            until_s, more = time.monotonic() + STOP_S / 2, self._connected
            while more and time.monotonic() < until_s:
                more = self._step()
            with suppress(StoreError):
                self._enrol().rest()

    def _step(self) -> bool:
        self._step_s = time.monotonic()
        try:
            more = self._enrol().step(self._line.status().model_dump(mode="json", by_alias=True))
        except Exception as error:
            self._fail(error)
            return False
        finally:
            self._step_s = math.inf
        if self._error:
            log.info("%s takes records again", self._database.name)
        self._connected, self._error, self._failing_s = True, None, math.inf
        if not more:
            self._level_s = time.monotonic()
        return more

    def _fail(self, error: Exception) -> None:
        foreseen = isinstance(error, StoreError)
        words = (
            str(error) if foreseen else f"forwarding failed ({type(error).__name__}); the log has the cause"
        )
        if words != self._error:
            log.warning(
                "cannot forward, and will keep trying: %s", words, exc_info=None if foreseen else error
            )
        self._connected, self._error, self._failing_s = False, words, min(self._failing_s, self._step_s)
        with suppress(StoreError):
            if self._exchange:
                self._exchange.count()
