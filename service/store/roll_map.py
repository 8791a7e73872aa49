"""What lies in a window of one roll, in order along it."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, Select, Table, Text, cast, select

from service.lanes import lanes_from
from service.records import Lane, Span
from service.store.matching import FINAL_LABEL, REVIEW
from service.store.tables import defects, stretches

ALIKE_MM = 1.0  # of width seen; less does not show on a map


class Run(NamedTuple):
    """Uninspected stretches on end that agree, with the lanes of the first."""

    along_from_mm: float
    along_to_mm: float
    reason: str
    length_known: bool
    lanes: tuple[Lane, ...]


def defects_in(
    connection: Connection, roll_id: int, window_mm: Span, limit: int
) -> Sequence[Row[*tuple[Any, ...]]]:
    box = defects.c["along_from_mm", "along_to_mm", "across_from_mm", "across_to_mm"]
    query = select(defects.c.id, FINAL_LABEL, REVIEW, *box).where(defects.c.merged_into.is_(None))
    return connection.execute(_within(query, defects, roll_id, window_mm).limit(limit)).all()


def gaps_in(
    connection: Connection, roll_id: int, window_mm: Span, limit: int
) -> Sequence[Row[*tuple[Any, ...]]]:
    own = stretches.c["along_from_mm", "along_to_mm", "reason", "length_known", "seen_mm"]
    query = select(*own, cast(stretches.c.lanes, Text))
    query = _within(query.where(stretches.c.reason.is_not(None)), stretches, roll_id, window_mm)
    return connection.execute(query.limit(limit)).all()


def runs(gaps: Iterable[Sequence[Any]]) -> Iterator[Run]:
    """Of `gaps_in`'s rows. A dead camera leaves ten a metre, too many to parse the lanes of each."""
    run, end_mm, held, held_mm = None, 0.0, None, 0.0
    for from_mm, to_mm, reason, known, seen_mm, lanes in gaps:
        kind = reason, known, [after[:4] for after in (lanes or "").split('"reason"')[1:]]  # null, or text
        if not (run and (from_mm, kind) == (end_mm, held) and abs((seen_mm or 0.0) - held_mm) < ALIKE_MM):
            if run:
                yield run._replace(along_to_mm=end_mm)
            run = Run(from_mm, to_mm, reason, known, lanes_from(lanes and json.loads(lanes)) or ())
            held, held_mm = kind, seen_mm or 0.0
        end_mm = to_mm
    if run:
        yield run._replace(along_to_mm=end_mm)


def _within(
    query: Select[*tuple[Any, ...]], table: Table, roll_id: int, window_mm: Span
) -> Select[*tuple[Any, ...]]:
    start_mm, end_mm = table.c["along_from_mm", "along_to_mm"]
    query = query.where(table.c.roll_id == roll_id, end_mm >= window_mm[0], start_mm <= window_mm[1])
    return query.order_by(start_mm, table.c.id)
