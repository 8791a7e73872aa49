"""Picks one frame that passed for each metre of a roll."""

import math
from collections import deque
from datetime import datetime

from models.findings import Pixels
from service.records import Reference

WAITING = 8


class References:
    def __init__(self, cameras: int) -> None:
        self._cameras = cameras
        self._waiting: deque[Reference] = deque(maxlen=WAITING)
        self._metres: set[int] = set()

    def offer(self, top_mm: float, pixels: Pixels, now: datetime, lane: int, camera: str | None) -> None:
        """Cameras take turns, and half-way through its metre any other may stand in."""
        metre = math.floor(top_mm / 1000)
        if metre not in self._metres and (metre % self._cameras == lane or top_mm % 1000 >= 500):
            self._metres.add(metre)
            self._waiting.append(Reference(metre, top_mm, now, pixels.copy(), camera))

    def forget(self, before_mm: float) -> None:
        self._metres = {metre for metre in self._metres if metre + 1 > before_mm / 1000}

    def take(self) -> tuple[Reference, ...]:
        taken = tuple(self._waiting)
        self._waiting.clear()
        return taken
