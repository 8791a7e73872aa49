"""The filters, as conditions on stretches."""

from collections.abc import Callable
from functools import partial
from typing import Any

from sqlalchemy import ColumnElement, and_

from service.store.matching import ON_ROLLS, Filters, on_rolls
from service.store.portable import unindexed
from service.store.shifts import in_shift
from service.store.tables import stretches

INSPECTED = stretches.c.reason.is_(None) & stretches.c.across_from_mm.is_not(None)
PARTLY_SEEN = stretches.c.reason.is_not(None) & (stretches.c.seen_mm > 0)  # by some of the cameras
SEEN = INSPECTED | PARTLY_SEEN

# The other filters choose among the defects, and leave the area as it is.
CONDITIONS: dict[str, Callable[[Any], ColumnElement[bool]]] = {
    "since": stretches.c.started.__ge__,
    "until": stretches.c.started.__lt__,
    "station_id": stretches.c.station_id.__eq__,
    "roll_id": stretches.c.roll_id.__eq__,
    "lot": partial(on_rolls, stretches.c.roll_id, "lot"),
    "order": partial(on_rolls, stretches.c.roll_id, "order"),
    "recipe": stretches.c.recipe.__eq__,
    "recipe_version": stretches.c.recipe_version.__eq__,
    "calibrated": stretches.c.calibrated.__eq__,
    "along_from_mm": stretches.c.along_to_mm.__gt__,
    "along_to_mm": stretches.c.along_from_mm.__lt__,
    "across_from_mm": lambda left_mm: (stretches.c.across_to_mm > left_mm) | PARTLY_SEEN,
    "across_to_mm": lambda right_mm: (stretches.c.across_from_mm < right_mm) | PARTLY_SEEN,
    "shift": partial(in_shift, stretches.c.started),
}


def where(
    filters: Filters,
    by_time: bool = False,
    *narrowing: ColumnElement[bool],
    among: ColumnElement[bool] = SEEN,
) -> ColumnElement[bool]:
    """Matching, and `among` those seen. `narrowing` may use an index, unless a roll's is used."""
    values: dict[str, object] = dict(filters)
    given = {name: make(values[name]) for name, make in CONDITIONS.items() if name in values}
    if given.keys() & ON_ROLLS and not by_time:
        indexed = [given.pop(name) for name in (*ON_ROLLS, "along_from_mm") if name in given]
        return and_(*indexed, unindexed(*narrowing, *given.values(), among))
    indexed = [given.pop(name) for name in ("since", "until") if name in given]
    return and_(*indexed, *narrowing, unindexed(*given.values(), among))
