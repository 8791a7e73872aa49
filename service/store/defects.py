"""Reading defects."""

from collections.abc import Collection, Sequence

from sqlalchemy import ColumnElement, Connection, RowMapping, func, select

from service.store import listing
from service.store.listing import Key
from service.store.matching import COUNTS, FINAL_LABEL, REVIEWED, Filters, ReviewState
from service.store.stations import name_of
from service.store.tables import LENGTH_MM, WIDTH_MM, defects, reviews, rolls

__all__ = ["COUNTS", "FINAL_LABEL", "LENGTH_MM", "REVIEWED", "WIDTH_MM", "Filters", "Key", "ReviewState"]

_any_review = reviews.alias()
_latest = select(func.max(_any_review.c.id)).where(_any_review.c.defect_id == defects.c.id)
LATEST_REVIEW = reviews.c.id == _latest.correlate(defects).scalar_subquery()
_DEFECTS = select(
    defects,
    FINAL_LABEL.label("final_class"),
    name_of(defects.c.station_id),
    rolls.c.name.label("roll_name"),
    *rolls.c["lot", "order"],
    *reviews.c["decision", "note", "reviewer", "created"],
    reviews.c.label.label("named_label"),
).select_from(defects.outerjoin(rolls, rolls.c.id == defects.c.roll_id).outerjoin(reviews, LATEST_REVIEW))


def find(connection: Connection, defect_id: str) -> RowMapping | None:
    """A defect with its latest review, merged or not."""
    return connection.execute(_DEFECTS.where(defects.c.id == defect_id)).mappings().one_or_none()


def merges(connection: Connection, defect_ids: Collection[str]) -> dict[str, str | None]:
    """For each that exists, the defect that it went into."""
    query = select(defects.c.id, defects.c.merged_into).where(defects.c.id.in_(defect_ids))
    return {row.id: row.merged_into for row in connection.execute(query)}


def page(
    connection: Connection, filters: Filters, after: Key | None, limit: int, *, newest_first: bool
) -> Sequence[RowMapping]:
    wanted = listing.ids(connection, filters, after, limit, newest_first)
    rows = connection.execute(_DEFECTS.where(defects.c.id.in_(wanted))).mappings().all()
    found = {row["id"]: row for row in rows}
    return [found[defect_id] for defect_id in wanted]


def classes(connection: Connection) -> list[str]:
    """The machine's, and those given in review."""
    return sorted({*distinct(connection, defects.c.label), *distinct(connection, FINAL_LABEL)})


def distinct(connection: Connection, column: ColumnElement[str]) -> list[str]:
    """One seek in the index for each, where DISTINCT would read all of it."""
    found, first = list[str](), select(func.min(column))
    while text := connection.scalar(first.where(column > (found[-1] if found else ""))):
        found.append(text)
    return found
