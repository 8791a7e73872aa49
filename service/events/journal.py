"""The latest events as they go over the wire, for all clients to read at their own pace."""

import re
import secrets
from collections import deque
from typing import Literal

from pydantic import BaseModel

Name = Literal["ready", "reset", "status", "defect", "roll", "alarm", "recipe"]
Event = tuple[Name, str]  # the data is one line of JSON

MAX_BYTES = 8 << 20
BATCH_BYTES = 64 << 10  # all that a client which does not read can hold


class Reset(BaseModel):
    """Changes were missed: load again what is shown."""

    reason: Literal["unknown_id", "too_old", "bulk_change", "periodic"]


def event(name: Name, record: BaseModel) -> Event:
    return name, record.model_dump_json(by_alias=True)


def on_the_wire(name: Name, data: str, event_id: str | None = None) -> bytes:
    numbered = f"id: {event_id}\n" if event_id else ""
    return f"event: {name}\n{numbered}data: {data}\n\n".encode()


class Journal:
    """A place in it is the number of the last event that a client has."""

    def __init__(self) -> None:
        self.head = 0
        self._run = secrets.token_hex(4)  # tells apart the ids from before a restart
        self._events: deque[bytes] = deque()
        self._size_bytes = 0

    def add(self, name: Name, data: str) -> None:
        self.head += 1
        self._events.append(self._numbered(name, data, self.head))
        self._size_bytes += len(self._events[-1])
        while self._size_bytes > MAX_BYTES:
            self._size_bytes -= len(self._events.popleft())

    def begin(self, last_id: str | None) -> tuple[bytes, int]:
        """A stream's first event, and its place after that."""
        place = self.head
        if last_id:
            ours = re.fullmatch(rf"{self._run}-([0-9]{{1,18}})", last_id)
            if not ours or (place := int(ours[1])) > self.head:
                return self._reset(Reset(reason="unknown_id"))
        return self._numbered("ready", "{}", place), place

    def after(self, place: int) -> tuple[bytes, int]:
        """Some of what follows, and the place after that."""
        if self.head - place > len(self._events):
            return self._reset(Reset(reason="too_old"))
        batch = bytearray()
        while place < self.head and len(batch) < BATCH_BYTES:
            batch += self._events[place - self.head]
            place += 1
        return bytes(batch), place

    def _reset(self, why: Reset) -> tuple[bytes, int]:
        return self._numbered(*event("reset", why), self.head), self.head

    def _numbered(self, name: Name, data: str, place: int) -> bytes:
        return on_the_wire(name, data, f"{self._run}-{place}")
