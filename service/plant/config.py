"""plant.toml: the plant's database, and the service over it."""

from pathlib import Path
from typing import Any, Literal

from pydantic import model_validator

from models.toml_file import Section, parse_toml, read_file, read_toml
from service.settings.api import Api
from service.settings.database import DatabaseSettings, refuse_misshapen
from service.settings.pictures import PictureKeeping
from service.settings.plant import Plant
from service.station import Station

STATIONS_ONLY = Station.model_fields.keys() - {"format", "plant", "api", "storage"}


class Central(Section):
    format: Literal[1] = 1
    database: DatabaseSettings
    plant: Plant = Plant()
    api: Api = Api()
    storage: PictureKeeping = PictureKeeping()

    @model_validator(mode="before")
    @classmethod
    def _check_tables(cls, values: Any) -> Any:
        if key := next((key for key in values if key in STATIONS_ONLY), None):
            raise ValueError(
                f"{key} belongs in a station's file, which `wiresight run` starts. "
                "The plant's has only [database], [api], [plant] and [storage]"
            )
        if "database" not in values:
            raise ValueError('[database] is missing; under it write url = "postgresql://user@host/database"')
        refuse_misshapen(values, "database")
        for key in ("line", "camera_to_cutter_mm"):
            if isinstance(values.get("plant"), dict) and key in values["plant"]:
                raise ValueError(f"plant.{key} is each station's own, and comes with its records; remove it")
        return values


Site = Station | Central


def load_central(path: Path) -> Central:
    central = read_toml(path, Central)
    _ = central.plant.zone  # better to fail here than in every request
    return central


def is_central(path: Path) -> bool:
    """For the commands that take either file."""
    values = parse_toml(read_file(path), str(path))
    return "database" in values and not {"source", "cameras"} & set(values)
