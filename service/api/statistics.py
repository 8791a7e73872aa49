"""Statistics over the defects and the measurements."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query
from pydantic import Field
from sqlalchemy import Connection

from service import posix
from service.api.filters import DefectFilters, Ranges
from service.api.inputs import Moment, Name, Serial, TheStation, TheStore
from service.api.turns import Answer, Workers
from service.plant.config import Site
from service.statistics.answers import Bucket, Control, Density, Lanes, Pareto
from service.statistics.buckets import TooFine
from service.statistics.control import NoSuchProduct, control
from service.statistics.density import density
from service.statistics.lanes import lanes
from service.statistics.pareto import pareto
from service.store import AnyStore
from service.store.defects import Filters
from service.store.patience import limited

MAX_WAITING = 64
LIMIT_S = 30.0

router = APIRouter(prefix="/statistics", tags=["statistics"])
# A sum over years must take neither the line's cores nor the threads of the other routes.
SUMS = Workers(MAX_WAITING, "statistics", 2, posix.yield_to_the_line)


class DensityQuery(DefectFilters):
    bucket: Literal["auto"] | Bucket = Field("auto", description="By the plant's clock")


class LaneQuery(DefectFilters):
    lane_mm: float | None = Field(None, ge=0.1, le=100_000, description="By default, up to 25 round lanes")


class ControlQuery(Ranges):
    """The defect filters that also say something of a stretch."""

    station: Name | None = None
    roll_id: Serial | None = None
    since: Moment | None = Field(None, description="Begun at or after; with no zone, the plant's time")
    until: Moment | None = Field(None, description="Begun before")
    shift: Name | None = None
    recipe: Name | None = None
    lot: Name | None = None
    order: Name | None = None
    along_from_mm: float | None = None
    along_to_mm: float | None = None
    recipe_version: Name | None = Field(None, description="Chooses among `products`; the latest by default")
    calibrated: bool | None = Field(None, description="Likewise, where a version ran both ways")
    points: int = Field(200, ge=10, le=1000, description="At most this many subgroups")


@router.get("/pareto")
async def get_pareto(
    store: TheStore, station: TheStation, query: Annotated[DefectFilters, Query()]
) -> Pareto:
    """By the class after review. In all the statistics, rejected defects count only if `review` asks."""
    return await _in_turn(store, station, query, pareto)


@router.get("/density")
async def get_density(
    store: TheStore, station: TheStation, query: Annotated[DensityQuery, Query()]
) -> Density:
    """Defects per square metre of inspected mesh, with the limits of a u chart."""
    bucket = None if query.bucket == "auto" else query.bucket
    return await _in_turn(store, station, query, partial(density, bucket=bucket, plant=station.plant))


@router.get("/lanes")
async def get_lanes(store: TheStore, station: TheStation, query: Annotated[LaneQuery, Query()]) -> Lanes:
    """Across the view, from its left edge. A defect counts in every lane that it touches."""
    return await _in_turn(store, station, query, partial(lanes, lane_mm=query.lane_mm))


@router.get("/control")
async def get_control(
    store: TheStore, station: TheStation, query: Annotated[ControlQuery, Query()]
) -> Control:
    """Charts and capability of the stretches' mean pitch and aperture, for one recipe version."""
    work = partial(control, **query.model_dump(include={"points", "recipe_version", "calibrated"}))
    filters = DefectFilters.model_construct(**dict(query))
    return await _in_turn(store, station, filters, work)


async def _in_turn(
    store: AnyStore, station: Site, query: DefectFilters, work: Callable[[Connection, Filters], Answer]
) -> Answer:
    def answer() -> Answer:
        with store.database.read() as connection, limited(connection, LIMIT_S):
            return work(connection, query.checked(connection, station.plant))

    try:
        return await SUMS.in_turn(answer)
    except (TooFine, NoSuchProduct) as error:
        raise HTTPException(422, str(error)) from error
