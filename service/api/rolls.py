"""Rolls, and the stretches that tile them."""

from datetime import datetime
from functools import partial
from operator import itemgetter
from typing import Annotated, Self

from fastapi import APIRouter, HTTPException, Query, Request
from pydantic import AfterValidator, BaseModel, Field, FiniteFloat, TypeAdapter
from sqlalchemy import Connection, RowMapping

from service.access import Role
from service.api.inputs import Name, Serial, Strict, TheLine, TheStation, TheStore
from service.api.names import station_id
from service.api.paging import Page, Paging, turn_page
from service.api.roles import Operator
from service.grading.shapes import Outcome
from service.image_result import Rounded, RoundedMesh
from service.plant.config import Central
from service.records import RollDetails
from service.store import rolls
from service.store.books import mesh_from

ROLL_KEY = TypeAdapter(Serial)
STRETCH_KEY = TypeAdapter(tuple[FiniteFloat, Name])

Place = Annotated[float, Field(ge=-1e9, le=1e9, strict=True), AfterValidator(partial(round, ndigits=3))]
Length = Annotated[float, Field(ge=1, le=1e9, strict=True)]

router = APIRouter(tags=["rolls"])
line_router = APIRouter(tags=["rolls"])


class NewRoll(Strict):
    name: Name | None = Field(None, description="The plant's own number for the roll")
    order: Name | None = None
    lot: Name | None = None
    width_mm: float | None = Field(None, gt=0, le=100_000, strict=True, description="Its full width")


class Hold(BaseModel):
    since: datetime
    by: str
    reason: str | None


class Released(BaseModel):
    number: int
    outcome: Outcome
    grade: str | None = Field(description="Null unless the outcome is `pass`")


class Roll(BaseModel):
    id: int
    name: str | None
    order: str | None
    lot: str | None
    width_mm: float | None = Field(description="Its full width, as the operator gave it")
    opened: datetime
    closed: datetime | None
    length_mm: Rounded
    uninspected_mm: Rounded
    length_known: bool = Field(description="False if a gap's length, and so both lengths, are estimates")
    seen_from_mm: Rounded | None = Field(description="Across: the strip that every inspected stretch saw")
    seen_to_mm: Rounded | None
    seen_width_mm: Rounded = Field(description="That strip's width; nothing outside it is vouched for")
    defect_count: int
    hold: Hold | None = Field(description="While it is on hold, none of its pictures is removed")
    report: Released | None = Field(description="Its latest released report, whatever has changed since")
    pictures_removed: int = Field(description="To make room on the disk")
    joined_into: int | None = Field(description="The roll that absorbed it, and now holds all its records")
    station: str | None = Field(description="Null at a station")
    station_roll_id: int | None = Field(description="At the plant: its id at its station")
    arrived: bool = Field(description="False while its station has more of its records to forward")
    detached: bool = Field(description="Its station has lost its records, and only the plant has them")

    @classmethod
    def of(cls, row: RowMapping) -> Self:
        report = {name: row[f"report_{name}"] for name in Released.model_fields}
        derived = {
            "uninspected_mm": max(0, row["length_mm"] - row["inspected_mm"]),
            "length_known": row["unknown_gaps"] == 0,
            "seen_width_mm": max(0, (row["seen_to_mm"] or 0) - (row["seen_from_mm"] or 0)),
            "report": report if report["number"] else None,
            "hold": row["held"] and Hold(since=row["held"], by=row["held_by"], reason=row["hold_reason"]),
        }
        return cls.model_validate(dict(row) | derived)


class Lane(BaseModel):
    camera: str
    across_mm: tuple[Rounded, Rounded] = Field(description="What it vouches for, or should have seen")
    reason: str | None = Field(description="Why it is uninspected; the rest is then null")
    view_mm: tuple[Rounded, Rounded] | None = Field(description="The camera's whole view")
    mm_per_px: float | None
    warp_pitch_mm: Rounded | None
    weft_pitch_mm: Rounded | None


