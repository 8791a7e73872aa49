"""Parts a roll in two, after a missed roll change."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import UTC, datetime

from sqlalchemy import RowMapping, func, select, update

from service.records import RollDetails
from service.store import Store, audit, rolls
from service.store.alarms import alarms
from service.store.edits import EditRefused, rows
from service.store.edits.edit import Edit, audited, editing
from service.store.edits.moves import Leg, Move
from service.store.losses import VIEW_MM
from service.store.tables import defects, stretches

SHORTEST_MM = 1.0
_INHERITED = ("closed", "mm_per_s", "replay_key", "replay_frames", *rolls.HOLD)


def split(store: Store, roll_id: int, at_mm: float, details: RollDetails, actor: str) -> int:
    """Returns the id of the later part, which counts from 0 and is open if the roll was."""
    with _copied_pictures(store, roll_id, at_mm) as copies, editing(store) as edit:
        connection, roll = edit.connection, edit.roll(roll_id)
        start_mm, end_mm = rolls.extent(connection, roll_id)
        cut = edit.stretch_at(roll_id, at_mm + SHORTEST_MM / 1000)
        if not (cut and start_mm + SHORTEST_MM <= at_mm <= end_mm - SHORTEST_MM):
            raise EditRefused(
                f"at_mm: give a place inside the roll, which runs from {start_mm:,.0f} to {end_mm:,.0f} mm"
            )
        when = max(roll["opened"], min(cut["started"], roll["closed"] or datetime.now(UTC)))
        following = rolls.following(connection, roll)
        turn = (roll["turn"] + following["turn"]) / 2 if following else roll["turn"] + 1
        inherited = {name: roll[name] for name in _INHERITED} | asdict(details)
        later_id = rolls.add(connection, opened=when, updated=when, turn=turn, **inherited)

        reopened = _reopen_shared_gaps(edit, roll_id) if cut["approximate"] else False
        edit.move(move := _cut(roll_id, at_mm, later_id), copies)
        unplaced = alarms.c.roll_id == roll_id, alarms.c.along_mm.is_(None), alarms.c.raised >= when
        connection.execute(update(alarms).where(*unplaced).values(roll_id=later_id))
        anchors = {} if roll["anchored_mm"] is None or reopened else dict([move.point(roll["anchored_mm"])])
        position_mm = move.legs[-1].place(roll["position_mm"])
        edit.recount(roll_id, closed=when, position_mm=at_mm, anchored_mm=anchors.get(roll_id))
        edit.recount(later_id, position_mm=position_mm, anchored_mm=anchors.get(later_id))
        if edit.approximate[roll_id]:
            _trust_the_start(edit, later_id)
        _audit(edit, actor, roll, later_id, at_mm)
    return later_id


def _cut(roll_id: int, at_mm: float, later_id: int) -> Move:
    return Move(roll_id, (Leg(-math.inf, at_mm, roll_id), Leg(at_mm, math.inf, later_id, -at_mm)))


@contextmanager
def _copied_pictures(store: Store, roll_id: int, at_mm: float) -> Iterator[rows.Copies]:
    """Each part of a defect owns its picture, so that a hold on one roll keeps it. Spare copies are swept."""
    with store.database.read() as connection:
        cut = rows.across(connection, defects, _cut(roll_id, at_mm, roll_id))
    copies: dict[str, tuple[str, int]] = {}
    try:
        for row in cut:
            if (
                row["picture"]
                and not row["merged_into"]
                and (name := store.pictures.copy(roll_id, row["picture"]))
            ):
                copies[row["id"]] = name, store.pictures.size_bytes(name)
        yield copies
    finally:
        store.pictures.settle(name for name, _ in copies.values())


def _reopen_shared_gaps(edit: Edit, roll_id: int) -> bool:
    """Only the sum of these gaps is known, and neither part's share of it."""
    shared = update(stretches).where(stretches.c.roll_id == roll_id, stretches.c.approximate)
    gaps = shared.where(stretches.c.anchored.is_not(None)).values(length_known=False, anchored=None)
    if (
        first_mm := min(edit.connection.scalars(gaps.returning(stretches.c.along_from_mm)), default=None)
    ) is None:
        return False
    edit.connection.execute(shared.values(approximate=False))
    past = defects.c.roll_id == roll_id, defects.c.along_to_mm > first_mm
    edit.connection.execute(update(defects).where(*past).values(approximate=True))
    return True


def _trust_the_start(edit: Edit, roll_id: int) -> None:
    """Gaps that stayed with the earlier part leave this one's places exact, up to its own first."""
    doubtful = ~stretches.c.length_known | stretches.c.approximate
    first = select(func.min(stretches.c.along_from_mm)).where(stretches.c.roll_id == roll_id, doubtful)
    first_mm = edit.connection.scalar(first)
    exact = defects.c.along_to_mm <= (math.inf if first_mm is None else first_mm - VIEW_MM)
    edit.connection.execute(
        update(defects).where(defects.c.roll_id == roll_id, exact).values(approximate=False)
    )


def _audit(edit: Edit, actor: str, before: RowMapping, later_id: int, at_mm: float) -> None:
    after = [audited(edit.roll(roll_id)) for roll_id in (before["id"], later_id)]
    for roll_id in (before["id"], later_id):
        audit.add(
            edit.connection, actor, "roll.split", roll_id, at_mm=at_mm, before=[audited(before)], after=after
        )
