"""What a client needs to show the records as the plant does."""

from datetime import time

from fastapi import APIRouter
from pydantic import BaseModel, Field

from service.api.filters import CLASSES
from service.api.inputs import TheStation, TheStore
from service.plant.config import Central
from service.store import defects, stations

router = APIRouter(tags=["station"])


class PlantSettings(BaseModel):
    name: str | None
    line: str | None
    time_zone: str = Field(description="Times are shown in it, and a filter without a zone means it")
    shifts: dict[str, time] = Field(description="When each starts; it lasts until the next does")
    classes: list[str] = Field(description="The built-in ones, then the plant's own that are on record")
    stations: list[str] | None = Field(description="Their names. Null at a station")


@router.get("/plant")
def get_plant(station: TheStation, store: TheStore) -> PlantSettings:
    plant = station.plant
    with store.database.read() as connection:
        classes = list(dict.fromkeys([*CLASSES, *defects.classes(connection)]))
        names = [row["name"] for row in stations.every(connection)] if isinstance(station, Central) else None
    zone = plant.zone.key or "UTC"
    return PlantSettings(
        name=plant.name, line=plant.line, time_zone=zone, shifts=plant.shifts, classes=classes, stations=names
    )
