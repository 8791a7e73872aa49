"""The audit log: who changed what, and when. Rows are only ever added."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal

from sqlalchemy import JSON, Column, Connection, Index, RowMapping, Table, Text, insert, select

from service.store import stations
from service.store.tables import Serial, UtcTime, metadata, partial_index

Action = Literal[
    "alarm.acknowledge", "bundle.add", "bundle.repair", "data.restore", "database.migrate",
    "database.write_back", "defect.review", "pictures.remove", "recipe.activate", "recipe.add",
    "recipe.request", "recipe.rollback", "recipe.teach", "roll.hold", "roll.open", "roll.release",
    "service.start", "service.stop", "token.create", "token.revoke",
    "roll.anchor", "roll.join", "roll.mark", "roll.rename", "roll.split", "roll.unmark", "stop.clear",
]  # fmt: skip
START: Action = "service.start"
STOP: Action = "service.stop"
SERVICE = "wiresight"  # the actor, where no person asked

audit = Table(
    "audit",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("at", UtcTime, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("detail", JSON, nullable=False),
    Column("station_number", Serial),  # its id at the station
    Column("station_id", Text),
    Index("audit_by_action", "action", "id"),
)
partial_index(
    "audit_by_origin", *audit.c["station_id", "station_number"], only=audit.c.station_id.is_not(None)
)
partial_index("audit_by_station", *audit.c["station_id", "id"], only=audit.c.station_id.is_not(None))


def add(connection: Connection, actor: str, action: Action, subject: object = "", **detail: object) -> None:
    """Call it in the transaction that makes the change."""
    row = {"actor": actor, "action": action, "subject": str(subject), "detail": detail}
    connection.execute(insert(audit).values(at=datetime.now(UTC), **row))


def page(
    connection: Connection, action: str | None, after: int | None, limit: int, station_id: str | None = None
) -> Sequence[RowMapping]:
    """Newest first."""
    query = select(audit, stations.name_of(audit.c.station_id)).order_by(audit.c.id.desc()).limit(limit)
    if station_id is not None:
        query = query.where(audit.c.station_id == station_id)
    if action is not None:
        query = query.where(audit.c.action == action)
    if after is not None:
        query = query.where(audit.c.id < after)
    return connection.execute(query).mappings().all()
