"""One copy of the plant's service, until it is told to stop."""

import logging
import signal
import sys
import time
from contextlib import closing

from service import posix
from service.api.server import answering, listen
from service.logs import start_logging
from service.plant.app import plant_app
from service.plant.config import Central
from service.plant.pulse import Pulse
from service.settings.database import DatabaseSettings
from service.store.postgres.causes import Away
from service.store.postgres.retention import PlantRetention
from service.store.postgres.store import PlantStore
from service.systemd import Systemd

SIGNALS = signal.SIGINT, signal.SIGTERM
TURN_S, RETRY_S = 0.1, 1.0
FAREWELL_S = 0.3  # event streams end at their next beat

log = logging.getLogger(__name__)


def serve(central: Central) -> None:
    posix.share_one_heap()
    start_logging()
    for warning in central.database.warnings:
        log.warning("%s", warning)
    systemd, signals = Systemd(), list[int]()
    for number in SIGNALS:  # this ends a wait, or a migration, which then rolls back
        signal.signal(number, lambda *_: sys.exit(0))
    with (
        closing(_await_store(central.database, systemd)) as store,
        listen(central.api, store, "plant.toml") as listener,
        closing(PlantRetention(store, central.storage)),
        closing(Pulse(store)) as pulse,
    ):
        for number in SIGNALS:
            signal.signal(number, lambda number, _: signals.append(number))
        with answering(plant_app(store, pulse, central), listener, central.api, beside_line=False) as api:
            pulse.warnings = lambda: [*central.database.warnings, *(one.message for one in api.conditions())]
            while not signals:
                if api.turns():
                    systemd.beat(pulse.status())
                time.sleep(TURN_S)
            pulse.stopping = True
            systemd.tell("STOPPING=1")
            time.sleep(FAREWELL_S)
    log.info("stopped")


def _await_store(settings: DatabaseSettings, systemd: Systemd) -> PlantStore:
    """After a power cut the database may come later. A wrong login or setting is not waited out."""
    told = None
    while True:
        try:
            return PlantStore(settings)
        except Away as error:
            if told != (told := str(error)):
                log.warning("waiting for the database: %s", told)
                systemd.tell(f"STATUS=waiting: {told}")
        time.sleep(RETRY_S)
