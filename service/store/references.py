"""Reference pictures: what the mesh that passed looked like, one a metre."""

from collections.abc import Sequence

from sqlalchemy import (
    Column,
    Connection,
    Double,
    ForeignKey,
    Index,
    Integer,
    RowMapping,
    Table,
    Text,
    insert,
    select,
)

from service.records import Reference
from service.store.tables import Serial, UtcTime, metadata, rolls

references = Table(
    "reference_pictures",
    metadata,
    Column("roll_id", Serial, ForeignKey(rolls.c.id), primary_key=True),
    Column("metre", Integer, primary_key=True),
    Column("along_mm", Double, nullable=False),
    Column("taken", UtcTime, nullable=False),
    Column("picture", Text),
    Column("picture_removed", UtcTime),
    Index("reference_pictures_by_time", "taken"),
    Column("camera", Text),
)


def add(connection: Connection, roll_id: int, reference: Reference, picture: str) -> None:
    row = {name: getattr(reference, name) for name in ("metre", "along_mm", "taken", "camera")}
    connection.execute(insert(references).values(roll_id=roll_id, picture=picture, **row))


def find(connection: Connection, roll_id: int, metre: int) -> RowMapping | None:
    query = select(references).filter_by(roll_id=roll_id, metre=metre)
    return connection.execute(query).mappings().one_or_none()


def page(connection: Connection, roll_id: int, after: int | None, limit: int) -> Sequence[RowMapping]:
    """In order along the roll."""
    query = select(references).filter_by(roll_id=roll_id).order_by(references.c.metre).limit(limit)
    if after is not None:
        query = query.where(references.c.metre > after)
    return connection.execute(query).mappings().all()
