"""What a grade, a cut plan and a report need to know of the station that inspected the roll."""

from datetime import date
from typing import Self

from pydantic import BaseModel

from service.grading.report import ReportPlant
from service.station import QUARTER_TURNS, Station


class Outfit(BaseModel):
    """Stations of several releases forward it as JSON, so add fields with defaults."""

    plant: ReportPlant
    position: str = "trigger"  # the kind. With no [position], frames are counted as an encoder's steps are.
    view_px: int = 0  # across; 0 where the station's file does not say
    mm_per_px: float | None = None  # as calibrated
    calibration_date: date | None = None

    @classmethod
    def of(cls, station: Station) -> Self:
        zone, size_px = station.plant.zone, station.camera_optics.size_px or station.size_px
        dates = [view.calibration.date if view.calibration else None for view in station.views]
        return cls(
            plant=ReportPlant.model_validate(dict(station.plant) | {"time_zone": zone.key or "UTC"}),
            position=station.position.kind if station.position else "trigger",
            view_px=size_px[QUARTER_TURNS[station.mesh_moves] % 2] if size_px else 0,
            mm_per_px=station.mm_per_px,
            calibration_date=min(filter(None, dates)) if all(dates) else None,
        )
