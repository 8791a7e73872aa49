"""What routes are handed: the store, the line, and values that are safe to put in a query."""

import re
from contextvars import ContextVar
from datetime import datetime
from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import Depends, HTTPException, Query, Request
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from service import plant_time
from service.live import Line
from service.plant.config import Site
from service.running import Running
from service.store import AnyStore, Store

PREFIX = "/api/v1"
_ZONE = ContextVar[ZoneInfo]("zone")  # FastAPI gives a validator no way to the request


async def _store(request: Request) -> Store:
    store: Store = request.app.state.store
    return store


async def _site(request: Request) -> Site:
    site: Site = request.app.state.station
    return site


async def _service(request: Request) -> Running:
    service: Running = request.app.state.service
    return service


async def _line(request: Request) -> Line:
    line: Line = request.app.state.line
    return line


def _storable(text: str) -> str:
    if re.search("[\0\ud800-\udfff]", text):
        raise ValueError("holds a NUL or half of a surrogate pair")
    return text


def _moment(text: object) -> datetime:
    # A + that was not escaped in the URL arrives as a space.
    text = re.sub(r"(\d\d:\d\d(?::[\d.]+)?) (\d\d(?::?\d\d)?)$", r"\1+\2", str(text).strip())
    return plant_time.in_utc(plant_time.parse(text), _ZONE.get())


TheStore = Annotated[AnyStore, Depends(_store)]
TheStation = Annotated[Site, Depends(_site)]  # or the plant's file
TheService = Annotated[Running, Depends(_service)]
# Only for the routes that the plant does not have.
StationStore = Annotated[Store, Depends(_store)]
TheLine = Annotated[Line, Depends(_line)]

Storable = AfterValidator(_storable)
Name = Annotated[str, Field(max_length=200), Storable]
Serial = Annotated[int, Field(ge=1, lt=2**53)]
Moment = Annotated[datetime, BeforeValidator(_moment)]


class Strict(BaseModel):
    """A mistyped name is an error, because ignoring a filter would answer with everything."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


NoQuery = Annotated[Strict, Query()]


async def use_plant_zone(station: TheStation) -> None:
    """For a `Moment` that has no zone."""
    _ZONE.set(station.plant.zone)


async def refuse_repeats(request: Request) -> None:
    """Only the last of a repeated parameter would count."""
    names = [name for name, _ in request.query_params.multi_items()]
    if len(names) > len(set(names)):
        raise HTTPException(422, "a query parameter is repeated; give each one once")
