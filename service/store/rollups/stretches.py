"""The sums over the stretches that were seen."""

from dataclasses import replace
from typing import Any, Literal, get_args

from sqlalchemy import ColumnElement, Double, Text, case, func, literal_column

from models.tolerances import Measure
from service.store import coverage
from service.store.coverage import INSPECTED, SEEN
from service.store.matching import Filters
from service.store.portable import Spelled
from service.store.rollups.ledger import DAY_S, HOUR_S, QUARTER_S, Keyed, Ledger, Rollup, keyed_alike, tables
from service.store.tables import stretches

MEASURES: tuple[Measure, ...] = get_args(Measure)
PRODUCT = ("recipe", "recipe_version", "mm_per_px", "calibrated")
STRIP = ("left_mm", "right_mm", "strips")
MICRO, NANO = 1e3, 1e6  # metres, in a millimetre
WHOLE_MM = 99.0  # a millimetre short of a full stretch
MEASURED = INSPECTED & stretches.c.warp_pitch_mm.is_not(None)
WHOLE = stretches.c.along_to_mm - stretches.c.along_from_mm > WHOLE_MM
_FINITE = stretches.c.along_to_mm - stretches.c.along_from_mm < 1e15  # infinity could not be taken back


class _SeenStrips(Spelled):
    """The `across_mm` of each inspected lane, as JSON with commas between."""

    inherit_cache, type = True, Text()
    sqlite = (
        "(SELECT group_concat(json_extract(value, '$.across_mm')) FROM json_each({})"
        " WHERE json_extract(value, '$.reason') IS NULL)"
    )
    postgresql = (
        "(SELECT string_agg(value ->> 'across_mm', ',') FROM json_array_elements({})"
        " WHERE value ->> 'reason' IS NULL)"
    )


def clipped(filters: Filters) -> Ledger:
    """With only the length and the width that the filters allow; but `strips` are whole."""
    (start_mm, end_mm), (left_mm, right_mm) = _clipped("along", filters), _clipped("across", filters)
    width_mm = right_mm - left_mm
    if not filters.keys() & {"across_from_mm", "across_to_mm"}:
        width_mm = func.coalesce(stretches.c.seen_mm, width_mm)
    return replace(STRETCHES, facts=_FACTS | _extents(end_mm - start_mm, width_mm, left_mm, right_mm))


def _clipped(
    axis: Literal["along", "across"], filters: Filters
) -> tuple[ColumnElement[Any], ColumnElement[Any]]:
    start: ColumnElement[float] = stretches.c[f"{axis}_from_mm"]
    end: ColumnElement[float] = stretches.c[f"{axis}_to_mm"]
    if (low := filters.get(f"{axis}_from_mm")) is not None:
        start = case((start < low, low), else_=start)
    if (high := filters.get(f"{axis}_to_mm")) is not None:
        end = case((end > high, high), else_=end)
    return start, end


def _whole(value: ColumnElement[Any], scale: float) -> ColumnElement[Any]:
    return func.coalesce(func.round(value * scale, type_=Double), 0)


def _extents(*sides_mm: ColumnElement[Any]) -> dict[str, ColumnElement[Any]]:
    """An edge is summed by how far it lies from its key, and weighed by the length."""
    length_mm, width_mm, left_mm, right_mm = sides_mm
    length_um = _whole(length_mm, MICRO)
    return {
        "length_um": length_um,
        "area_mm_um": _whole(length_mm * width_mm, MICRO),
        "left_um2": length_um * _whole(left_mm - _KEYS["left_mm"], MICRO),
        "right_um2": length_um * _whole(right_mm - _KEYS["right_mm"], MICRO),
    }


def _keyed(filters: Filters) -> list[Keyed] | None:
    given = {name: value for name, value in filters.items() if name in coverage.CONDITIONS}
    if any(name.endswith("_mm") for name in given):
        return None
    return [
        keyed_alike(name, int(value) if isinstance(value, bool) else value) for name, value in given.items()
    ]


_LEFT_MM, _RIGHT_MM = stretches.c["across_from_mm", "across_to_mm"]
_KEYS: dict[str, ColumnElement[Any]] = {
    "recipe": func.coalesce(stretches.c.recipe, ""),
    "recipe_version": func.coalesce(stretches.c.recipe_version, ""),
    "mm_per_px": func.coalesce(stretches.c.mm_per_px, 0),
    "calibrated": case((stretches.c.calibrated, 1), else_=0),
    "roll_id": stretches.c.roll_id,
    "left_mm": _whole(_LEFT_MM, 1),
    "right_mm": _whole(_RIGHT_MM, 1),
    "strips": func.coalesce(case((stretches.c.reason.is_not(None), _SeenStrips(stretches.c.lanes))), ""),
}
_FACTS: dict[str, ColumnElement[Any]] = {
    "records": literal_column("1"),
    **_extents(
        stretches.c.along_to_mm - stretches.c.along_from_mm,
        func.coalesce(stretches.c.seen_mm, _RIGHT_MM - _LEFT_MM),
        _LEFT_MM,
        _RIGHT_MM,
    ),
    "measured": case((MEASURED & WHOLE, 1), else_=0),
    **{
        name.replace("_mm", "_nm"): case((MEASURED & WHOLE, _whole(stretches.c[name], NANO)), else_=0)
        for name in MEASURES
    },
}

STRETCHES = Ledger(
    stretches,
    stretches.c.started,
    SEEN & _FINITE,
    _KEYS,
    _FACTS,
    (
        Rollup(("recipe",), (QUARTER_S, HOUR_S, 4 * HOUR_S, DAY_S, 16 * DAY_S)),
        Rollup(PRODUCT, (QUARTER_S, HOUR_S, DAY_S, 16 * DAY_S, 128 * DAY_S)),
        Rollup((*PRODUCT, "roll_id"), (QUARTER_S, HOUR_S, DAY_S)),
        Rollup(("recipe", *STRIP), (DAY_S, 16 * DAY_S, 128 * DAY_S)),
    ),
    *tables("stretch", _KEYS, _FACTS),
    where=lambda filters, by_time: coverage.where(filters, by_time) & _FINITE,
    keyed=_keyed,
)
