"""Alarms, past and present, and their acknowledgement."""

from datetime import datetime
from functools import partial
from operator import itemgetter
from typing import Annotated, Self

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, Field, TypeAdapter
from sqlalchemy import Connection, RowMapping

from service.alarms import Severity
from service.alarms.kinds import Kind
from service.api.inputs import Name, Serial, TheStation, TheStore
from service.api.names import station_id
from service.api.paging import Page, Paging, turn_page
from service.api.roles import Operator
from service.api.rolls import find_roll
from service.image_result import Rounded
from service.plant.config import Central
from service.store import alarms, audit

KEY = TypeAdapter(Serial)

router = APIRouter(tags=["alarms"])
line_router = APIRouter(tags=["alarms"])


class Alarm(BaseModel):
    id: str
    kind: str
    subject: str = Field(description="Tells apart alarms of one kind: a lane, a defect's id")
    severity: Severity
    message: str
    active: bool
    roll_id: int
    along_mm: Rounded | None = Field(description="Where the line stood when it was raised")
    raised: datetime
    times: int = Field(description="More than 1 if it came again within a minute of clearing")
    cleared: datetime | None
    acknowledged: datetime | None
    acknowledged_by: str | None
    station: str | None = Field(description="Null at a station")

    @classmethod
    def of(cls, row: RowMapping) -> Self:
        return cls.model_validate(dict(row) | {"active": row["cleared"] is None})


class AlarmQuery(Paging):
    active: bool | None = None
    acknowledged: bool | None = None
    kind: Kind | None = None
    roll_id: Serial | None = None
    station: Name | None = Field(None, description="At the plant: only this station's")


@router.get("/alarms")
def list_alarms(store: TheStore, site: TheStation, query: Annotated[AlarmQuery, Query()]) -> Page[Alarm]:
    """Newest first. The status names the active ones even while the database is away."""
    with store.database.read() as connection:
        if query.roll_id:
            find_roll(connection, query.roll_id)
        filters = query.model_dump(exclude={"limit", "cursor", "station"})
        if query.station is not None:
            filters["station_id"] = station_id(connection, query.station)
        fetch = partial(alarms.page, connection, **filters, at_plant=isinstance(site, Central))
        return turn_page(query, fetch, KEY, itemgetter("number"), Alarm.of)


@router.get("/alarms/{alarm_id}")
def get_alarm(store: TheStore, alarm_id: Name) -> Alarm:
    with store.database.read() as connection:
        return _find(connection, alarm_id)


@line_router.post("/alarms/{alarm_id}/acknowledge")
def acknowledge_alarm(store: TheStore, alarm_id: Name, actor: Operator) -> Alarm:
    """A person has seen it. It stays active until its cause is gone. A second time changes nothing."""
    with store.database.write() as connection:
        changed = alarms.acknowledge(connection, alarm_id, actor)
        alarm = _find(connection, alarm_id)
        if changed:
            audit.add(connection, actor, "alarm.acknowledge", alarm_id, kind=alarm.kind)
    return alarm


def _find(connection: Connection, alarm_id: str) -> Alarm:
    if row := alarms.find(connection, alarm_id):
        return Alarm.of(row)
    raise HTTPException(404, f"there is no alarm {alarm_id}")
