"""A shift as a condition on any column of times, or as the periods that it fills."""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import ColumnElement, case

from service.plant_time import DAY_MIN, ShiftHours
from service.store.portable import Seconds, seconds

DAY_S = 60 * DAY_MIN


def in_shift(column: ColumnElement[datetime], hours: ShiftHours) -> ColumnElement[bool]:
    """It grows with the changes of the clocks, where a range for each day would grow with the days."""
    newest_first = [(column >= moment, offset_min) for moment, offset_min in reversed(hours.changes)]
    offset_min = case(*newest_first, else_=hours.offset_min) if newest_first else hours.offset_min
    return (Seconds(column) // 60 + offset_min - hours.start_min) % DAY_MIN < hours.length_min


def periods(hours: ShiftHours, from_s: float, to_s: float) -> Iterator[tuple[float, float]]:
    """Those between two times, in order."""
    changes_s = [seconds(moment) for moment, _ in hours.changes]
    offsets_min = [hours.offset_min, *(offset_min for _, offset_min in hours.changes)]
    for since_s, until_s, offset_min in zip(
        [from_s, *changes_s], [*changes_s, to_s], offsets_min, strict=True
    ):
        low_s, high_s = max(since_s, from_s), min(until_s, to_s)
        last_start_s = int(low_s) - (int(low_s) - 60 * (hours.start_min - offset_min)) % DAY_S
        for start_s in range(last_start_s, int(high_s) + 1, DAY_S):
            period = max(start_s, low_s), min(start_s + 60 * hours.length_min, high_s)
            if period[0] < period[1]:
                yield period
