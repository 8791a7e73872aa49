"""Hold and release. A roll under question keeps all its pictures."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from service.api.grades import SURVEYS
from service.api.inputs import Serial, Storable, Strict, TheStation, TheStore
from service.api.roles import Qa
from service.api.rolls import Roll, find_roll, get_roll
from service.grading.release import release
from service.store import audit, locks, rolls

router = APIRouter(tags=["rolls"])


class Why(Strict):
    reason: Annotated[str, Field(max_length=1000), Storable] | None = None


@router.post("/rolls/{roll_id}/hold")
def hold_roll(store: TheStore, roll_id: Serial, actor: Qa, why: Why | None = None) -> Roll:
    """From this answer on, none of its pictures is removed. Holding a held roll changes nothing."""
    reason = why.reason if why else None
    with store.database.write() as connection:
        locks.of_rolls(connection, [roll_id])
        if find_roll(connection, roll_id)["held"] is None:
            rolls.change(connection, roll_id, held=datetime.now(UTC), held_by=actor, hold_reason=reason)
            audit.add(connection, actor, "roll.hold", roll_id, reason=reason)
        return Roll.of(find_roll(connection, roll_id))


@router.post("/rolls/{roll_id}/release")
async def release_roll(
    store: TheStore, station: TheStation, roll_id: Serial, actor: Qa, why: Why | None = None
) -> Roll:
    """Lifts a hold. On a closed roll it also freezes a numbered report, unless the last one still holds."""

    def work() -> Roll:
        release(store, station, roll_id, actor, why.reason if why else None)
        return get_roll(store, roll_id)

    return await SURVEYS.in_turn(work)
