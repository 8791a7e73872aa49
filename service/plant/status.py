"""How one copy of the plant's service is doing."""

from typing import Literal

from pydantic import BaseModel, Field

# The worst first.
Health = Literal["silent", "fault", "stopped", "warning", "ok"]


class PlantStatus(BaseModel):
    state: Literal["serving", "fault", "stopping"]
    reason: str | None = Field(default=None, description="Why the database cannot be read, while it cannot")
    version: str
    warnings: list[str] = Field(default=[], description="Of this copy, such as a certificate that ends soon")
    stations: dict[Health, int] | None = Field(
        default=None, description="How many there are of each `health`; null while that cannot be read"
    )
    active_alarms: int | None = Field(default=None, description="Of all stations")
    waiting: int | None = Field(default=None, description="Records that stations have yet to forward")

    @property
    def ready(self) -> bool:
        return self.state == "serving"
