"""What a station and the plant's service have in common."""

from typing import Protocol

from service.plant.status import PlantStatus
from service.status import Status


class Running(Protocol):
    def status(self) -> Status | PlantStatus:
        """Never waits."""
