"""The REST API. `assembly` holds what a station and the plant share."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fastapi import FastAPI

    from service.live import Line
    from service.recipes import Recipes
    from service.station import Station
    from service.store import Store


def create_app(store: "Store", line: "Line", station: "Station", shelf: "Recipes") -> "FastAPI":
    from service.api.station_app import station_app  # here, so that the plant's service loads no nets

    return station_app(store, line, station, shelf)
