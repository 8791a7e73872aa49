"""What lies in a window of one roll, in order along it."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, Select, Table, select

from service.records import Span
from service.store.matching import FINAL_LABEL, REVIEW
from service.store.tables import defects, stretches


def defects_in(
    connection: Connection, roll_id: int, window_mm: Span, limit: int
) -> Sequence[Row[*tuple[Any, ...]]]:
    box = defects.c["along_from_mm", "along_to_mm", "across_from_mm", "across_to_mm"]
    query = select(defects.c.id, FINAL_LABEL, REVIEW, *box).where(defects.c.merged_into.is_(None))
    return connection.execute(_within(query, defects, roll_id, window_mm).limit(limit)).all()


def gaps_in(
    connection: Connection, roll_id: int, window_mm: Span, limit: int
) -> Sequence[Row[*tuple[Any, ...]]]:
    query = select(*stretches.c["along_from_mm", "along_to_mm", "reason", "length_known", "lanes"])
    query = _within(query.where(stretches.c.reason.is_not(None)), stretches, roll_id, window_mm)
    return connection.execute(query.limit(limit)).all()


def _within(
    query: Select[*tuple[Any, ...]], table: Table, roll_id: int, window_mm: Span
) -> Select[*tuple[Any, ...]]:
    start_mm, end_mm = table.c["along_from_mm", "along_to_mm"]
    query = query.where(table.c.roll_id == roll_id, end_mm >= window_mm[0], start_mm <= window_mm[1])
    return query.order_by(start_mm, table.c.id)
