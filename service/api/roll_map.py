"""All that a map of one roll shows, in one answer."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

import numpy as np
from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, Field

from service.api.filters import Ranges
from service.api.inputs import Serial, TheStore
from service.api.rolls import find_roll
from service.image_result import Rounded
from service.lanes import missed_by, seen_strips, unseen_strips
from service.records import Lane, Span
from service.store import marks, roll_map, rolls
from service.store.defects import ReviewState

MAX_ROWS = 50_000
DECIMALS = 2

Columns = TypeVar("Columns", bound=BaseModel)

router = APIRouter(tags=["rolls"])


class MapQuery(Ranges):
    along_from_mm: float | None = Field(None, description="Only what has a part at or past this")
    along_to_mm: float | None = Field(None, description="Only what has a part at or before this")
    limit: int = Field(20_000, ge=1, le=MAX_ROWS, description="Of defects, and of uninspected stretches")


class MapDefects(BaseModel):
    """Columns of one length, in the order of `along_from_mm`. Rejected ones are in; merged ones are not."""

    id: list[str]
    final_class: list[str]
    review: list[ReviewState] = Field(description="`disputed`: unreviewed, and gauge and classifier disagree")
    along_from_mm: list[float]
    along_to_mm: list[float]
    across_from_mm: list[float]
    across_to_mm: list[float]


class MapGaps(BaseModel):
    """Columns of one length. Neighbours that agree in all but their place are joined."""

    along_from_mm: list[float]
    along_to_mm: list[float]
    reason: list[str]
    length_known: list[bool]
    strips: list[list[Span] | None] = Field(description="Across, in mm: what was missed; null for all")
    cameras: list[list[str]] = Field(description="Those that missed it, where there are several")


class MapMarks(BaseModel):
    id: list[int]
    kind: list[str]
    along_from_mm: list[float]
    along_to_mm: list[float]


class RollMap(BaseModel):
    roll_id: int
    along_from_mm: Rounded = Field(description="Where the whole roll starts, whatever the window")
    along_to_mm: Rounded
    width_mm: float | None = Field(description="Its full width, as the operator gave it")
    seen_from_mm: Rounded | None = Field(description="Across: the strip that every inspected stretch saw")
    seen_to_mm: Rounded | None
    across_to_mm: Rounded | None = Field(description="How far across that strip and these gaps' lanes reach")
    length_known: bool
    defect_count: int = Field(description="On the whole roll")
    complete: bool = Field(description="False if `limit` cut the answer short")
    next_from_mm: float | None = Field(description="Then all before this is here; ask again from it")
    defects: MapDefects
    uninspected: MapGaps
    marks: MapMarks


@router.get("/rolls/{roll_id}/map")
def get_map(store: TheStore, roll_id: Serial, query: Annotated[MapQuery, Query()]) -> RollMap:
    """In columns, to a hundredth of a millimetre."""
    low_mm = -math.inf if query.along_from_mm is None else query.along_from_mm
    high_mm = math.inf if query.along_to_mm is None else query.along_to_mm
    limit = query.limit
    with store.database.read() as connection:
        roll, extent_mm = find_roll(connection, roll_id), rolls.extent(connection, roll_id)
        defects = roll_map.defects_in(connection, roll_id, (low_mm, high_mm), limit + 1)
        gaps = roll_map.gaps_in(connection, roll_id, (low_mm, high_mm), limit + 1)
        marked = [
            [mark[name] for name in MapMarks.model_fields]
            for mark in marks.of_roll(connection, roll_id)
            if mark["along_to_mm"] >= low_mm and mark["along_from_mm"] <= high_mm
        ]
    next_mm = min((rows[limit].along_from_mm for rows in (defects, gaps) if len(rows) > limit), default=None)
    if next_mm is not None and next_mm <= low_mm:  # asking again would bring the same answer for ever
        raise HTTPException(422, f"limit: more than {limit} records lie over along_from_mm; raise the limit")
    laned = [(run[:-1], run.lanes) for run in roll_map.runs(gaps[:limit])]
    sides_mm = [roll["seen_to_mm"], *(lanes[-1].across_mm[1] for _, lanes in laned if lanes)]
    return RollMap(
        **{name: roll[name] for name in ("width_mm", "seen_from_mm", "seen_to_mm", "defect_count")},
        roll_id=roll_id,
        across_to_mm=max(filter(None, sides_mm), default=None),
        along_from_mm=extent_mm[0],
        along_to_mm=extent_mm[1],
        length_known=roll["unknown_gaps"] == 0,
        complete=next_mm is None,
        next_from_mm=next_mm,
        defects=_columns(MapDefects, defects[:limit]),
        uninspected=_columns(
            MapGaps, _joined([[*gap, _strips(lanes), missed_by(lanes)] for gap, lanes in laned])
        ),
        marks=_columns(MapMarks, marked),
    )


def _strips(lanes: Sequence[Lane]) -> list[Span] | None:
    if not seen_strips(lanes):
        return None
    return [(round(left, DECIMALS), round(right, DECIMALS)) for left, right in unseen_strips(lanes)]


def _joined(gaps: Sequence[Sequence[Any]]) -> list[list[Any]]:
    joined = list[list[Any]]()
    for from_mm, to_mm, *kind in gaps:
        if joined and joined[-1][2:] == kind and round(from_mm - joined[-1][1], DECIMALS) <= 0:
            joined[-1][1] = to_mm
        else:
            joined.append([from_mm, to_mm, *kind])
    return joined


def _columns(model: type[Columns], rows: Sequence[Sequence[Any]]) -> Columns:
    """`rows` hold the model's fields, in order."""
    columns = {name: [row[at] for row in rows] for at, name in enumerate(model.model_fields)}
    places = {name: np.round(columns[name], DECIMALS).tolist() for name in columns if name.endswith("_mm")}
    return model(**columns | places)
