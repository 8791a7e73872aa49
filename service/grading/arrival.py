"""At the plant, a roll is graded by what its station has forwarded."""

from sqlalchemy import Connection, RowMapping

from service.grading.outfit import Outfit
from service.grading.parts import parts_of
from service.grading.wound import Wound
from service.store import rolls, stations
from service.store.plant import partial_rolls


class NotArrived(Exception):
    """The roll's station has yet to forward what this needs."""


def outfit(connection: Connection, roll: RowMapping) -> Outfit:
    if not (forwarded := stations.outfit(connection, roll["station_id"])):
        raise _late(roll)
    found = Outfit.model_validate(forwarded)
    found.plant.station = roll["station"]
    return found


def is_whole(connection: Connection, wound: Wound) -> bool:
    return not _lacking(connection, wound)


def check(connection: Connection, wound: Wound) -> None:
    """Raises `NotArrived` unless the roll is whole, and was so when `wound` was read."""
    roll, lacking = wound.roll, _lacking(connection, wound)
    cut_short = roll["detached"] and roll["id"] in lacking
    if cut_short or (lacking and lacking & partial_rolls(connection, roll["station_id"])):
        raise NotArrived(
            f"roll {roll['id']} will never be whole here: {roll['station']} was restored or replaced while "
            "its mesh was on the line. If the station has the roll, release it there"
        )
    if lacking or not wound.arrived:
        raise _late(roll)


def _lacking(connection: Connection, wound: Wound) -> set[int]:
    """A roll's first metres are in the books of the one before, so that one counts too."""
    station_id = wound.roll["station_id"]
    if not (under_way := station_id and rolls.under_way(connection, station_id)):
        return set()
    for_good = partial_rolls(connection, station_id)  # these hold up only the rolls whose mesh they have
    parts = parts_of(connection, wound.roll, wound.to_cutter_mm)[1]
    return under_way & {part.roll_id for part in parts if part.has_mesh or part.roll_id not in for_good}


def _late(roll: RowMapping) -> NotArrived:
    return NotArrived(
        f"some records of roll {roll['id']} have yet to arrive from {roll['station']}; "
        "see its backlog in the plant overview, and try again once that is gone"
    )
