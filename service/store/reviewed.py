"""What a data set is made of: reviewed defects, what lies around them, and frames that passed."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, Row, RowMapping, select

from service.store.matching import COUNTS, FINAL_LABEL, REVIEWED, Filters, where
from service.store.references import references
from service.store.shifts import in_shift
from service.store.tables import defects, rolls

EDGES = ("across_from_mm", "along_from_mm", "across_to_mm", "along_to_mm")  # as x0, y0, x1, y1
_REVIEWED = defects.c.review_state.in_(list(REVIEWED))


def ids(connection: Connection, filters: Filters, limit: int) -> list[str]:
    """In order along each roll. Sorted here, since the database would read every defect to save a sort."""
    query = select(*defects.c["roll_id", "along_from_mm", "id"]).where(where(filters), _REVIEWED)
    rows = connection.execute(query.where(defects.c.picture.is_not(None)).limit(limit))
    return [row.id for row in sorted(rows, key=tuple)]


def find(connection: Connection, defect_ids: Collection[str]) -> Sequence[RowMapping]:
    """In order along each roll, whatever has become of them."""
    query = select(defects, FINAL_LABEL.label("final_class")).where(defects.c.id.in_(defect_ids))
    return connection.execute(query.order_by(*defects.c["roll_id", "along_from_mm", "id"])).mappings().all()


def counting(
    connection: Connection, roll_id: int, from_mm: float, to_mm: float
) -> Sequence[Row[*tuple[object, ...]]]:
    """The id and the `EDGES` of each defect with a part in that range."""
    query = select(defects.c.id, *defects.c[EDGES]).where(defects.c.roll_id == roll_id, COUNTS)
    query = query.where(defects.c.along_to_mm >= from_mm, defects.c.along_from_mm <= to_mm)
    return connection.execute(query).all()


def metres(connection: Connection, roll_id: int, filters: Filters) -> Sequence[int]:
    """Those that still have a reference picture, taken at a time that the filters allow."""
    query = select(references.c.metre).filter_by(roll_id=roll_id).where(references.c.picture.is_not(None))
    if "since" in filters:
        query = query.where(references.c.taken >= filters["since"])
    if "until" in filters:
        query = query.where(references.c.taken < filters["until"])
    if "shift" in filters:
        query = query.where(in_shift(references.c.taken, filters["shift"]))
    return connection.scalars(query.order_by(references.c.metre)).all()


def frame(connection: Connection, roll_id: int, metre: int) -> RowMapping | None:
    """A reference picture, with the width that was inspected."""
    query = select(references, rolls.c.seen_from_mm, rolls.c.seen_to_mm).join_from(references, rolls)
    query = query.where(references.c.roll_id == roll_id, references.c.metre == metre)
    return connection.execute(query).mappings().one_or_none()
