"""The live tokens, read again whenever a request finds them stale."""

import asyncio
import logging
import time

from service.access import Caller
from service.store import AnyStore, StoreError, tokens

FRESH_S = 0.25  # so a flood of requests costs four reads a second
HURRY_S = 1

log = logging.getLogger(__name__)


class Keyring:
    """For the event loop's thread."""

    def __init__(self, store: AnyStore) -> None:
        self._store = store
        self._callers = self._read()
        self._reading: asyncio.Task[bool] | None = None
        self._began_s = 0.0
        self.problem: str | None = None  # why the last reading failed

    def find(self, secret: str) -> Caller | None:
        """By the last reading that succeeded."""
        return self._callers.get(tokens.digest(secret))

    async def refresh(self, hurry: bool) -> bool:
        """False if the database fails or, in a hurry, keeps us waiting."""
        now_s = time.monotonic()
        if self._reading is None or (self._reading.done() and now_s - self._began_s >= FRESH_S):
            self._reading, self._began_s = asyncio.create_task(self._replace()), now_s
        reading = self._reading
        if not reading.done():
            await asyncio.wait([reading], timeout=max(0, self._began_s + HURRY_S - now_s) if hurry else None)
        return reading.done() and reading.result()

    async def _replace(self) -> bool:
        try:
            # Not in the routes' threads, which may all be waiting for a locked database.
            self._callers, self.problem = await asyncio.to_thread(self._read), None
        except StoreError as error:
            if self.problem is None:
                log.warning("tokens cannot be checked, so known ones see only the status: %s", error)
            self.problem = str(error)
        return self.problem is None

    def _read(self) -> dict[str, Caller]:
        self._store.database.check()  # a file put in its place would take revocations that we never see
        with self._store.database.read() as connection:
            return tokens.callers(connection)
