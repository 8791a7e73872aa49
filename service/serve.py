"""The main process: the data folder, the API and the supervisor, until it is told to stop."""

import logging
import signal
from collections.abc import Callable
from contextlib import closing

import cv2

from models.recipe import Recipe
from service import posix
from service.api import create_app
from service.api.server import answering, listen
from service.data_dir import own
from service.forward.running import forwarding
from service.lifetimes import on_record
from service.line.supervisor import Supervisor
from service.logs import start_logging
from service.mqtt.publishing import publishing
from service.plc.link import Link
from service.recipes import Recipes
from service.station import Station
from service.status import Status
from service.store import Store
from service.store.retention import Retention
from service.systemd import Systemd

log = logging.getLogger(__name__)


def serve(station: Station, recipe: Recipe, listening: Callable[[Store, str], None] | None = None) -> None:
    """`listening` gets the API's address, once a roll is open."""
    posix.share_one_heap()
    start_logging()
    cv2.setNumThreads(1)  # the other cores are the line's
    systemd, signals = Systemd(), list[int]()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: signals.append(number))
    with (
        own(station.data_dir),
        closing(_opened(station, systemd)) as store,
        listen(station.api, store) as listener,
        closing(Retention(store, station.storage)) as retention,
        on_record(store) as events,
    ):
        recipes = Recipes(station, recipe, store)
        supervisor = Supervisor(station, recipe, recipes.current, store)
        app = create_app(store, supervisor, station, recipes)
        plc = Link(station, store, supervisor, recipes)
        with (
            publishing(store, supervisor, station.mqtt) as mqtt_watch,
            forwarding(store, supervisor, station) as forward_watch,
            recipes.steering(supervisor),
            plc.running(app.state.roll_lock),
            answering(app, listener, station.api) as api,
        ):
            if listening:
                listening(store, api.url)
            posix.return_freed_memory()

            def go_on(status: Status) -> bool:
                """Between two calls the supervisor has heard from its children, or dealt with them."""
                plc.turn(status, stopping := bool(signals))
                if stopping:
                    systemd.tell("STOPPING=1")
                elif api.turns():
                    systemd.beat(status)
                return not stopping

            supervisor.run(
                go_on,
                (
                    events.conditions,
                    retention.conditions,
                    recipes.conditions,
                    api.conditions,
                    plc.conditions,
                    mqtt_watch,
                    forward_watch,
                ),
            )
    log.info("stopped")


def _opened(station: Station, systemd: Systemd) -> Store:
    with systemd.waiting():
        return Store(station.data_dir)
