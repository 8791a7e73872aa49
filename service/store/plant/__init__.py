"""A station's records in the plant's database: reading them out, writing them in, and what comes back."""

from sqlalchemy import JSON, Column, Connection, Table, Text, select

from service.store.tables import Serial, metadata

# A kind in `refused`, whose key is a plant roll's id: it lacks records that a detached roll keeps, for good.
PARTIAL = "partial"

# At a plant. They keep their rolls from counting as arrived, and their station sends them again.
refused = Table(
    "refused_records",
    metadata,
    Column("station_id", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("station_roll_id", Serial),  # null if it may matter to any roll
    Column("error", Text, nullable=False),
)

# At a station: the place that the plant has confirmed, and the one that is on its way there.
forwarding = Table(
    "forwarding",
    metadata,
    Column("stage", Text, primary_key=True),
    Column("place", JSON, nullable=False),
)


def partial_rolls(connection: Connection, station_id: str) -> set[int]:
    return set(
        map(int, connection.scalars(select(refused.c.key).filter_by(station_id=station_id, kind=PARTIAL)))
    )
