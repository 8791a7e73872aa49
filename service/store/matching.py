"""The filters, as conditions on defects."""

from collections.abc import Callable, Collection, Iterator
from datetime import datetime
from functools import partial
from typing import Any, Literal, TypedDict, cast

from sqlalchemy import ColumnElement, Connection, and_, case, func, select, true

from service.plant_time import ShiftHours
from service.store.portable import unindexed
from service.store.shifts import in_shift
from service.store.tables import SIZE_MM, defects, rolls

ReviewState = Literal["unreviewed", "disputed", "confirmed", "rejected", "relabelled"]

FINAL_LABEL = func.coalesce(defects.c.review_label, defects.c.label)  # the class after review
STANDS = defects.c.merged_into.is_(None)
COUNTS = STANDS & defects.c.review_state.is_distinct_from("reject")
REVIEWED: dict[str, ReviewState] = {"confirm": "confirmed", "reject": "rejected", "relabel": "relabelled"}
_UNREVIEWED = case((defects.c.needs_review, "disputed"), else_="unreviewed")
REVIEW = case(REVIEWED, value=defects.c.review_state, else_=_UNREVIEWED)
SLACK_MM = 0.00005  # sizes are shown to four decimals, and a defect matches the size that it shows
ON_ROLLS = ("roll_id", "lot", "order")
PLACES = ("along_from_mm", "along_to_mm", "across_from_mm", "across_to_mm")
FEW = 10_000  # rows that can be fetched and sorted within a page's time


class Filters(TypedDict, total=False):
    station_id: str
    roll_id: int
    label: str
    final_class: str
    since: datetime
    until: datetime
    shift: ShiftHours
    recipe: str
    lot: str
    order: str
    min_size_mm: float
    max_size_mm: float
    review: ReviewState
    along_from_mm: float
    along_to_mm: float
    across_from_mm: float
    across_to_mm: float
    recipe_version: str  # this and the next are for stretches only
    calibrated: bool


any_roll = rolls.alias()  # so that a query may join the rolls too


def on_rolls(roll_id: ColumnElement[int], column: str, value: str) -> ColumnElement[bool]:
    return roll_id.in_(select(any_roll.c.id).where(any_roll.c[column] == value))


_STATES = {
    "unreviewed": defects.c.review_state.is_(None),
    "disputed": defects.c.needs_review & defects.c.review_state.is_(None),
} | {name: defects.c.review_state == state for state, name in REVIEWED.items()}

# A defect matches a range of places if any part of it lies in the range. What an index carries comes
# first, since a row that fails there is never read.
_CONDITIONS: dict[str, Callable[[Any], ColumnElement[bool]]] = {
    "since": defects.c.first_seen.__ge__,
    "until": defects.c.first_seen.__lt__,
    "along_from_mm": defects.c.along_to_mm.__ge__,
    "along_to_mm": defects.c.along_from_mm.__le__,
    "across_from_mm": defects.c.across_to_mm.__ge__,
    "across_to_mm": defects.c.across_from_mm.__le__,
    "min_size_mm": lambda size_mm: SIZE_MM.__ge__(size_mm - SLACK_MM),
    "max_size_mm": lambda size_mm: SIZE_MM.__le__(size_mm + SLACK_MM),
    "roll_id": defects.c.roll_id.__eq__,
    "lot": partial(on_rolls, defects.c.roll_id, "lot"),
    "order": partial(on_rolls, defects.c.roll_id, "order"),
    "label": defects.c.label.__eq__,
    "final_class": FINAL_LABEL.__eq__,
    "review": _STATES.__getitem__,
    "recipe": defects.c.recipe.__eq__,
    "station_id": defects.c.station_id.__eq__,
    "shift": partial(in_shift, defects.c.first_seen),
}
# The filters that one index finds, though in no useful order.
_RANGES = (("min_size_mm", "max_size_mm"), ("across_from_mm",), ("across_to_mm",), ("lot",), ("order",))


def conditions(filters: Filters, names: Collection[str] = _CONDITIONS) -> list[ColumnElement[bool]]:
    given: dict[str, object] = dict(filters)
    return [make(given[name]) for name, make in _CONDITIONS.items() if name in given and name in names]


def without(filters: Filters, *names: str) -> Filters:
    return cast(Filters, {name: value for name, value in filters.items() if name not in names})


def where(filters: Filters, by_time: bool = False) -> ColumnElement[bool]:
    """Matching and not merged. Rejected defects match too: add `COUNTS` to leave them out.

    `by_time` says that the period is narrower than any rolls that are named.
    """
    # SQLite takes all indexes for equally narrow, so only the likeliest is on offer.
    if filters.keys() & ON_ROLLS and not by_time:
        indexed = [*ON_ROLLS, "label"]
    else:
        ranked = ("review", "label", "final_class", "recipe", "station_id")
        indexed = [name for name in ranked if filters.get(name) not in (None, "unreviewed")][:1]
    indexed += ["since", "until"]
    return and_(*conditions(filters, indexed), unindexed(*conditions(without(filters, *indexed)), STANDS))


def shortcut(connection: Connection, filters: Filters, times: int = 1) -> ColumnElement[bool] | None:
    """`where`, by way of an index of sizes, places or rolls, if one leaves under `times` `FEW` rows."""
    for condition in _ranges(filters):
        beyond = select(true()).select_from(defects).where(condition).offset(times * FEW).limit(1)
        if not connection.scalar(beyond):
            return and_(condition, unindexed(*conditions(filters), STANDS))
    return None


def _ranges(filters: Filters) -> Iterator[ColumnElement[bool]]:
    yield from (and_(*given) for names in _RANGES if (given := conditions(filters, names)))
    if (from_mm := filters.get("along_from_mm")) is not None:
        reaches = defects.c.roll_id == any_roll.c.id
        far_mm = select(func.max(defects.c.along_to_mm)).where(reaches).correlate(any_roll).scalar_subquery()
        long_enough = select(any_roll.c.id).where(far_mm >= from_mm)
        yield and_(defects.c.roll_id.in_(long_enough), *conditions(filters, ["along_from_mm"]))
