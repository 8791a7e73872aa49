"""Reference pictures: one frame a metre, of mesh that passed."""

from datetime import datetime
from functools import partial
from operator import itemgetter
from typing import Annotated, Self

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import BaseModel, Field, TypeAdapter
from sqlalchemy import Connection, RowMapping

from service.api.defects import Jpeg, read_picture
from service.api.inputs import Serial, TheStore
from service.api.paging import Page, Paging, turn_page
from service.api.rolls import find_roll
from service.image_result import Rounded
from service.store import references

Metre = Annotated[int, Field(gt=-(2**31), lt=2**31)]  # below 0 where the line ran back past the roll's start
KEY = TypeAdapter(Metre)

router = APIRouter(tags=["rolls"])


class Reference(BaseModel):
    metre: int
    along_mm: Rounded = Field(description="The frame's top edge")
    taken: datetime
    camera: str | None = Field(description="Null with one camera")
    has_image: bool
    image_removed: datetime | None = Field(description="When its picture was removed to make room")

    @classmethod
    def of(cls, row: RowMapping) -> Self:
        derived = {"has_image": row["picture"] is not None, "image_removed": row["picture_removed"]}
        return cls.model_validate(dict(row) | derived)


@router.get("/rolls/{roll_id}/references")
def list_references(store: TheStore, roll_id: Serial, paging: Annotated[Paging, Query()]) -> Page[Reference]:
    """In order along the roll. A metre in which no frame passed has none."""
    with store.database.read() as connection:
        find_roll(connection, roll_id)
        fetch = partial(references.page, connection, roll_id)
        return turn_page(paging, fetch, KEY, itemgetter("metre"), Reference.of)


@router.get("/rolls/{roll_id}/references/{metre}/image", response_class=Jpeg)
def get_reference_image(store: TheStore, roll_id: Serial, metre: Metre) -> Response:
    """The whole frame."""

    def find(connection: Connection) -> RowMapping:
        if row := references.find(connection, roll_id, metre):
            return row
        raise HTTPException(404, f"roll {roll_id} has no reference picture for metre {metre}")

    return Jpeg(read_picture(store, find, f"metre {metre} of roll {roll_id}", "jpg")[0])
