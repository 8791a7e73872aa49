"""What goes over the wire. A topic is the configured prefix and one fixed word, so no record can bend it."""

import logging
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, SerializeAsAny
from sqlalchemy import Connection, exc

from service.api import records
from service.api.rolls import Roll
from service.mqtt.session import Publication
from service.settings.mqtt import Mqtt
from service.status import Status
from service.store.outbox import Change
from service.store.outbox.triggers import Kind

log = logging.getLogger(__name__)


class Payload(BaseModel):
    format: Literal[1] = 1
    station: str


class Event(Payload):
    id: str
    sequence: int
    at: datetime
    kind: Kind
    key: str
    new: bool
    record: SerializeAsAny[BaseModel] | None


class State(Payload):
    online: bool = False
    ready: bool = False
    why: Literal["stopped", "connection_lost"] | None = None
    at: datetime | None = None
    status: Status | None = None
    roll: Roll | None = None


class Messages:
    def __init__(self, settings: Mqtt, station_id: str) -> None:
        self._station = station_id
        self.topic = settings.topic or f"wiresight/{station_id}"
        self.client_id = settings.client_id or f"wiresight{station_id[:14]}"  # 23 is what every broker takes
        self._unreadable: str | None = None

    def take_unreadable(self) -> str | None:
        """The latest record that went out empty, once."""
        record, self._unreadable = self._unreadable, None
        return record

    def event(self, connection: Connection, change: Change) -> Publication:
        try:
            record = records.read(connection, change.kind, change.key)
        except exc.DatabaseError:
            raise
        except Exception:  # a record that will never be read must not block the later ones
            log.exception("%s %s cannot be read", change.kind, change.key)
            record = None
        if record is None:
            self._unreadable = f"{change.kind} {change.key}"
        event = Event(station=self._station, record=record, **vars(change))
        return Publication(f"{self.topic}/{change.kind}", event.model_dump_json(by_alias=True))

    def online(self, status: Status, roll: Roll | None) -> Publication:
        now, ready = datetime.now(UTC), status.ready
        return self._state(
            State(station=self._station, online=True, ready=ready, at=now, status=status, roll=roll)
        )

    def stopped(self) -> Publication:
        return self._state(State(station=self._station, why="stopped", at=datetime.now(UTC)))

    def will(self) -> Publication:
        return self._state(State(station=self._station, why="connection_lost"))

    def _state(self, state: State) -> Publication:
        return Publication(f"{self.topic}/state", state.model_dump_json(by_alias=True), retain=True)
