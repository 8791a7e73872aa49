"""One beat for all streams. It runs only while there is one, and never waits for a client."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager

from service.events.journal import Event, Journal, event, on_the_wire
from service.running import Running
from service.store import StoreError

BEAT_S = 0.25
CATCH_UP_S = 1.0  # how long a new stream waits for the database


class Feed:
    """For the event loop's thread. `read` gives what has changed since it last did."""

    def __init__(self, service: Running, read: Callable[[], list[Event]]) -> None:
        self._service, self._read = service, read
        self.streams = 0
        self._journal = Journal()
        self._status, self._stopping = b"", False
        self._beats = 0
        self._news = asyncio.Event()
        self._beating: asyncio.Task[None] | None = None
        self._reading: asyncio.Task[None] | None = None

    @contextmanager
    def place(self) -> Iterator[None]:
        """Hold one for as long as a stream lasts."""
        self.streams += 1
        try:
            if self._beating is None or self._beating.done():
                self._beat()
                self._beating = asyncio.create_task(self._keep_beating())
            yield
        finally:
            self.streams -= 1

    async def open(
        self, last_id: str | None, admitted: Callable[[], Awaitable[bool]]
    ) -> AsyncIterator[bytes]:
        """The stream has all that is committed after this returns."""
        if self._reading:  # what happened while nobody listened is no news to a new client
            await asyncio.wait([self._reading], timeout=CATCH_UP_S)
        return self._stream(*self._journal.begin(last_id), admitted)

    async def _stream(
        self, first: bytes, place: int, admitted: Callable[[], Awaitable[bool]]
    ) -> AsyncIterator[bytes]:
        beats = None
        while await admitted():
            news, stopping = self._news, self._stopping
            batch, place = self._journal.after(place)
            status, beats = b"" if beats == self._beats else self._status, self._beats
            if chunk := first + batch + status:
                yield chunk
            first = b""
            if stopping:
                return
            if place == self._journal.head:
                await news.wait()

    async def _keep_beating(self) -> None:
        while True:
            await asyncio.sleep(BEAT_S)
            if not self.streams:
                return
            self._beat()

    def _beat(self) -> None:
        """The status goes on while the database keeps a reading waiting."""
        status = self._service.status()
        self._status, self._stopping = on_the_wire(*event("status", status)), status.state == "stopping"
        self._beats += 1
        if self._reading is None or self._reading.done():
            self._reading = asyncio.create_task(self._catch_up())
        self._wake()

    async def _catch_up(self) -> None:
        try:
            # Not in the routes' threads, which may all be waiting for a locked database.
            events = await asyncio.to_thread(self._read)
        except StoreError:  # the status reports it, and the changes wait
            return
        for name, data in events:
            self._journal.add(name, data)
        if events:
            self._wake()

    def _wake(self) -> None:
        self._news.set()
        self._news = asyncio.Event()
