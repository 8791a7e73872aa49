"""Reading a plant's stations. A station's own database has none."""

from collections.abc import Sequence
from datetime import UTC, datetime
from operator import itemgetter
from typing import Any

from natsort import natsorted, ns
from sqlalchemy import ColumnElement, Connection, Label, RowMapping, case, func, select

from service.store.reports import reports
from service.store.tables import defects, stations, stretches


def name_of(station_id: ColumnElement[Any]) -> Label[Any]:
    """A column to select beside a record's."""
    return select(stations.c.name).where(stations.c.id == station_id).scalar_subquery().label("station")


def every(connection: Connection) -> Sequence[RowMapping]:
    """By name, with line-2 before line-10."""
    return natsorted(connection.execute(select(stations)).mappings(), itemgetter("name"), alg=ns.IGNORECASE)


def outfit(connection: Connection, station_id: str) -> object:
    return connection.scalar(select(stations.c.outfit).where(stations.c.id == station_id))


def that_released(connection: Connection, report_number: int) -> str | None:
    """None for a report that was released where it is kept."""
    query = select(stations.c.name).join(reports, reports.c.station_id == stations.c.id)
    name: str | None = connection.scalar(query.where(reports.c.number == report_number))
    return name


def now(connection: Connection) -> datetime:
    """By the clock that `heard` is set by."""
    return connection.execute(select(func.now())).scalar_one().astimezone(UTC)


def defects_since(connection: Connection, since: datetime) -> dict[str, int]:
    """By station, without the merged and the rejected."""
    counting = defects.c.merged_into.is_(None), defects.c.review_state.is_distinct_from("reject")
    query = select(defects.c.station_id, func.count()).where(defects.c.first_seen >= since, *counting)
    return {row[0]: row[1] for row in connection.execute(query.group_by(defects.c.station_id))}


def area_m2_since(connection: Connection, since: datetime) -> dict[str, float]:
    """What each station has inspected."""
    of = stretches.c
    whole_mm = case((of.reason.is_(None), of.across_to_mm - of.across_from_mm), else_=0)
    area_mm2 = func.sum((of.along_to_mm - of.along_from_mm) * func.coalesce(of.seen_mm, whole_mm))
    query = select(of.station_id, area_mm2).where(of.started >= since).group_by(of.station_id)
    return {row[0]: (row[1] or 0) / 1e6 for row in connection.execute(query)}
