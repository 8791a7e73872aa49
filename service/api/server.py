"""The API's socket and thread."""

import asyncio
import logging
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

import anyio.to_thread
import uvicorn
from fastapi import FastAPI

from service import posix
from service.alarms import Watch
from service.api.connections import MAX_CONNECTIONS, Connections
from service.api.pacing import PacedSelector
from service.api.sizes import MAX_HEAD_BYTES, PIECE_BYTES
from service.errors import ServiceError
from service.listening import open_port
from service.loopback import is_loopback
from service.settings.api import Api
from service.store import AnyStore, tokens

if TYPE_CHECKING:
    from service.access.tls import Tls

REQUESTS_END_S = 3
STUCK_S = 20
RENEW_S = 10
THREADS = 12  # 8 may wait for recipes; each busy one makes the recorder wait longer for Python's lock

log = logging.getLogger(__name__)


class Answering(NamedTuple):
    turns: Callable[[], bool]  # whether the server's loop still does
    conditions: Watch
    url: str


def listen(api: Api, store: AnyStore, file: str = "station.toml") -> socket.socket:
    """Raises `ServiceError` for whatever would keep the API from answering, or from answering safely."""
    if api.needs_token:
        _insist_on_a_token(api, store, file)
    _tls(api)
    return open_port("api", api.host, api.port, 2 * MAX_CONNECTIONS, 2 * PIECE_BYTES)


@contextmanager
def answering(
    app: FastAPI, listener: socket.socket, api: Api, *, beside_line: bool = True
) -> Iterator[Answering]:
    tls = _tls(api)
    server = _Server(app, listener, tls)

    def answer() -> None:
        if beside_line:
            posix.yield_to_the_line()
        selector = PacedSelector() if beside_line else None
        with asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(selector)) as runner:
            runner.run(server.serve(sockets=[]))

    host, port = listener.getsockname()[:2]
    url = "{}://{}:{}".format("https" if tls else "http", f"[{host}]" if ":" in host else host, port)
    log.info("listening on %s", url)
    if not tls and not is_loopback(host):
        log.warning("tokens cross the network in clear text; set tls_certificate and tls_key under [api]")
    thread = threading.Thread(target=answer, name="api", daemon=True)
    thread.start()
    try:
        yield Answering(
            lambda: thread.is_alive() and time.monotonic() - server.turned_s < STUCK_S,
            lambda: tls.conditions if tls else (),
            url,
        )
    finally:
        server.should_exit = True
        thread.join(2 * REQUESTS_END_S)


class _Server(uvicorn.Server):
    """Uvicorn, on the connections that `Connections` lets in."""

    def __init__(self, app: FastAPI, listener: socket.socket, tls: "Tls | None") -> None:
        config = uvicorn.Config(
            app,
            http="h11",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            h11_max_incomplete_event_size=MAX_HEAD_BYTES,
            limit_concurrency=2 * MAX_CONNECTIONS,  # a request can outlive its connection
            timeout_graceful_shutdown=REQUESTS_END_S,
        )
        super().__init__(config)
        self.turned_s = time.monotonic()
        self._listener, self._tls = listener, tls
        self._connections = Connections(self, lambda: tls.context if tls else None)

    async def main_loop(self) -> None:
        anyio.to_thread.current_default_thread_limiter().total_tokens = THREADS
        async with anyio.create_task_group() as group:  # if one fails, the thread ends and the check says so
            group.start_soon(self._connections.accept, self._listener)
            group.start_soon(self._renew_certificate)
            await super().main_loop()
            self._connections.drop_stalled()
            group.cancel_scope.cancel()

    async def on_tick(self, counter: int) -> bool:
        self.turned_s = time.monotonic()
        self._connections.drop_overdue()
        return await super().on_tick(counter)

    async def _renew_certificate(self) -> None:
        while self._tls:
            await asyncio.to_thread(self._tls.renew)
            await asyncio.sleep(RENEW_S)


def _insist_on_a_token(api: Api, store: AnyStore, file: str) -> None:
    with store.database.read() as connection:
        if tokens.callers(connection):
            return
    why = "api.require_token is set" if api.require_token else f"other machines can reach {api.host}"
    raise ServiceError(
        f"{why}, so the API needs a token, and has no live one. Create one, with the file that starts it:\n"
        f"  wiresight token create NAME --role admin --config {file}"
    )


def _tls(api: Api) -> "Tls | None":
    if not (api.tls_certificate and api.tls_key):
        return None
    from service.access.tls import Tls  # its library takes 7 MB

    return Tls(api.tls_certificate, api.tls_key)
