"""Tells systemd how the service is doing, where systemd has started it."""

import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from service.plant.status import PlantStatus
from service.status import Status

BEAT_S = 1.0
ASK_S, MORE_S = 30.0, 900  # how often a long start asks for more time, and for how much


class Systemd:
    def __init__(self) -> None:
        address = os.environ.pop("NOTIFY_SOCKET", "")  # the children have nothing to tell
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._due_s = 0.0

    def beat(self, status: Status | PlantStatus) -> None:
        if time.monotonic() >= self._due_s:
            self._due_s = time.monotonic() + BEAT_S
            words = " ".join(": ".join(filter(None, (status.state, status.reason))).split())
            self.tell("READY=1", "WATCHDOG=1", f"STATUS={words[:200]}")

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """The start does not time out in here. A migration that is cut short would begin anew without end."""
        done = threading.Event()

        def ask() -> None:
            while not done.wait(ASK_S):
                self.tell(f"EXTEND_TIMEOUT_USEC={MORE_S * 1_000_000}", "STATUS=opening the database")

        threading.Thread(target=ask, name="systemd", daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def tell(self, *lines: str) -> None:
        if self._address:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, suppress(OSError):
                sender.sendto("\n".join(lines).encode(errors="replace"), socket.MSG_DONTWAIT, self._address)
