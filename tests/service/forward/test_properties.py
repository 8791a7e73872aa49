"""Seeded weaving, edits, reviews, cut batches and kills. WIRESIGHT_FORWARD_SEEDS=50 tries more."""

import os
import random
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

import pytest
from sqlalchemy import delete, insert

from service.store import StoreError, alarms, outbox, reviews, rolls, tables
from service.store.edits import EditRefused, EditUntimely
from service.store.marks import marks
from service.store.plant import place
from service.store.postgres import PostgresDatabase
from tests.service.forward.line import assert_equal, books, exchange, rows
from tests.service.store.edits.test_properties import flaws, split_or_join, weave

SEEDS = range(int(os.environ.get("WIRESIGHT_FORWARD_SEEDS", "1")))
TURNS = 14


class Unlucky(PostgresDatabase):
    """Loses some transactions, and the answers to some that it has committed."""

    dice, share = None, 0.15

    @contextmanager
    def write(self):
        with super().write() as connection:
            yield connection
            self._maybe_fail()
        self._maybe_fail()

    def _maybe_fail(self):
        if self.dice.random() < self.share / 2:
            raise StoreError("cut off")


def edit(dice, one):
    roll = dice.choice(one.rolls()[-2:])
    with suppress(EditRefused, EditUntimely):
        if dice.random() < 0.6:
            split_or_join(dice, one, clear_mm=0)
        else:
            one.anchor(
                roll["id"], roll["length_mm" if roll["closed"] else "position_mm"] + dice.uniform(-50, 1200)
            )
    with one.store.database.write() as connection:
        roll_id, at_mm, now = one.rolls()[-1]["id"], dice.uniform(0, 300), datetime.now(UTC)
        if dice.random() < 0.2:
            connection.execute(delete(marks).filter_by(roll_id=roll_id))
        else:
            mark = {"kind": "splice", "along_from_mm": at_mm, "along_to_mm": at_mm + 90, "created_by": "op"}
            connection.execute(insert(marks).values(roll_id=roll_id, created=now, **mark))
        raised = alarms.AlarmRecord(f"a{dice.randrange(5)}", "dark", "", "fault", "dark", roll_id, at_mm, now)
        alarms.write(connection, [raised])


def say(dice, database):
    found = [row.id for row in rows(database, tables.defects) if not row.merged_into]
    standing = [row for row in rows(database, tables.rolls) if not row.joined_into]
    with database.write() as connection:
        for defect_id in dice.sample(found, min(len(found), 2)):
            decision = dice.choice(["confirm", "reject", "relabel"])
            reviews.add(
                connection, [defect_id], decision, "", "qa", "stain" if decision == "relabel" else None
            )
        if standing and dice.random() < 0.5:
            roll = dice.choice(standing)
            held = None if roll.held else datetime.now(UTC)
            rolls.change(connection, roll.id, held=held, held_by=held and "qa", hold_reason=None)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_plant_ends_with_the_stations_books(mill, plant, seed):
    dice = random.Random(seed)
    one, wire = mill(*flaws(dice)).run(300).commit(), Unlucky(plant.settings)
    wire.dice, link = dice, None
    for turn in range(TURNS):
        weave(dice, one)
        edit(dice, one)
        one.commit()
        say(dice, dice.choice([one.store.database, plant]))
        if (luck := dice.random()) < 0.1:
            one.change_roll().run(one.at_mm + 80).commit()
        elif luck < 0.25:
            link = None
            with one.crash().commit().store.database.write() as connection:
                if luck < 0.17:
                    place.dismiss(connection)
        for _ in range(dice.randrange(5) if turn > seed % 4 else 0):
            link = link or exchange(one.store, wire)
            link.limit, before = dice.choice([1, 3, 10, 30, 100]), rows(plant, tables.stretches)
            with suppress(StoreError):
                link.step()
            if {row.id for row in rows(plant, tables.stretches)} - {row.id for row in before}:
                found = (
                    {row.id for row in rows(side, tables.defects)} for side in (one.store.database, plant)
                )
                assert next(found) == next(found)
            for roll in rows(plant, tables.rolls, tables.rolls.c.arrived):
                tiles = rows(plant, tables.stretches, tables.stretches.c.roll_id == roll.id)
                found = rows(plant, tables.defects, tables.defects.c.roll_id == roll.id)
                assert sum(tile.along_to_mm - tile.along_from_mm for tile in tiles) == pytest.approx(
                    roll.length_mm
                )
                assert sum(not row.merged_into for row in found) == roll.defect_count
    wire.share, link = 0, link or exchange(one.store, wire)
    link.drain()
    link.drain()  # for words that waited behind one of the same roll
    assert_equal(one.store, plant)
    before, sent = books(plant), link.sent
    link.drain()
    assert (books(plant), link.sent, link.refused) == (before, sent, 0)
    assert not rows(one.store.database, outbox.outbox)
    wire.close()
