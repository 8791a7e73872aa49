"""Stored alarms. The line writes all of a row but its acknowledgement, which is a person's."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, fields
from datetime import UTC, datetime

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
    func,
    insert,
    literal,
    select,
    tuple_,
    update,
)

from service.alarms import Severity
from service.store import stations
from service.store.tables import Serial, UtcTime, metadata, partial_index, rolls

alarms = Table(
    "alarms",
    metadata,
    Column("number", Serial, primary_key=True),  # their order, whatever the clock does
    Column("id", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("severity", Text, nullable=False),
    Column("message", Text, nullable=False),
    Column("roll_id", Serial, ForeignKey(rolls.c.id), nullable=False),
    Column("along_mm", Double),
    Column("raised", UtcTime, nullable=False),
    Column("times", Integer, nullable=False),
    Column("cleared", UtcTime),
    Column("acknowledged", UtcTime),
    Column("acknowledged_by", Text),
    Column("station_id", Text),
    Index("alarms_by_id", "id", unique=True),
    Index("alarms_by_clearing", "cleared", "number"),
    Index("alarms_by_acknowledgement", "acknowledged", "number"),
    Index("alarms_by_roll", "roll_id", "number"),
    Index("alarms_by_kind", "kind", "number"),
)
# At a plant, `number` is only the order in which they arrived.
_FORWARDED, _RAISING = alarms.c.station_id.is_not(None), alarms.c["raised", "number"]
partial_index("alarms_by_raising", *_RAISING, only=_FORWARDED)
partial_index("alarms_by_station", alarms.c.station_id, *_RAISING, only=_FORWARDED)
partial_index("alarms_by_kind_raising", alarms.c.kind, *_RAISING, only=_FORWARDED)
_ALARMS = select(alarms, stations.name_of(alarms.c.station_id))


@dataclass(frozen=True, slots=True)
class AlarmRecord:
    id: str
    kind: str
    subject: str
    severity: Severity
    message: str
    roll_id: int  # where the line stood when it was raised
    along_mm: float | None
    raised: datetime
    times: int = 1
    cleared: datetime | None = None


def write(connection: Connection, records: Iterable[AlarmRecord]) -> None:
    """An alarm that has come again wants a new acknowledgement."""
    for record in records:
        this = alarms.c.id == record.id
        again = update(alarms).where(this, alarms.c.times < record.times)
        connection.execute(again.values(acknowledged=None, acknowledged_by=None))
        news = asdict(record)
        del news["roll_id"], news["along_mm"]  # an edit of the roll may have moved it
        if not connection.execute(update(alarms).where(this).values(news)).rowcount:
            connection.execute(insert(alarms).values(asdict(record)))


def active(connection: Connection) -> list[AlarmRecord]:
    query = select(*(alarms.c[field.name] for field in fields(AlarmRecord))).where(alarms.c.cleared.is_(None))
    return [AlarmRecord(*row) for row in connection.execute(query)]


def count_active(connection: Connection) -> int:
    return connection.execute(select(func.count()).where(alarms.c.cleared.is_(None))).scalar_one()


def find(connection: Connection, alarm_id: str) -> RowMapping | None:
    return connection.execute(_ALARMS.where(alarms.c.id == alarm_id)).mappings().one_or_none()


def acknowledge(connection: Connection, alarm_id: str, actor: str) -> bool:
    """False if there was nothing to acknowledge."""
    change = update(alarms).where(alarms.c.id == alarm_id, alarms.c.acknowledged.is_(None))
    return (
        connection.execute(change.values(acknowledged=datetime.now(UTC), acknowledged_by=actor)).rowcount > 0
    )


def page(
    connection: Connection,
    after: int | None,
    limit: int,
    *,
    active: bool | None,
    acknowledged: bool | None,
    kind: str | None,
    roll_id: int | None,
    station_id: str | None = None,
    at_plant: bool = False,
) -> Sequence[RowMapping]:
    """Newest first."""
    query = _ALARMS.limit(limit)
    if at_plant:
        query = query.where(_FORWARDED).order_by(*(column.desc() for column in _RAISING))
    else:
        query = query.order_by(alarms.c.number.desc())
    if active is not None:
        query = query.where(alarms.c.cleared.is_(None) if active else alarms.c.cleared.is_not(None))
    if acknowledged is not None:
        waiting = alarms.c.acknowledged.is_(None)
        query = query.where(~waiting if acknowledged else waiting)
    for column, value in (
        (alarms.c.kind, kind),
        (alarms.c.roll_id, roll_id),
        (alarms.c.station_id, station_id),
    ):
        if value is not None:
            query = query.where(column == value)
    if after is not None and at_plant:
        raised = select(alarms.c.raised).where(alarms.c.number == after).correlate(None).scalar_subquery()
        query = query.where(tuple_(*_RAISING) < tuple_(raised, literal(after, Serial)))
    elif after is not None:
        query = query.where(alarms.c.number < after)
    return connection.execute(query).mappings().all()
