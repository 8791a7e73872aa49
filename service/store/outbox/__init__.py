"""The outbox: which records have changed, in order, until every reader that wants them has passed.

A record has at most one entry, and a further change moves that to the end under a new id. So the outbox
never outgrows the records, and nothing ever has to be dropped. Read a record in the view that gave its entry.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Connection,
    Index,
    Table,
    Text,
    delete,
    false,
    func,
    insert,
    or_,
    select,
    update,
)

from service.store.outbox import triggers
from service.store.outbox.triggers import AnyKind, Kind
from service.store.tables import Serial, UtcTime, metadata

identity = Table(  # one row
    "identity",
    metadata,
    Column("station_id", Text, primary_key=True),
    Column("sequence", BigInteger, nullable=False),  # the last that was given out
)

outbox = Table(
    "outbox",
    metadata,
    Column("sequence", Serial, primary_key=True, autoincrement=False),
    Column("id", Text, nullable=False),
    Column("at", UtcTime, nullable=False),
    Column("kind", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("is_new", Boolean, nullable=False),
    Index("outbox_by_record", "kind", "key", unique=True),
)

readers = Table(
    "outbox_readers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("kinds", JSON, nullable=False),
    Column("cursor", BigInteger, nullable=False),  # it is done with all up to this sequence
)


@dataclass(frozen=True)
class Change:
    sequence: int
    id: str
    at: datetime
    kind: Kind
    key: str
    new: bool  # the record has had an entry ever since it was made, so this may be the first news of it


def station_id(connection: Connection) -> str:
    return str(connection.execute(select(identity.c.station_id)).scalar_one())


def head(connection: Connection) -> int:
    """No entry lies past it."""
    return int(connection.execute(select(identity.c.sequence)).scalar_one())


def cursor_of(connection: Connection, name: str) -> int | None:
    """None if there is no such reader."""
    cursor: int | None = connection.scalar(select(readers.c.cursor).where(readers.c.name == name))
    return cursor


def enrol(connection: Connection, name: str, kinds: Sequence[AnyKind], *, history: bool = False) -> None:
    """For each start. A new reader begins with what is going on, or with the whole `history`."""
    known = connection.scalar(select(readers.c.kinds).where(readers.c.name == name))
    if known is None:
        last = select(identity.c.sequence).scalar_subquery()
        connection.execute(insert(readers).values(name=name, kinds=list(kinds), cursor=last))
    elif known != list(kinds):
        connection.execute(update(readers).where(readers.c.name == name).values(kinds=list(kinds)))
    for kind in kinds:
        if kind not in (known or ()):
            triggers.backfill(connection, kind, history=history)
    _watch(connection)


def dismiss(connection: Connection, name: str) -> int:
    """Returns how many entries it leaves unread."""
    removal = delete(readers).where(readers.c.name == name).returning(readers.c.kinds, readers.c.cursor)
    unread = sum(waiting(connection, *reader) for reader in connection.execute(removal).all())
    connection.execute(delete(outbox).where(~_wanted(connection)))
    _watch(connection)
    return unread


def read(connection: Connection, kinds: Collection[AnyKind], cursor: int, limit: int) -> list[Change]:
    query = select(outbox).where(_after(kinds, cursor))
    return [Change(*row) for row in connection.execute(query.order_by(outbox.c.sequence).limit(limit))]


def waiting(connection: Connection, kinds: Collection[AnyKind], cursor: int) -> int:
    return connection.execute(select(func.count()).where(_after(kinds, cursor))).scalar_one()


def advance(connection: Connection, name: str, cursor: int) -> None:
    """Also prunes what no other reader waits for."""
    before = cursor_of(connection, name)
    if before is not None and before < cursor:
        connection.execute(update(readers).where(readers.c.name == name).values(cursor=cursor))
        passed = outbox.c.sequence.between(before, cursor)
        connection.execute(delete(outbox).where(passed, ~_wanted(connection)))


def rekey(connection: Connection, kinds: Collection[AnyKind], old: object, new: object) -> None:
    """For a record that has got another key."""
    waits = outbox.c.kind.in_(kinds), outbox.c.key == str(old)
    connection.execute(update(outbox).where(*waits).values(key=str(new)))


def _after(kinds: Collection[AnyKind], cursor: int) -> ColumnElement[bool]:
    # The joined text keeps SQLite off the index by record, which would sort the whole backlog for each batch.
    return (outbox.c.sequence > cursor) & outbox.c.kind.concat("").in_(kinds)


def _wanted(connection: Connection) -> ColumnElement[bool]:
    places = connection.execute(select(readers.c.kinds, readers.c.cursor))
    return or_(false(), *(_after(kinds, cursor) for kinds, cursor in places))


def _watch(connection: Connection) -> None:
    triggers.install(
        connection, {kind for kinds in connection.scalars(select(readers.c.kinds)) for kind in kinds}
    )