class Stretch(BaseModel):
    along_from_mm: Rounded
    along_to_mm: Rounded
    inspected: bool
    reason: str | None = Field(description="Why it is uninspected")
    length_known: bool
    approximate: bool = Field(description="It lies among gaps of which an anchor gave only the sum")
    across_from_mm: Rounded | None = Field(description="The width vouched for")
    across_to_mm: Rounded | None
    started: datetime
    ended: datetime
    frames: int
    mesh: RoundedMesh | None = Field(description="The mean over those frames")
    recipe: str | None = Field(description="With the next four: null on some gaps, and if stored by 0.2.0")
    recipe_version: str | None
    model_version: str | None
    mm_per_px: float | None
    calibrated: bool | None = Field(description="The scale was measured, or is the simulator's")
    lanes: list[Lane] | None = Field(description="Each camera's part; null with one camera, and on some gaps")
    seen_mm: Rounded | None = Field(description="With `lanes`: the width that they inspected")

    @classmethod
    def of(cls, row: RowMapping) -> Self:
        return cls.model_validate(dict(row) | {"inspected": row["reason"] is None, "mesh": mesh_from(row)})


class RollQuery(Paging):
    station: Name | None = Field(None, description="At the plant: only this station's")


class StretchQuery(Paging):
    inspected: bool | None = Field(None, description="Only inspected, or only uninspected, stretches")


@router.get("/rolls")
def list_rolls(store: TheStore, site: TheStation, query: Annotated[RollQuery, Query()]) -> Page[Roll]:
    """Newest first, so a station's open roll leads its list."""
    with store.database.read() as connection:
        fetch = partial(rolls.plant_page if isinstance(site, Central) else rolls.page, connection)
        if query.station is not None:
            fetch = partial(rolls.page, connection, station_id=station_id(connection, query.station))
        return turn_page(query, fetch, ROLL_KEY, itemgetter("id"), Roll.of)


@line_router.post("/rolls", status_code=201)
def open_roll(
    request: Request, store: TheStore, line: TheLine, actor: Operator, roll: NewRoll | None = None
) -> Roll:
    """Closes the open roll and opens a new one."""
    with request.app.state.roll_lock:
        roll_id = line.switch_roll(RollDetails(**roll.model_dump()) if roll else RollDetails(), actor)
    return get_roll(store, roll_id)


@router.get("/rolls/{roll_id}")
def get_roll(store: TheStore, roll_id: Serial) -> Roll:
    with store.database.read() as connection:
        return Roll.of(find_roll(connection, roll_id, or_joined=True))


@line_router.post("/rolls/{roll_id}/close")
def close_roll(request: Request, store: TheStore, line: TheLine, roll_id: Serial, actor: Operator) -> Roll:
    """An unnamed roll opens in its place. Closing a closed roll changes nothing."""
    with request.app.state.roll_lock:
        if get_roll(store, roll_id).closed is None:
            line.switch_roll(RollDetails(), actor)
    return get_roll(store, roll_id)


@router.get("/rolls/{roll_id}/stretches")
def list_stretches(
    store: TheStore, roll_id: Serial, query: Annotated[StretchQuery, Query()]
) -> Page[Stretch]:
    """In order along the roll: measurements where it was inspected, the reason where it was not."""
    with store.database.read() as connection:
        find_roll(connection, roll_id)
        fetch = partial(rolls.stretch_page, connection, roll_id, query.inspected)
        return turn_page(query, fetch, STRETCH_KEY, itemgetter("along_from_mm", "id"), Stretch.of)


def find_roll(connection: Connection, roll_id: int, *, or_joined: bool = False) -> RowMapping:
    """A roll that was absorbed is refused, or its empty books would read as having no defects."""
    if not (row := rolls.find(connection, roll_id)):
        raise HTTPException(404, f"there is no roll {roll_id}")
    if row["joined_into"] and not or_joined:
        raise HTTPException(
            409, f"roll {roll_id} was joined into roll {row['joined_into']}; ask for that one"
        )
    return row


def closed_needs_qa(request: Request, roll: RowMapping) -> None:
    if roll["closed"] and request.state.caller.role.rank < Role.QA.rank:
        raise HTTPException(403, f"roll {roll['id']} is closed, so changing it needs the role qa")
