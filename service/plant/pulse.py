"""Asks the database once a second, so that the status and the probes never wait for it."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import get_args

from service.plant import overview
from service.plant.status import Health, PlantStatus
from service.store import StoreError, alarms
from service.store.postgres.store import PlantStore

EVERY_S = 1.0
SILENT_S = 5.0  # a frozen server, or a cut cable, gives no error
VERSION = version("wiresight")

log = logging.getLogger(__name__)


class Pulse:
    def __init__(self, store: PlantStore) -> None:
        self.stopping = False
        self.warnings: Callable[[], Sequence[str]] = tuple
        self.stations: Sequence[overview.Heard] = ()  # as last read
        self._store, self._closed = store, threading.Event()
        self._status, self._taken_s = PlantStatus(state="serving", version=VERSION), 0.0
        self._take()
        self._thread = threading.Thread(target=self._keep_taking, name="pulse", daemon=True)
        self._thread.start()

    def status(self) -> PlantStatus:
        status = self._status
        if status.ready and time.monotonic() - self._taken_s > SILENT_S:
            status = _fault(f"{self._store.database.name}: no answer for over {SILENT_S:g} s")
        state = "stopping" if self.stopping else status.state
        return status.model_copy(update={"state": state, "warnings": list(self.warnings())})

    def close(self) -> None:
        self._closed.set()
        self._thread.join(EVERY_S)

    def _keep_taking(self) -> None:
        while not self._closed.wait(EVERY_S):
            try:
                self._take()
            except Exception:  # the status turns into a fault by its age
                log.exception("the stations cannot be read")

    def _take(self) -> None:
        try:
            self._store.check()
            with self._store.database.read() as connection:
                self.stations, active = overview.heard(connection), alarms.count_active(connection)
        except StoreError as error:
            status = _fault(str(error))
        else:
            counts = Counter(station.health for station in self.stations)
            status = PlantStatus(
                state="serving",
                version=VERSION,
                stations={health: counts[health] for health in get_args(Health)},
                active_alarms=active,
                waiting=sum(station.waiting for station in self.stations),
            )
        if status.reason and status.reason != self._status.reason:
            log.error("%s", status.reason)
        elif status.ready and not self._status.ready:
            log.info("%s answers again", self._store.database.name)
        self._taken_s, self._status = time.monotonic(), status


def _fault(reason: str) -> PlantStatus:
    return PlantStatus(state="fault", reason=reason, version=VERSION)
