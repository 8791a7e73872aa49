"""The sums over defects."""

import math
from typing import Any, cast

from sqlalchemy import ColumnElement, Connection, Double, Text, case, func, literal_column, type_coerce

from service.store import matching
from service.store.matching import COUNTS, FINAL_LABEL, PLACES, REVIEW, SLACK_MM, STANDS, Filters, without
from service.store.portable import Greater
from service.store.rollups.ledger import DAY_S, HOUR_S, QUARTER_S, Keyed, Ledger, Rollup, keyed_alike, tables
from service.store.tables import SIZE_MM, defects

SIZES_MM = (1, 2, 3, 4, 5, 10, 15, 20, 25, 30, 50, 100, 200, 500, 1000)  # the limits that sums can apply
LANE_MM = 10.0  # likewise, lanes of any multiple
TIE = 1e-9  # of a lane; databases differ in how they round a half


def lanes(lane_mm: float) -> dict[str, ColumnElement[Any]]:
    """The first and the last that a defect touches. A far edge is exclusive."""
    # SQLAlchemy's floor for SQLite is a call into Python for each row.
    first = func.round(defects.c.across_from_mm / lane_mm - (0.5 - TIE), type_=Double)
    last = func.round(defects.c.across_to_mm / lane_mm - (0.5 + TIE), type_=Double)
    return {"first_lane": first, "last_lane": Greater(first, last)}


def widened(filters: Filters) -> Filters:
    """Those that the sums can apply, so that all that matches still does."""
    known = without(filters, *PLACES, "shift", "min_size_mm", "max_size_mm")
    if below := [size_mm for size_mm in SIZES_MM if size_mm <= filters.get("min_size_mm", 0)]:
        known["min_size_mm"] = below[-1]
    if above := [size_mm for size_mm in SIZES_MM if size_mm >= filters.get("max_size_mm", math.inf)]:
        known["max_size_mm"] = above[0]
    return known


def _where(filters: Filters, by_time: bool) -> ColumnElement[bool]:
    found = matching.where(filters, by_time)
    return found if "review" in filters else found & COUNTS


def _shortcut(connection: Connection, filters: Filters) -> ColumnElement[bool] | None:
    few = None if "roll_id" in filters else matching.shortcut(connection, filters)
    return few if few is None or "review" in filters else few & COUNTS


def _keyed(filters: Filters) -> list[Keyed] | None:
    found = list[Keyed]()
    for name, value in filters.items():
        if name in PLACES or (name.endswith("size_mm") and value not in SIZES_MM):
            return None
        if name.endswith("size_mm"):
            found.append(_sized(name == "min_size_mm", 2 * SIZES_MM.index(cast(int, value)) + 1))
        elif name == "review" and value == "unreviewed":
            found.append((name, lambda key: key.in_(("unreviewed", "disputed"))))
        else:
            found.append(keyed_alike(name, value))
    return found


def _sized(at_least: bool, step: int) -> Keyed:
    return "size", lambda key: key >= step if at_least else key <= step


# An odd step is one of `SIZES_MM`, and an even one lies between two.
_UNDER = [test for mm in SIZES_MM for test in (SIZE_MM.__lt__(mm - SLACK_MM), SIZE_MM.__le__(mm + SLACK_MM))]
_KEYS = {
    "recipe": defects.c.recipe,
    "label": defects.c.label,
    "final_class": FINAL_LABEL,
    "review": type_coerce(REVIEW, Text),
    "size": case(*((test, step) for step, test in enumerate(_UNDER)), else_=len(_UNDER)),
    "roll_id": defects.c.roll_id,
    **lanes(LANE_MM),
}
_FACTS: dict[str, ColumnElement[Any]] = {"records": literal_column("1")}
_KIND = ("label", "final_class", "review")
_EDGES = ("first_lane", "last_lane")

DEFECTS = Ledger(
    defects,
    defects.c.first_seen,
    STANDS,
    _KEYS,
    _FACTS,
    (
        Rollup(("recipe",), (QUARTER_S, HOUR_S, 4 * HOUR_S, DAY_S, 16 * DAY_S)),
        Rollup(("recipe", *_KIND), (HOUR_S, 4 * HOUR_S, DAY_S, 16 * DAY_S)),
        Rollup(("recipe", "size"), (HOUR_S, DAY_S, 16 * DAY_S)),
        Rollup(("recipe", *_KIND, "size"), (4 * DAY_S, 64 * DAY_S)),
        Rollup(("recipe", "roll_id"), (QUARTER_S, HOUR_S, DAY_S)),
        Rollup(("recipe", *_KIND, "roll_id"), (DAY_S,)),
        *(Rollup(("recipe", edge), (2 * DAY_S, 64 * DAY_S)) for edge in _EDGES),
        *(Rollup(("label", "final_class", edge), (16 * DAY_S, 256 * DAY_S)) for edge in _EDGES),
    ),
    *tables("defect", _KEYS, _FACTS),
    where=_where,
    keyed=_keyed,
    shortcut=_shortcut,
    only_by={"review": "rejected"},
)
