"""Each station, as the plant last heard it."""

from datetime import datetime, timedelta
from typing import get_args

from pydantic import BaseModel, Field, ValidationError
from sqlalchemy import Connection, RowMapping

from service.api.rolls import Roll
from service.image_result import Rounded
from service.plant.status import Health
from service.store import rolls, stations

SILENT_S = 30.0
BEHIND = 100  # records; fewer are on their way at any time
RECENT = timedelta(hours=1)
SEVERITIES = ("fault", "warning", "quality")


class StationAlarm(BaseModel):
    id: str
    kind: str
    severity: str
    message: str
    raised: datetime


class _Storage(BaseModel):
    error: str | None = None


class _Said(BaseModel):
    """What is read of a station's status, which may be another release's."""

    state: str = "starting"
    reason: str | None = None
    reason_code: str | None = None
    recipe: str | None = None
    roll_id: int | None = None
    position_mm: float | None = None
    approximate: bool = False
    m_per_min: float = 0.0
    alarms: list[StationAlarm] = []
    storage: _Storage = _Storage()


class Heard(BaseModel):
    id: str = Field(description="The plant's key for it; filters take the name")
    name: str
    line: str | None = Field(description="From its own [plant]")
    health: Health = Field(description="`ok`: it inspects or is idle, with no alarm and no backlog")
    state: str = Field(description="As in its own status; or `stopped`; or `silent`, if not heard for 30 s")
    reason: str | None
    reason_code: str | None
    heard: datetime = Field(description="All that follows is as of then")
    silent_s: Rounded
    recipe: str | None
    station_roll_id: int | None = Field(description="Its open roll, by its own count")
    position_mm: Rounded | None
    approximate: bool
    m_per_min: Rounded
    alarms: list[StationAlarm] = Field(description="The active ones, the gravest first")
    waiting: int = Field(description="Records that it had yet to forward")
    behind: bool = Field(description="Over 100 wait, so its lists and figures here are not up to date")


class Recent(BaseModel):
    """The last hour, as far as it has arrived."""

    defects: int = Field(description="Without rejected ones")
    area_m2: Rounded = Field(description="Inspected")
    per_m2: Rounded | None


class StationOverview(Heard):
    roll: Roll | None = Field(description="The open roll, once it has arrived")
    recent: Recent


def heard(connection: Connection) -> list[Heard]:
    """The worst first."""
    now = stations.now(connection)
    found = [_heard(row, now) for row in stations.every(connection)]
    return sorted(found, key=lambda one: get_args(Health).index(one.health))


def overview(connection: Connection) -> list[StationOverview]:
    since = stations.now(connection) - RECENT
    counts, areas_m2 = stations.defects_since(connection, since), stations.area_m2_since(connection, since)
    open_rolls = {(row["station_id"], row["station_roll_id"]): row for row in rolls.open_ones(connection)}
    found = []
    for one in heard(connection):
        count, area_m2 = counts.get(one.id, 0), areas_m2.get(one.id, 0.0)
        recent = Recent(defects=count, area_m2=area_m2, per_m2=count / area_m2 if area_m2 > 0 else None)
        roll = open_rolls.get((one.id, one.station_roll_id))
        found.append(StationOverview(**dict(one), roll=Roll.of(roll) if roll else None, recent=recent))
    return found


def _heard(row: RowMapping, now: datetime) -> Heard:
    try:
        said = _Said.model_validate(row["status"] or {})
    except ValidationError:
        said = _Said(state="unknown", reason="its status cannot be read; upgrade the plant's Wiresight")
    silent_s, behind = max(0.0, (now - row["heard"]).total_seconds()), row["waiting"] > BEHIND
    state = "stopped" if said.state == "stopping" else "silent" if silent_s > SILENT_S else said.state
    if said.storage.error and state in ("inspecting", "idle"):
        state, said.reason, said.reason_code = "fault", said.storage.error, "storage"
    said.alarms.sort(key=lambda alarm: (*SEVERITIES, alarm.severity).index(alarm.severity))
    derived = {
        "line": row["plant"].get("line"),
        "health": _health(state, said.alarms, behind),
        "state": state,
        "silent_s": silent_s,
        "station_roll_id": said.roll_id,
        "behind": behind,
    }
    return Heard.model_validate(dict(row) | dict(said) | derived)


def _health(state: str, alarms: list[StationAlarm], behind: bool) -> Health:
    if state == "silent":
        return "silent"
    if state in ("stopped", "finished"):
        return "stopped"
    if state in ("fault", "uninspectable") or any(alarm.severity == "fault" for alarm in alarms):
        return "fault"
    return "ok" if state in ("inspecting", "idle") and not (alarms or behind) else "warning"
