"""Released reports. Rows are only ever added, and they refer to no record that could change or leave."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from sqlalchemy import (
    Column,
    Connection,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    RowMapping,
    Table,
    Text,
    exists,
    func,
    insert,
    select,
)

from service.store import locks
from service.store.tables import Serial, UtcTime, metadata, partial_index, rolls

reports = Table(
    "reports",
    metadata,
    Column("number", Serial, primary_key=True, autoincrement=False),  # a sequence would leave gaps
    Column("roll_id", Serial, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("released", UtcTime, nullable=False),
    Column("released_by", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("grade", Text),
    Column("digest", Text, nullable=False),  # of the records that it was made from
    Column("content", Text, nullable=False),  # a `Report`, as JSON
    Column("station_id", Text),  # at a plant, if a station released it
    Column("station_number", Serial),  # its number there, which its content shows
    Index("reports_by_roll", "roll_id", "revision", unique=True),
)
partial_index(
    "reports_by_origin", *reports.c["station_id", "station_number"], only=reports.c.station_id.is_not(None)
)

report_pictures = Table(
    "report_pictures",
    metadata,
    Column("number", Serial, ForeignKey(reports.c.number), primary_key=True),
    Column("defect_id", Text, primary_key=True),
    Column("jpeg", LargeBinary, nullable=False),
    Column("mask_png", LargeBinary, nullable=False),
)

_later, _absorbed = reports.alias(), rolls.alias()
_took_it_in = exists().where(
    _absorbed.c.id == reports.c.roll_id,
    _absorbed.c.joined_into == _later.c.roll_id,
    _absorbed.c.updated < _later.c.released,  # since the join
)
_SUCCESSORS = select(_later.c.number).where(
    _later.c.number > reports.c.number,
    (_later.c.roll_id == reports.c.roll_id) | _took_it_in.correlate(reports, _later),
)
_LISTED = select(
    *(column for column in reports.c if column is not reports.c.content),
    _SUCCESSORS.order_by(_later.c.number).limit(1).scalar_subquery().label("superseded_by"),
)
_of_roll = select(reports).where(reports.c.roll_id == rolls.c.id).order_by(reports.c.revision.desc()).limit(1)
LATEST = [  # columns to select beside a roll's
    _of_roll.with_only_columns(column).scalar_subquery().label(f"report_{column.name}")
    for column in reports.c["number", "outcome", "grade"]
]


@dataclass(frozen=True, slots=True)
class Picture:
    jpeg: bytes
    mask_png: bytes  # the same size


def next_number(connection: Connection) -> int:
    """It is this writer's until its transaction ends."""
    locks.named(connection, "reports")
    return (connection.scalar(select(func.max(reports.c.number))) or 0) + 1


def add(connection: Connection, number: int, pictures: Mapping[str, Picture], **values: object) -> None:
    connection.execute(insert(reports).values(number=number, **values))
    for defect_id, picture in pictures.items():
        connection.execute(
            insert(report_pictures).values(number=number, defect_id=defect_id, **asdict(picture))
        )


def content(connection: Connection, number: int) -> str | None:
    text: str | None = connection.scalar(select(reports.c.content).where(reports.c.number == number))
    return text


def pictures(connection: Connection, number: int) -> dict[str, Picture]:
    rows = connection.execute(select(report_pictures).where(report_pictures.c.number == number))
    return {row.defect_id: Picture(row.jpeg, row.mask_png) for row in rows}


def page(connection: Connection, roll_id: int, after: int | None, limit: int) -> Sequence[RowMapping]:
    """A roll's, newest first, without their content."""
    query = _LISTED.where(reports.c.roll_id == roll_id).order_by(reports.c.revision.desc()).limit(limit)
    return connection.execute(query.where(reports.c.number < after) if after else query).mappings().all()


def find(connection: Connection, number: int) -> RowMapping | None:
    """Without its content."""
    return connection.execute(_LISTED.where(reports.c.number == number)).mappings().one_or_none()


def latest(connection: Connection, roll_id: int) -> RowMapping | None:
    return next(iter(page(connection, roll_id, None, 1)), None)


def last_successor(connection: Connection, number: int) -> int | None:
    """The latest later report of its roll, or of the roll that has absorbed that one."""
    query = _SUCCESSORS.where(reports.c.number == number)
    last: int | None = connection.scalar(query.order_by(_later.c.number.desc()).limit(1))
    return last
