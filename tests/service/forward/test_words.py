"""Reviews, holds and releases on either side."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import update

from service.records import RollDetails
from service.store import audit, outbox, reviews, rolls, tables
from tests.service.entries import defect, entry, stretch
from tests.service.forward.line import assert_equal, exchange, rows


def review(database, defect_id, decision, label=None):
    with database.write() as connection:
        reviews.add(connection, [defect_id], decision, "", "qa", label)


def hold(database, by):
    with database.write() as connection:
        rolls.change(connection, 1, held=by and datetime.now(UTC), held_by=by, hold_reason=None)


def test_the_later_word_stands_on_both_sides_and_none_echoes(mill, plant):
    store = mill().store
    store.commit(entry(1, map(defect, range(6))), {})
    with (here := store.database).write() as connection:
        outbox.enrol(connection, "mqtt", ["review", "action"])
    (link := exchange(store, plant)).drain()
    review(plant, "d0", "relabel", "stain")
    review(here, "d0", "confirm")
    review(here, "d1", "confirm")
    review(plant, "d1", "reject")
    review(plant, "d2", "reject")  # the line merges it meanwhile
    review(plant, "d4", "reject")  # and sees that this one is longer
    store.commit(entry(1, [defect(2, merged_into="d3"), defect(4, along_mm=(400.0, 480.0))]), {})
    review(plant, "d5", "reject")
    with plant.write() as connection:  # its clock is ahead
        ahead = update(tables.reviews).filter_by(defect_id="d5")
        connection.execute(ahead.values(created=datetime.now(UTC) + timedelta(hours=1)))
    link.drain()
    review(here, "d5", "confirm")
    link.drain()
    assert_equal(store, plant)
    states = [row.review_state for row in rows(plant, tables.defects)]
    assert states == ["relabel", "reject", "reject", "reject", None, "confirm"]
    assert len(rows(plant, tables.reviews)) == 10
    told = {row.key for row in rows(here, outbox.outbox) if row.kind == "review"}
    assert told == {str(row.id) for row in rows(here, tables.reviews)}
    assert not [act for act in rows(plant, audit.audit) if "via" in act.detail]

    for steps, stands in (
        ([(plant, "qa")], "qa"),
        ([(plant, None)], None),
        ([(plant, "first"), (here, "second")], "second"),
        ([(here, None), (plant, None), (plant, "anew")], "anew"),
        ([(here, None)], None),
        ([(here, "first"), (plant, "second")], "second"),
    ):
        for step in steps:
            hold(*step)
        link.drain()
        assert [rows(side, tables.rolls)[0].held_by for side in (here, plant)] == [stands] * 2
    acts = [
        act.action
        for act in rows(here, audit.audit)
        if act.action.startswith("roll.") and "via" in act.detail
    ]
    assert acts == ["roll.hold", "roll.release", "roll.hold", "roll.hold"]


def test_a_hold_covers_what_was_split_off_before_the_station_heard_of_it(mill, plant):
    one = mill()
    tiles = [stretch(number, started=datetime.now(UTC)) for number in range(9)]
    one.store.commit(entry(1, [], tiles), {})
    one.store.open_roll(RollDetails())
    one.split(1, 750.0)
    (link := exchange(one.store, plant)).drain()
    hold(plant, "qa")
    one.split(1, 450.0)
    one.split(1, 150.0)
    link.drain()
    for side in one.store.database, plant:
        in_turn = sorted(rows(side, tables.rolls), key=lambda roll: roll.turn)
        assert [roll.held_by for roll in in_turn] == ["qa", "qa", "qa", None, None]
