"""The defect list as CSV that Excel opens as it is."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache

from sqlalchemy import RowMapping

from service import plant_time
from service.api.defects import Defect
from service.settings.plant import Plant

BYTE_ORDER_MARK = "\ufeff"  # without it Excel reads UTF-8 in the PC's own code page
COLUMNS = (  # people's sheets refer to them by place, so new ones go at the end
    *("id", "roll_id", "roll_name", "class", "confidence", "along_mm", "across_mm", "length_mm", "width_mm"),
    *("approximate", "first_seen_utc", "last_seen_utc", "gauge_label", "net_label", "needs_review", "detail"),
    *("recipe", "recipe_version", "model_version", "decision", "note", "reviewer", "reviewed_utc"),
    *("final_class", "review_state", "lot", "order", "shift"),
    *("first_seen_local", "last_seen_local", "reviewed_local", "time_zone", "station"),
)
TIMES = tuple(  # each one's key in a row, and the places of its two columns
    (key, COLUMNS.index(f"{name}_utc"), COLUMNS.index(f"{name}_local"))
    for name, key in (("first_seen", "first_seen"), ("last_seen", "last_seen"), ("reviewed", "created"))
)
FORMULA = re.compile(r"[\t\r]|\s*[-=+@\uff0d\uff1d\uff0b\uff20]")  # full-width signs start one too
WHOLE_NUMBER = re.compile(r"0|[1-9][0-9]{0,10}")  # Excel shows it as it was typed
_MONTH = (
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?"
    r"|(nov|dec)(ember)?)"
)
# Text that Excel would turn into another value, under one regional setting or another.
MISREAD = re.compile(
    "|".join(
        (
            r"[($€£¥￥]{0,2}[.,]?\d[\d.,]*(e[-+]?\d+)? ?[%€]?\)?",  # 007, 1.10, 1E5, 5%, (3)
            r"(\d+ )?\d+([-/.:]\d+){1,2}( \d+(:\d+){1,2})?",  # 3-4, 1 1/2, 2027/1/4 6:00
            r"\d+(:\d+){0,2} [ap]m?",
            rf"(\d+[-/. ]*)?{_MONTH}[-/., ]*\d+([-/, ]+\d+)?|\d+[-/. ]*{_MONTH}",  # SEP2, 1-Mar
            r"(\d+[年月日时分秒]){2,}",
            r"true|false|#(n/a|name\?|(value|ref|num|null|div/0)!)",
        )
    ),
    re.IGNORECASE,
)
MAX_MISREAD = 300  # characters; Excel leaves longer text alone


def chunks(pages: Iterable[Sequence[RowMapping]], plant: Plant) -> Iterator[bytes]:
    yield f"{BYTE_ORDER_MARK}{','.join(COLUMNS)}\r\n".encode()
    for rows in pages:
        text = io.StringIO()
        csv.writer(text).writerows(_cells(row, plant) for row in rows)
        yield text.getvalue().encode()


def _cells(row: RowMapping, plant: Plant) -> list[object]:
    values, zone = Defect.of(row).model_dump(by_alias=True), plant.zone
    values |= {name: row[name] for name in ("decision", "note", "reviewer")}
    values |= {"shift": plant_time.shift_at(row["first_seen"], zone, plant.shifts), "time_zone": zone.key}
    cells = [_as_text(value) if isinstance(value, str) else value for value in map(values.get, COLUMNS)]
    for key, utc_at, local_at in TIMES:
        if moment := row[key]:
            cells[utc_at], cells[local_at] = _clock(moment), _clock(moment.astimezone(zone))
    return cells


def _clock(moment: datetime) -> str:
    """Excel takes a time with a T or a zone for text."""
    return f"{moment.date().isoformat()} {moment.time().isoformat('seconds')}"


@lru_cache(maxsize=256)
def _as_text(text: str) -> str:
    misread = (
        len(text) <= MAX_MISREAD and MISREAD.fullmatch(text.strip()) and not WHOLE_NUMBER.fullmatch(text)
    )
    return f"'{text}" if misread or FORMULA.match(text) else text
