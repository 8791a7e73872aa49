"""Teaching from the running line."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel, Field

from models.teaching.lesson import FALSE_ALARM_RANGE_PCT, MAX_IMAGES, MIN_IMAGES
from service.api.inputs import Name, NoQuery, StationStore, Strict, TheLine
from service.api.picture import lane_of
from service.api.recipes import Recipe, TheRecipes, get_recipe
from service.api.roles import Operator
from service.recipes.gathering import NoMaterial
from service.recipes.teaching import Busy

router = APIRouter(tags=["recipes"])


class NewLesson(Strict):
    name: Annotated[Name, Field(min_length=1)]
    camera: Name | None = Field(None, description="Of several, whose frames teach; the middle one by default")
    frames: int = Field(12, ge=MIN_IMAGES, le=MAX_IMAGES, strict=True)
    false_alarm_pct: float = Field(
        1, ge=FALSE_ALARM_RANGE_PCT[0], le=FALSE_ALARM_RANGE_PCT[1], strict=True, description="Of good frames"
    )
    timeout_s: float = Field(
        45,
        ge=1,
        le=600,
        strict=True,
        description="For taking frames; a slow line's are spread over 2/3 of it",
    )


class Suspect(BaseModel):
    name: str
    why: str


class TaughtRecipe(Recipe):
    frames: int = Field(description="Taken from the line, with the suspects")
    length_mm: float | None = Field(description="Of roll that they span; null if the motion was not followed")
    material: str
    suspects: list[Suspect] = Field(description="Frames that look defective, and were left out")
    notes: list[str]


@router.post("/recipes/teach", status_code=201)
def teach_recipe(
    request: Request,
    lesson: NewLesson,
    store: StationStore,
    line: TheLine,
    book: TheRecipes,
    actor: Operator,
    _: NoQuery,
) -> TaughtRecipe:
    """Learns from the good material that is passing now. The recipe is tried and numbered, not activated."""
    lane = lane_of(request, lesson.camera)
    try:
        taught = book.teacher.teach(
            lesson.name, lesson.frames, lesson.false_alarm_pct, lesson.timeout_s, actor, line, lane
        )
    except (Busy, NoMaterial) as error:
        raise HTTPException(409, str(error)) from None
    return TaughtRecipe(
        **dict(get_recipe(store, book, taught.number)),
        frames=taught.frames,
        length_mm=taught.length_mm,
        material=taught.material,
        suspects=[Suspect(name=name, why=why) for name, why in taught.suspects],
        notes=taught.notes,
    )
