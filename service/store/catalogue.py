"""Which pictures are on disk: those that a record shows, in the order they may go, and the loose ones."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import (
    Boolean,
    Column,
    Connection,
    ForeignKey,
    Index,
    Integer,
    RowMapping,
    Table,
    Text,
    delete,
    func,
    insert,
    select,
    update,
)

from service.store import audit
from service.store.references import references
from service.store.tables import MAX_VALUES, Serial, defects, metadata, reviews, rolls

AUDIT_EVERY = timedelta(days=1)  # for one roll

pictures = Table(
    "pictures",
    metadata,
    Column("number", Serial, primary_key=True),  # their age, whatever the clock does
    Column("name", Text, nullable=False),
    Column("roll_id", Serial, ForeignKey(rolls.c.id), nullable=False),
    Column("defect_id", Text),
    Column("metre", Integer),  # of a reference picture
    Column("size_bytes", Integer, nullable=False),
    Column("reviewed", Boolean, nullable=False),
    Index("pictures_by_name", "name", unique=True),
    Index("pictures_by_turn", "reviewed", "roll_id", "number"),
)

# Files that may be on disk though no record shows them: listed before they are written, and again
# in the commit that ends their use.
loose_pictures = Table("loose_pictures", metadata, Column("name", Text, primary_key=True))


def add(connection: Connection, roll_id: int, name: str, size_bytes: int, owner: str | int) -> None:
    """`owner` is a defect's id, or a reference's metre."""
    add_many(connection, [(roll_id, name, size_bytes, owner)])


def add_many(connection: Connection, added: Sequence[tuple[int, str, int, str | int]]) -> None:
    """Each as the arguments of `add`."""
    defect_ids = [owner for *_, owner in added if isinstance(owner, str)]
    reviewed = set(connection.scalars(select(reviews.c.defect_id).where(reviews.c.defect_id.in_(defect_ids))))
    rows = [
        {"name": name, "roll_id": roll_id, "size_bytes": size_bytes, "reviewed": owner in reviewed}
        | (
            {"defect_id": owner, "metre": None}
            if isinstance(owner, str)
            else {"defect_id": None, "metre": owner}
        )
        for roll_id, name, size_bytes, owner in added
    ]
    connection.execute(insert(pictures), rows)
    _count(connection, rows, 1)
    forget_loose(connection, [name for _, name, *_ in added])


def drop(connection: Connection, names: Iterable[str]) -> list[RowMapping]:
    """Makes them loose, and returns those that were in the catalogue."""
    rows: list[RowMapping] = []
    for some in _batches(list(names)):
        removal = delete(pictures).where(pictures.c.name.in_(some))
        rows += connection.execute(removal.returning(pictures)).mappings().all()
    _count(connection, rows, -1)
    add_loose(connection, [row["name"] for row in rows])
    return rows


def retire(connection: Connection, names: Iterable[str]) -> Counter[int]:
    """Takes pictures from their records, which say when. Returns how many, by roll."""
    rows, removed = drop(connection, names), {"picture": None, "picture_removed": datetime.now(UTC)}
    for some in _batches([row["defect_id"] for row in rows if row["defect_id"] is not None]):
        connection.execute(update(defects).where(defects.c.id.in_(some)).values(removed))
    for row in rows:
        if row["defect_id"] is None:
            change = update(references).filter_by(roll_id=row["roll_id"], metre=row["metre"])
            connection.execute(change.values(removed))
    counts = Counter(row["roll_id"] for row in rows)
    for roll_id, count in counts.items():
        more = rolls.c.pictures_removed + count
        connection.execute(update(rolls).where(rolls.c.id == roll_id).values(pictures_removed=more))
    return counts


def audit_removal(connection: Connection, roll_id: int, **detail: object) -> None:
    roll, now = connection.execute(select(rolls).where(rolls.c.id == roll_id)).one(), datetime.now(UTC)
    if roll.removal_audited is None or abs(now - roll.removal_audited) > AUDIT_EVERY:
        connection.execute(update(rolls).where(rolls.c.id == roll_id).values(removal_audited=now))
        detail = {"removed_so_far": roll.pictures_removed} | detail
        audit.add(connection, audit.SERVICE, "pictures.remove", roll_id, **detail)


def note_reviews(connection: Connection, defect_ids: Collection[str]) -> None:
    shown = select(defects.c.picture).where(defects.c.id.in_(defect_ids))
    connection.execute(update(pictures).where(pictures.c.name.in_(shown)).values(reviewed=True))


def removable_bytes(connection: Connection) -> int:
    """Of the rolls that are not on hold."""
    total = select(func.sum(rolls.c.picture_bytes)).where(rolls.c.held.is_(None), rolls.c.picture_bytes > 0)
    return int(connection.scalar(total) or 0)


def next_to_go(connection: Connection, limit: int) -> Iterator[RowMapping]:
    """At most `limit` of each roll. It steps from roll to roll by the index, and reads none that is held."""
    for reviewed in (False, True):
        roll_id, of_kind = 0, pictures.c.reviewed == reviewed
        while roll_id := connection.scalar(
            select(func.min(pictures.c.roll_id)).where(of_kind, pictures.c.roll_id > roll_id)
        ):
            if connection.scalar(select(rolls.c.held).where(rolls.c.id == roll_id)) is None:
                oldest = select(pictures).where(of_kind, pictures.c.roll_id == roll_id)
                yield from (
                    connection.execute(oldest.order_by(pictures.c.number).limit(limit)).mappings().all()
                )


def add_loose(connection: Connection, names: Collection[str]) -> None:
    if names:
        connection.execute(insert(loose_pictures), [{"name": name} for name in names])


def loose(connection: Connection, limit: int) -> Sequence[str]:
    return connection.scalars(select(loose_pictures.c.name).limit(limit)).all()


def forget_loose(connection: Connection, names: Collection[str]) -> None:
    connection.execute(delete(loose_pictures).where(loose_pictures.c.name.in_(names)))


def _batches(values: list[str]) -> list[list[str]]:
    return [values[first : first + MAX_VALUES] for first in range(0, len(values), MAX_VALUES)]


def _count(connection: Connection, rows: Iterable[Mapping[Any, Any]], sign: int) -> None:
    more_bytes = Counter[int]()
    for row in rows:
        more_bytes[row["roll_id"]] += sign * row["size_bytes"]
    for roll_id, more in more_bytes.items():
        total = rolls.c.picture_bytes + more
        connection.execute(update(rolls).where(rolls.c.id == roll_id).values(picture_bytes=total))
