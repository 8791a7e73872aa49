"""A roll's grade and its cut plan."""

import gc
from collections.abc import Callable
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import Field, ValidationError

from models.grading import MAX_MM, MIN_PIECE_MM, CutRules
from service.api.inputs import Serial, Storable, Strict, TheStation, TheStore
from service.api.turns import Workers
from service.grading import cuts
from service.grading.drafting import cut_rules
from service.grading.grade import grade, seen
from service.grading.release import survey
from service.grading.shapes import CutPlan, Grade, Shape

MAX_WAITING = 64

router = APIRouter(tags=["reports"])
# One thread, since the recorder needs Python's lock too. It keeps the API's low priority: at a lower one
# still, it would sit on that lock while it waits for a core.
SURVEYS = Workers(MAX_WAITING, "grades and reports", 1)


class CutQuery(Strict):
    """What is left out comes from `[cut]` in the roll's recipe."""

    min_piece_mm: int | None = Field(None, ge=MIN_PIECE_MM, le=MAX_MM)
    max_piece_mm: int | None = Field(None, ge=0, le=MAX_MM, description="0 for no limit")
    margin_mm: float | None = Field(None, ge=0, le=MAX_MM, description="On both sides of all that is bad")
    trim_mm: float | None = Field(None, ge=0, le=MAX_MM, description="Off both ends of the roll")
    tolerate_classes: Annotated[str, Field(max_length=2000), Storable] | None = Field(
        None, description="Classes that may stay in a piece, with commas between; empty for none"
    )
    tolerate_size_mm: float | None = Field(None, ge=0, le=MAX_MM, description="Defects up to it may stay")
    measured_from: Literal["start", "end", "either"] | None = None
    uncertainty_pct: float | None = Field(None, ge=0, le=20, description="Of the distance from that end")
    gap_uncertainty_mm: float | None = Field(None, ge=0, le=MAX_MM)

    def over(self, rules: CutRules) -> CutRules:
        given = self.model_dump(exclude_none=True)
        if self.tolerate_classes is not None:
            given["tolerate_classes"] = list(filter(None, map(str.strip, self.tolerate_classes.split(","))))
        if self.max_piece_mm == 0:
            given["max_piece_mm"] = None
        try:
            return CutRules.model_validate(dict(rules) | given)
        except ValidationError as error:
            problem = error.errors()[0]
            words = [*map(str, problem["loc"][:1]), problem["msg"].removeprefix("Value error, ")]
            raise HTTPException(422, ": ".join(words)) from None


async def surveyed(work: Callable[[], Shape]) -> Response:
    """The JSON is written in that thread too: the event loop has only a share of a core."""

    def written() -> str:
        gc.disable()  # a roll's records hold no cycles, and sweeping them again and again costs a fifth
        try:
            return work().model_dump_json()
        finally:
            gc.enable()

    return Response(await SURVEYS.in_turn(written), media_type="application/json")


@router.get("/rolls/{roll_id}/grade", response_model=Grade)
async def get_grade(
    store: TheStore, station: TheStation, roll_id: Serial, _: Annotated[Strict, Query()]
) -> Response:
    """As the records stand now, by the rules of the recipe that inspected it."""

    def work() -> Grade:
        wound, ran, _ = survey(store, station, roll_id, for_report=False)
        return grade(wound, ran, seen(wound))

    return await surveyed(work)


@router.get("/rolls/{roll_id}/cut-plan", response_model=CutPlan)
async def get_cut_plan(
    store: TheStore, station: TheStation, roll_id: Serial, query: Annotated[CutQuery, Query()]
) -> Response:
    """The cuts that give the most good length."""

    def work() -> CutPlan:
        wound, ran, outfit = survey(store, station, roll_id, for_report=False)
        return cuts.plan(wound, cuts.settings_for(query.over(cut_rules(ran)), outfit), seen(wound).width_mm)

    return await surveyed(work)
