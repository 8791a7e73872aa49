"""Tells systemd how the service is doing, where systemd has started it."""

import os
import socket
import time
from contextlib import suppress

from service.live import Status
from service.plant.status import PlantStatus

BEAT_S = 1.0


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

    def tell(self, *lines: str) -> None:
        if self._address:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, suppress(OSError):
                sender.sendto("\n".join(lines).encode(errors="replace"), socket.MSG_DONTWAIT, self._address)
