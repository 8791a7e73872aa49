"""People's decisions about defects. They are added, and never changed."""

from functools import partial
from operator import itemgetter
from typing import Annotated, Self

from fastapi import APIRouter, HTTPException, Query
from pydantic import AfterValidator, BaseModel, Field, TypeAdapter, model_validator
from sqlalchemy import Connection

from models.findings import NORMAL
from models.training.labels.names import IGNORE, caseless, class_name
from service.access import LOCAL
from service.api.defects import Review, find_defect
from service.api.filters import CLASSES
from service.api.inputs import Name, Serial, Storable, Strict, TheStore
from service.api.paging import Page, Paging, turn_page
from service.api.roles import Qa
from service.store import audit, defects, locks, reviews

KEY = TypeAdapter(Serial)
MAX_BULK = 1000
MAX_CLASSES = 200  # a segmenter's masks number them in one byte
MAX_NAMED = 5  # ids in one error

router = APIRouter(tags=["defects"])


def _defect_class(text: str) -> str:
    name = class_name(text)
    if not name.isprintable():
        raise ValueError(f"{text!r} holds a character that does not show; type it again")
    if name in (NORMAL, IGNORE):
        raise ValueError(f"{text!r} stands for good mesh; reject the defect instead")
    return name


class NewReview(Strict):
    decision: reviews.Decision
    label: Annotated[Name, AfterValidator(_defect_class)] | None = Field(
        None,
        alias="class",
        description="For `relabel`: a built-in class or the plant's own, new or on record",
    )
    note: Annotated[str, Field(max_length=10_000), Storable] | None = None
    reviewer: Name | None = Field(
        None, description="Counts only with no token; otherwise the token's name does"
    )

    @model_validator(mode="after")
    def _check_class(self) -> Self:
        if (self.decision == "relabel") != (self.label is not None):
            raise ValueError("the decision relabel needs a class, and no other decision takes one")
        return self


class NewReviews(NewReview):
    defect_ids: list[Name] = Field(min_length=1, max_length=MAX_BULK)


class Reviewed(BaseModel):
    count: int = Field(description="Of defects; an id that was given twice counts once")
    review: Review = Field(description="What each of them got")


@router.post("/defects/{defect_id}/reviews", status_code=201)
def add_review(store: TheStore, defect_id: Name, review: NewReview, actor: Qa) -> Review:
    """The machine's finding and earlier reviews stay as they are."""
    with store.database.write() as connection:
        added = _add(connection, [defect_id], review, actor)
        audit.add(connection, actor, "defect.review", defect_id, **_audited(review))
    return added


@router.post("/reviews", status_code=201)
def add_reviews(store: TheStore, review: NewReviews, actor: Qa) -> Reviewed:
    """One review for each of up to 1,000 defects: for all of them, or for none."""
    defect_ids = list(dict.fromkeys(review.defect_ids))
    with store.database.write() as connection:
        added = _add(connection, defect_ids, review, actor)
        subject = defect_ids[0] if len(defect_ids) == 1 else f"{len(defect_ids)} defects"
        audit.add(connection, actor, "defect.review", subject, **_audited(review), defect_ids=defect_ids)
    return Reviewed(count=len(defect_ids), review=added)


@router.get("/defects/{defect_id}/reviews")
def list_reviews(store: TheStore, defect_id: Name, paging: Annotated[Paging, Query()]) -> Page[Review]:
    """Newest first."""
    with store.database.read() as connection:
        find_defect(connection, defect_id)
        fetch = partial(reviews.page, connection, defect_id)
        return turn_page(paging, fetch, KEY, itemgetter("id"), Review.model_validate)


def _add(connection: Connection, defect_ids: list[str], review: NewReview, actor: str) -> Review:
    locks.of_defects(connection, defect_ids)
    wholes = defects.merges(connection, defect_ids)
    if unknown := [f"there is no defect {one!r}" for one in defect_ids if one not in wholes]:
        raise _refusal(404, unknown, len(defect_ids))
    if merged := [f"defect {one} was merged into {to}; review that one" for one, to in wholes.items() if to]:
        raise _refusal(409, merged, len(defect_ids))
    if review.label:
        _check_spelling(connection, review.label)
    reviewer = review.reviewer if actor == LOCAL.name else actor
    reviews.add(connection, defect_ids, review.decision, review.note or "", reviewer, review.label)
    return Review.model_validate(reviews.page(connection, defect_ids[0], None, 1)[0])


def _refusal(status_code: int, problems: list[str], asked: int) -> HTTPException:
    more = [f"and {len(problems) - MAX_NAMED} more"] if len(problems) > MAX_NAMED else []
    outcome = [f"none of the {asked} was reviewed"] if asked > 1 else []
    return HTTPException(status_code, "; ".join([*problems[:MAX_NAMED], *more, *outcome]))


def _check_spelling(connection: Connection, label: str) -> None:
    """Two spellings would split one class in every count, and training refuses them."""
    known = {*CLASSES, *defects.classes(connection)}
    if label in known:
        return
    for other in known:
        if caseless(other.replace("_", " ")) == caseless(label.replace("_", " ")):
            raise HTTPException(422, f"class: {label!r} is on record as {other!r}; use that spelling")
    if len(known) >= MAX_CLASSES:
        raise HTTPException(422, f"class: {MAX_CLASSES} classes are on record, the most; use one of them")


def _audited(review: NewReview) -> dict[str, object]:
    return review.model_dump(include={"decision", "label"}, by_alias=True, exclude_none=True)
