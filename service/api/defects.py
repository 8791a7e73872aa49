"""Defects and their evidence."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from operator import itemgetter
from typing import Annotated, Literal, Self
from urllib.parse import quote

import cv2
import numpy as np
from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import AfterValidator, AwareDatetime, BaseModel, Field, TypeAdapter
from sqlalchemy import Connection, RowMapping

from models.findings import Pixels
from service.api.filters import DefectFilters
from service.api.inputs import PREFIX, Name, Strict, TheStation, TheStore
from service.api.paging import Page, Paging, turn_page
from service.heat import overlay
from service.image_result import Rounded
from service.store import AnyStore, defects
from service.store.patience import limited
from service.store.pictures import Part, parts_of
from service.store.reviews import Decision

LIMIT_S = 10.0  # for a page
KEY: TypeAdapter[defects.Key] = TypeAdapter(
    tuple[Annotated[AwareDatetime, AfterValidator(lambda time: time.astimezone(UTC))], Name]
)

router = APIRouter(tags=["defects"])


class Review(BaseModel):
    decision: Decision | Literal["reopen"] = Field(
        description="`reopen` is the service's own: a rejected defect has grown, and is unreviewed again"
    )
    label: str | None = Field(serialization_alias="class", description="The class that a relabel names")
    note: str
    reviewer: str | None
    created: datetime


class Defect(BaseModel):
    id: str
    station: str | None = Field(description="In a plant's database, the station that found it")
    roll_id: int
    roll_name: str | None
    lot: str | None
    order: str | None
    label: str = Field(serialization_alias="class", description="The machine's finding")
    final_class: str = Field(description="The class after review")
    confidence: Rounded
    along_mm: Rounded = Field(description="Its centre, from the top edge of the roll's first frame")
    across_mm: Rounded = Field(description="Its centre, from the left edge of the view")
    length_mm: Rounded = Field(description="Along the roll")
    width_mm: Rounded = Field(description="Across the roll")
    approximate: bool = Field(description="It lies past a gap of unknown length")
    first_seen: datetime
    last_seen: datetime
    gauge_label: str | None
    net_label: str | None
    needs_review: bool = Field(description="The gauge and the classifier disagree")
    detail: str | None = Field(description="The measurement that was out of tolerance")
    recipe: str
    recipe_version: str
    model_version: str
    merged_into: str | None = Field(description="The defect that this one turned out to be part of")
    cut_from: str | None = Field(description="The defect that a split of the roll parted it from")
    has_image: bool
    heat_url: str | None = Field(description="The path of its heat map, where it has one")
    camera: str | None = Field(description="Whose picture it shows; null with one camera")
    image_removed: datetime | None = Field(description="When its picture was removed to make room")
    review_state: defects.ReviewState = Field(description="What its reviews come to")
    review: Review | None = Field(description="The latest")

    @classmethod
    def of(cls, row: RowMapping, **more: object) -> Self:
        heated = "heat.png" in parts_of(row["picture"] or "")
        latest = {**row, "label": row["named_label"]} if row["decision"] else None
        waiting = "disputed" if row["needs_review"] else "unreviewed"
        derived = {
            "along_mm": (row["along_from_mm"] + row["along_to_mm"]) / 2,
            "across_mm": (row["across_from_mm"] + row["across_to_mm"]) / 2,
            "length_mm": row["along_to_mm"] - row["along_from_mm"],
            "width_mm": row["across_to_mm"] - row["across_from_mm"],
            "has_image": row["picture"] is not None,
            "heat_url": f"{PREFIX}/defects/{quote(row['id'], safe='')}/heat" if heated else None,
            "image_removed": row["picture_removed"],
            "review": latest,
            "review_state": defects.REVIEWED.get(row["review_state"], waiting),
        }
        return cls.model_validate(dict(row) | derived | more)


class DefectQuery(Paging, DefectFilters):
    pass


class HeatQuery(Strict):
    overlay: bool = Field(False, description="In colour over the picture")


class Jpeg(Response):
    media_type = "image/jpeg"


class Png(Response):
    media_type = "image/png"


@router.get("/defects")
def list_defects(
    store: TheStore, station: TheStation, query: Annotated[DefectQuery, Query()]
) -> Page[Defect]:
    """Newest first. Defects that were merged into another are left out."""
    with store.database.read() as connection, limited(connection, LIMIT_S):
        filters = query.checked(connection, station.plant)
        fetch = partial(defects.page, connection, filters, newest_first=True)
        return turn_page(query, fetch, KEY, itemgetter("first_seen", "id"), Defect.of)


@router.get("/defects/{defect_id}")
def get_defect(store: TheStore, defect_id: Name) -> Defect:
    """An id answers for ever, also after a merge."""
    with store.database.read() as connection:
        return Defect.of(find_defect(connection, defect_id))


@router.get("/defects/{defect_id}/image", response_class=Jpeg)
def get_image(store: TheStore, defect_id: Name) -> Response:
    """The defect with some mesh around it."""
    return Jpeg(_evidence(store, defect_id, "jpg")[0])


@router.get("/defects/{defect_id}/mask", response_class=Png)
def get_mask(store: TheStore, defect_id: Name) -> Response:
    """The image's size; white on the defect."""
    return Png(_evidence(store, defect_id, "png")[0])


@router.get("/defects/{defect_id}/heat", response_class=Png)
def get_heat(store: TheStore, defect_id: Name, query: Annotated[HeatQuery, Query()]) -> Response:
    """An anomaly's score at each pixel of its image. Grey 128 is the limit, and 255 twice that or more."""
    if not query.overlay:
        return Png(_evidence(store, defect_id, "heat.png")[0])
    coloured = overlay(*map(_decode, _evidence(store, defect_id, "jpg", "heat.png")))
    return Png(cv2.imencode(".png", cv2.cvtColor(coloured, cv2.COLOR_RGB2BGR))[1].tobytes())


def find_defect(connection: Connection, defect_id: str) -> RowMapping:
    if row := defects.find(connection, defect_id):
        return row
    raise HTTPException(404, f"there is no defect {defect_id!r}")


def read_picture(
    store: AnyStore, find: Callable[[Connection], RowMapping], owner: str, *parts: Part
) -> list[bytes]:
    """Parts of one and the same picture."""
    missed = None
    while True:  # a better picture can replace this one between the look-up and the read
        with store.database.read() as connection:
            row = find(connection)
        if removed := row["picture_removed"]:
            when = f"{removed:%Y-%m-%dT%H:%M:%SZ}"
            raise HTTPException(404, f"{owner} has no picture: it was removed at {when}")
        if (name := row["picture"]) in (None, missed):
            raise HTTPException(404, f"{owner} has no picture")
        if not set(parts) <= set(parts_of(name)):
            raise HTTPException(404, f"{owner} has no heat map: only what the anomaly stage finds has one")
        found = [data for part in parts if (data := store.pictures.read(name, part))]
        if len(found) == len(parts):
            return found
        missed = name


def _evidence(store: AnyStore, defect_id: str, *parts: Part) -> list[bytes]:
    return read_picture(store, partial(find_defect, defect_id=defect_id), f"defect {defect_id!r}", *parts)


def _decode(data: bytes) -> Pixels:
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE)
    if pixels is None:
        raise HTTPException(404, "the picture's file is damaged; copy it from a backup")
    return np.asarray(pixels, np.uint8)
