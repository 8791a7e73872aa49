"""What a station and the plant's service have in common."""

from typing import Protocol

from service.live import Status
from service.plant.status import PlantStatus


class Running(Protocol):
    def status(self) -> Status | PlantStatus:
        """Never waits."""
