"""A station has lost records that the plant has. The plant keeps them, in rolls that no longer change."""

import json
import math
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ARRAY, BigInteger, Connection, Row, any_, func, literal, select, update

from service.store import Store
from service.store.alarms import alarms
from service.store.tables import defects, reviews, rolls, stations, stretches

_FACTS = rolls.c["id", "station_roll_id", "opened", "updated", "turn", "held", "detached", "station_batch"]


def reconcile(plant: Connection, store: Store, sender: Row[Any], *, since: int | None) -> None:
    """`since` is the last batch that both know of; None if it is the plant that has gone back."""
    theirs = plant.execute(select(*_FACTS).where(rolls.c.station_id == sender.id)).all()
    heard = plant.scalar(select(stations.c.heard).filter_by(id=sender.id))
    with store.database.read() as station:
        ours = {(row.id, row.opened): row for row in station.execute(select(*_FACTS))}
        raised = set(station.scalars(select(alarms.c.id).where(alarms.c.cleared.is_(None))))
        pairs = [(row, ours.get((row.station_roll_id, row.opened))) for row in theirs]
        lost = False
        for row, own in pairs:
            later = since is not None and (row.station_batch or 0) > since
            if own and not later:
                continue
            detached = own is None or _has_more(plant, station, row, own)
            if detached != row.detached:
                lost |= detached
                _detach(plant, row.id, sender.batch + 1, detached=detached)
            if own and not detached and own.held != row.held and (own.held is None or own.held < heard):
                # So the plant's word counts as news, and travels back.
                plant.execute(update(rolls).filter_by(id=row.id).values(station_held=own.held))
    if lost:
        first = max((own.turn for _, own in pairs if own), default=0)
        shift = math.floor(max(row.turn for row in theirs)) + 1 - first
        shifts = [*(old for old in sender.turn_shifts or () if old[0] < first), [first, shift]]
        plant.execute(update(stations).filter_by(id=sender.id).values(turn_shifts=shifts))
    standing = alarms.c.station_id == sender.id, alarms.c.cleared.is_(None), alarms.c.id.not_in(raised)
    plant.execute(update(alarms).where(*standing).values(cleared=datetime.now(UTC)))
    if since is not None:
        shared = literal([row.id for row, own in pairs if own], ARRAY(BigInteger))
        its = reviews.c.defect_id == defects.c.id, defects.c.roll_id == any_(shared)
        plant.execute(update(reviews).where(*its).values(at_station=False))


def _has_more(plant: Connection, station: Connection, row: Row[Any], own: Row[Any]) -> bool:
    """The station may have gone on with the roll since its restore, so the times alone do not tell."""
    if row.updated >= own.updated:
        return bool(row.updated > own.updated)
    for table in (defects, stretches):
        ids = plant.scalars(select(table.c.id).where(table.c.roll_id == row.id)).all()
        unknown = (
            f"SELECT 1 FROM json_each(?) AS sent"
            f" WHERE NOT EXISTS (SELECT 1 FROM {table.name} WHERE id = sent.value)"
            " AND NOT EXISTS (SELECT 1 FROM outbox WHERE kind = 'plant.stretch' AND key = sent.value) LIMIT 1"
        )
        if station.exec_driver_sql(unknown, (json.dumps(ids),)).first():
            return True
    return False


def _detach(plant: Connection, roll_id: int, batch: int, *, detached: bool) -> None:
    """One that was open has an end that nobody knows, so it never counts as arrived."""
    change = update(rolls).filter_by(id=roll_id).values(detached=detached, station_batch=batch)
    if detached:
        ended = rolls.c.closed.is_not(None)
        change = change.values(
            closed=func.coalesce(rolls.c.closed, rolls.c.updated), arrived=rolls.c.arrived & ended
        )
    plant.execute(change)
