"""Leader and splices."""

from datetime import UTC, datetime
from functools import partial
from operator import itemgetter
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request
from pydantic import BaseModel, Field, FiniteFloat, TypeAdapter
from sqlalchemy import Connection, RowMapping, delete, insert

from service.api.inputs import Name, Serial, Strict, TheStore
from service.api.paging import Page, Paging, turn_page
from service.api.roles import Operator
from service.api.rolls import Length, Place, closed_needs_qa, find_roll
from service.image_result import Rounded
from service.records import Span
from service.store import audit, rolls
from service.store.marks import AHEAD_MM, Kind, marks, of_roll

MAX_MARKS = 1000  # on one roll
SPLICE_MM = 100.0  # about what the camera sees at once
KEY = TypeAdapter(tuple[FiniteFloat, Serial])

router = APIRouter(tags=["rolls"])
line_router = APIRouter(tags=["rolls"])


class NewMark(Strict):
    kind: Kind
    along_mm: Place | None = Field(None, description="Where it begins; by default, the line's position")
    length_mm: Length | None = Field(
        None,
        description="With none, a splice is 100 mm long, and a leader runs from the start to the place",
    )
    note: Name | None = None


class Mark(BaseModel):
    id: int
    roll_id: int
    kind: Kind
    along_from_mm: Rounded
    along_to_mm: Rounded
    note: str | None
    created: datetime
    created_by: str


@router.get("/rolls/{roll_id}/marks")
def list_marks(store: TheStore, roll_id: Serial, paging: Annotated[Paging, Query()]) -> Page[Mark]:
    """In order along the roll."""
    with store.database.read() as connection:
        find_roll(connection, roll_id)
        fetch = partial(of_roll, connection, roll_id)
        return turn_page(paging, fetch, KEY, itemgetter("along_from_mm", "id"), Mark.model_validate)


@line_router.post("/rolls/{roll_id}/marks", status_code=201)
def add_mark(request: Request, store: TheStore, roll_id: Serial, actor: Operator, mark: NewMark) -> Mark:
    """A leader is no product, and no piece of the cut plan spans a splice. A closed roll needs qa."""
    with store.database.write() as connection:
        roll = find_roll(connection, roll_id)
        closed_needs_qa(request, roll)  # a leader takes defects out of the grade, as a rejection does
        return place_mark(connection, roll, mark, actor)


@line_router.delete("/rolls/{roll_id}/marks/{mark_id}", status_code=204)
def remove_mark(request: Request, store: TheStore, roll_id: Serial, mark_id: Serial, actor: Operator) -> None:
    """A closed roll needs the role qa."""
    with store.database.write() as connection:
        roll = find_roll(connection, roll_id)
        if not (row := next((row for row in of_roll(connection, roll_id) if row["id"] == mark_id), None)):
            raise HTTPException(404, f"roll {roll_id} has no mark {mark_id}")
        closed_needs_qa(request, roll)
        connection.execute(delete(marks).filter_by(id=mark_id))
        _record(connection, actor, "roll.unmark", row)


def place_mark(connection: Connection, roll: RowMapping, mark: NewMark, actor: str) -> Mark:
    roll_id, (from_mm, to_mm) = roll["id"], _span(connection, roll, mark)
    if len(of_roll(connection, roll_id)) >= MAX_MARKS:
        raise HTTPException(409, f"roll {roll_id} has {MAX_MARKS:,} marks, which is the most; remove one")
    adding = insert(marks).values(roll_id=roll_id, along_from_mm=from_mm, along_to_mm=to_mm)
    adding = adding.values(kind=mark.kind, note=mark.note, created=datetime.now(UTC), created_by=actor)
    row = connection.execute(adding.returning(marks)).mappings().one()
    _record(connection, actor, "roll.mark", row)
    return Mark.model_validate(row)


def _span(connection: Connection, roll: RowMapping, mark: NewMark) -> Span:
    if mark.along_mm is None and roll["closed"]:
        raise HTTPException(409, f"roll {roll['id']} is closed, so the line is not on it; give along_mm")
    place_mm = roll["position_mm"] if mark.along_mm is None else mark.along_mm
    start_mm, end_mm = rolls.extent(connection, roll["id"])
    last_mm = end_mm if roll["closed"] else end_mm + AHEAD_MM
    if mark.along_mm is not None and not start_mm <= place_mm <= last_mm:
        raise HTTPException(422, f"along_mm: not on the roll; give {start_mm:,.0f} to {last_mm:,.0f} mm")
    if mark.length_mm or mark.kind == "splice":
        return place_mm, round(place_mm + (mark.length_mm or SPLICE_MM), 3)
    if place_mm <= start_mm:
        raise HTTPException(422, "length_mm: the leader would end where the roll starts; give its length")
    return start_mm, place_mm


def _record(connection: Connection, actor: str, action: audit.Action, mark: RowMapping) -> None:
    rolls.change(connection, mark["roll_id"], updated=datetime.now(UTC))
    detail = {name: mark[name] for name in ("kind", "along_from_mm", "along_to_mm", "note")}
    audit.add(connection, actor, action, mark["roll_id"], mark=mark["id"], **detail)
