"""The main process: the data folder, the API's socket and the supervisor, until it is told to stop."""

import logging
import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import cv2
import uvicorn
from fastapi import FastAPI
from filelock import FileLock, Timeout

from models.recipe import Recipe
from service import posix
from service.api import create_app
from service.errors import ServiceError
from service.line.supervisor import Supervisor
from service.logs import start_logging
from service.station import Api, Station
from service.store import Store

REQUESTS_END_S = 3

log = logging.getLogger(__name__)


def serve(station: Station, recipe: Recipe) -> None:
    start_logging()
    cv2.setNumThreads(1)  # the other cores are the line's
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: signals.append(number))
    with _own(station.data_dir), _bind(station.api) as listener, closing(Store(station.data_dir)) as store:
        supervisor = Supervisor(station, recipe, store)
        with _answering(create_app(store, supervisor, station.api.host), listener):
            supervisor.run(stop=lambda: bool(signals))
    log.info("stopped")


@contextmanager
def _own(data_dir: Path) -> Iterator[None]:
    lock = FileLock(data_dir / "wiresight.lock", blocking=False)
    try:
        data_dir.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout as error:
        raise ServiceError(
            f"another Wiresight is using {data_dir}; stop it, or set another data_dir"
        ) from error
    except OSError as error:
        raise ServiceError(f"data_dir {data_dir} cannot be used: {error.strerror}") from error
    try:
        yield
    finally:
        lock.release()


def _bind(api: Api) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in api.host else socket.AF_INET
        listener = socket.create_server((api.host, api.port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise ServiceError(
            f"cannot listen on {api.host} port {api.port}: {cause}; choose another port"
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener


@contextmanager
def _answering(app: FastAPI, listener: socket.socket) -> Iterator[None]:
    config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=REQUESTS_END_S)
    server = uvicorn.Server(config)

    def answer() -> None:
        posix.yield_to_the_line()
        server.run([listener])

    host, port = listener.getsockname()[:2]
    log.info("listening on http://%s:%d", f"[{host}]" if ":" in host else host, port)
    thread = threading.Thread(target=answer, name="api", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(2 * REQUESTS_END_S)
