"""Holds that were placed or lifted at the plant, on their way back to the station."""

from sqlalchemy import Connection, RowMapping, select

from service.store import audit, rolls, tables
from service.store.plant.parcel import FROM_PLANT, Row
from service.store.tables import HELD_ANEW


def waiting(plant: Connection, station_id: str, limit: int) -> list[Row]:
    """Their rolls. One that was lifted names who lifted it, and why."""
    query = select(tables.rolls).filter_by(station_id=station_id).where(HELD_ANEW, ~tables.rolls.c.detached)
    wishes = [dict(row) for row in plant.execute(query.limit(limit)).mappings()]
    for wish in (wish for wish in wishes if not wish["held"]):
        acts = select(audit.audit).filter_by(action="roll.release", subject=str(wish["id"]), station_id=None)
        if act := plant.execute(acts.order_by(audit.audit.c.id.desc()).limit(1)).first():
            wish["held_by"], wish["hold_reason"] = act.actor, act.detail.get("reason")
    return wishes


def take(station: Connection, wish: Row) -> None:
    """Of two holds the later stands. A release lifts only the hold that its author saw."""
    roll = rolls.find(station, wish["station_roll_id"])
    if roll and roll["joined_into"]:
        roll = rolls.find(station, roll["joined_into"])
    if roll is None or (here := roll["held"]) == (there := wish["held"]):
        return
    if here == wish["station_held"] or (there and (here is None or there > here)):
        _follow(station, roll, wish)
    # A roll that begins before the end that the plant knows of has been split off meanwhile.
    end = wish["closed"] or wish["updated"]
    while there and (roll := rolls.following(station, roll)) and roll["opened"] < end:
        if not roll["held"]:
            _follow(station, roll, wish)


def _follow(station: Connection, roll: RowMapping, wish: Row) -> None:
    rolls.change(station, roll["id"], **{name: wish[name] if wish["held"] else None for name in rolls.HOLD})
    action: audit.Action = "roll.hold" if wish["held"] else "roll.release"
    actor = wish["held_by"] or audit.SERVICE
    audit.add(station, actor, action, roll["id"], reason=wish["hold_reason"], **FROM_PLANT)
