"""Corrections to a roll: its names, its position, and where it begins and ends."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Self

from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel, Field, model_validator
from sqlalchemy import RowMapping

from service.api.inputs import Serial, StationStore, Strict, TheLine, TheStation
from service.api.roles import Operator, Qa
from service.api.rolls import Length, NewRoll, Place, Roll, closed_needs_qa, find_roll, get_roll
from service.image_result import Rounded
from service.live import Line
from service.records import RollDetails
from service.store import Store, audit, rolls
from service.store.edits.anchor import anchor
from service.store.edits.join import join
from service.store.edits.split import split

router = APIRouter(tags=["rolls"])


class Cut(NewRoll):
    """The names are the later part's. Of those left out, it inherits all but `name`."""

    at_mm: Place = Field(description="The later part counts from 0 here")


class Parts(BaseModel):
    earlier: Roll
    later: Roll


class Seam(Strict):
    next_roll_id: Serial = Field(strict=True, description="The roll that follows this one, and is absorbed")


class Truth(Strict):
    position_mm: Place | None = Field(None, description="For the open roll: the true present position")
    length_mm: Length | None = Field(None, description="For a closed roll: its measured length")
    amend: bool = Field(False, strict=True, description="The last anchor was wrong: its gaps are sized anew")

    @model_validator(mode="after")
    def _one(self) -> Self:
        if (self.position_mm is None) == (self.length_mm is None):
            raise ValueError("give position_mm for the open roll, or length_mm for a closed one")
        return self


class Anchored(BaseModel):
    roll: Roll
    moved_mm: Rounded = Field(description="What was added to the position, or to a closed roll's length")
    gaps: int = Field(description="How many gaps got a length. If several, what lies between is approximate")
    unseen_mm: Rounded = Field(description="With no gap to take it: the length now booked as uninspected")
    scale: float = Field(description="Below 1 if the count ran ahead, and lengths were shortened to fit")


@router.patch("/rolls/{roll_id}")
def rename_roll(
    request: Request, store: StationStore, roll_id: Serial, actor: Operator, names: NewRoll
) -> Roll:
    """A field that is left out stays, and null clears one. A closed roll needs the role qa."""
    with store.database.write() as connection:
        roll = find_roll(connection, roll_id)
        closed_needs_qa(request, roll)
        given = names.model_dump(exclude_unset=True)
        if after := {name: value for name, value in given.items() if value != roll[name]}:
            rolls.change(connection, roll_id, updated=datetime.now(UTC), **after)
            before = {name: roll[name] for name in after}
            audit.add(connection, actor, "roll.rename", roll_id, before=before, after=after)
        return Roll.of(find_roll(connection, roll_id))


@router.post("/rolls/{roll_id}/anchor")
def anchor_roll(
    request: Request,
    store: StationStore,
    station: TheStation,
    line: TheLine,
    roll_id: Serial,
    actor: Operator,
    truth: Truth,
) -> Anchored:
    """Gives gaps of unknown length their length. A closed roll needs the role qa."""
    with _settled(request, store, line, roll_id) as roll:
        closed_needs_qa(request, roll)
        true_mm = truth.length_mm if roll["closed"] else truth.position_mm
        if true_mm is None:
            how = "closed; give its measured length_mm" if roll["closed"] else "open; give position_mm"
            raise HTTPException(409, f"roll {roll_id} is {how}")
        to_cutter_mm = station.plant.camera_to_cutter_mm
        result = anchor(store, roll_id, true_mm, actor, amend=truth.amend, to_cutter_mm=to_cutter_mm)
        return Anchored(roll=get_roll(store, roll_id), **result._asdict())


@router.post("/rolls/{roll_id}/split", status_code=201)
def split_roll(
    request: Request, store: StationStore, line: TheLine, roll_id: Serial, actor: Qa, cut: Cut
) -> Parts:
    """After a missed roll change. If the roll is open, its later part goes on as the open roll."""
    with _settled(request, store, line, roll_id) as roll:
        inherited = {name: roll[name] for name in ("order", "lot", "width_mm")}
        details = RollDetails(**inherited | cut.model_dump(exclude_unset=True, exclude={"at_mm"}))
        later_id = split(store, roll_id, cut.at_mm, details, actor)
        return Parts(earlier=get_roll(store, roll_id), later=get_roll(store, later_id))


@router.post("/rolls/{roll_id}/join")
def join_rolls(
    request: Request, store: StationStore, line: TheLine, roll_id: Serial, actor: Qa, seam: Seam
) -> Roll:
    """After a needless roll change. If the next roll is open, this one goes on as the open roll."""
    with _settled(request, store, line, roll_id, seam.next_roll_id):
        join(store, roll_id, seam.next_roll_id, actor)
        return get_roll(store, roll_id)


@contextmanager
def _settled(request: Request, store: Store, line: Line, *roll_ids: int) -> Iterator[RowMapping]:
    """Gives the first roll, and keeps roll changes away meanwhile."""
    with request.app.state.roll_lock:
        line.settle()
        with store.database.read() as connection:
            found = [find_roll(connection, roll_id) for roll_id in roll_ids]
        yield found[0]
