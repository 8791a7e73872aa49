"""Restores on either side, copies of a data folder, and a new PC."""

import re
import shutil
from contextlib import closing
from datetime import UTC, datetime

import pytest

from service.forward.running import dismiss
from service.grading import arrival, reading
from service.records import RollDetails
from service.settings.storage import Storage
from service.store import Store, backup, outbox, restore, reviews, rolls, tables
from service.store.plant.admission import NotAdmitted
from tests.service.entries import defect, entry, stretch
from tests.service.forward.line import assert_equal, books, exchange, rows

ATTACHED = ~tables.rolls.c.detached


def weave(store, roll_id, *numbers):
    store.commit(entry(roll_id, map(defect, numbers), map(stretch, numbers)), {})


def refusal(store, database, words, **options):
    """Returns the code that the error offers, if any."""
    with pytest.raises(NotAdmitted, match=words) as caught:
        exchange(store, database, **options).step()
    return next(iter(re.findall(r'take_over = "(\w+)"', str(caught.value))), None)


def test_a_restored_station_overwrites_and_doubles_nothing(mill, plant, tmp_path):
    store = mill().store
    weave(store, 1, 0, 1)
    weave(store, store.open_roll(RollDetails()), 2)
    (link := exchange(store, plant)).drain()
    backup.take(store.data_dir, tmp_path / "night.zip", {}, Storage())
    weave(store, 2, 3)
    weave(store, store.open_roll(RollDetails(name="lost")), 4)
    with plant.write() as connection:
        reviews.add(connection, ["d0"], "reject")
        rolls.change(connection, 1, held=datetime.now(UTC), held_by="qa")
    link.drain()
    before = books(plant)
    restore.restore(tmp_path / "night.zip", tmp_path / "new PC")
    with closing(Store(tmp_path / "new PC")) as store:
        weave(store, 2, 2, 5)
        weave(store, store.open_roll(RollDetails(name="new")), 6)
        exchange(store, plant).drain()
        assert books(store.database)[1] == before[1]
    found = sorted(rows(plant, tables.rolls), key=lambda roll: roll.turn)
    assert [
        (r.station_roll_id, r.name, r.detached, r.arrived, r.defect_count, not r.closed) for r in found
    ] == [
        (1, None, False, True, 2, False),
        (2, None, True, True, 2, False),
        (3, "lost", True, False, 1, False),
        (2, None, False, False, 1, False),
        (3, "new", False, True, 1, True),
    ]
    with plant.read() as connection:
        wounds = [reading.read(connection, rolls.find(connection, roll_id), 0) for roll_id in (4, 5)]
        assert [arrival.is_whole(connection, wound) for wound in wounds] == [False, True]
        for wound in wounds[0], reading.read(connection, rolls.find(connection, 3), 0):
            with pytest.raises(arrival.NotArrived, match="will never be whole here"):
                arrival.check(connection, wound)
    assert [row.roll_id for row in rows(plant, tables.defects)] == [1, 1, 2, 2, 3, 4, 5]
    assert (books(plant, ATTACHED)[1], books(plant, ~ATTACHED)[2]) == (before[1], before[2])


def test_only_one_data_dir_forwards_under_a_name(mill, connect, tmp_path):
    one, plant, other = mill(), connect(), connect()
    weave(one.store, 1, 0)
    exchange(one.store, plant).drain()
    one.store.close()
    shutil.copytree(one.store.data_dir, tmp_path / "copy")
    one.store = Store(one.store.data_dir)
    (link := exchange(one.store, plant)).drain()
    with closing(Store(tmp_path / "copy")) as copy:
        refusal(copy, other, "another machine is forwarding")
        link.drain()
        plant.close()
        refusal(copy, other, "another copy of this data_dir")
    one.store.close()
    shutil.copytree(tmp_path / "copy", one.store.data_dir, dirs_exist_ok=True)  # put back by hand
    one.store = Store(one.store.data_dir)
    exchange(one.store, plant).drain()
    assert_equal(one.store, plant)

    code = refusal(one.store, plant, "To rename the station", name="north")
    exchange(one.store, plant, "north", code).drain()
    new = mill().store
    weave(new, 1, 1)
    refusal(new, plant, "belongs to another data_dir", name="north", take_over=code)
    code = refusal(new, plant, "If it replaces that one", name="north")
    exchange(new, plant, "north", code).drain()
    assert_equal(new, plant, ATTACHED)
    assert [row.name for row in rows(plant, tables.stations)] == ["north"]
    assert [(roll.turn, roll.defect_count) for roll in rows(plant, tables.rolls)] == [(1, 1), (3, 1)]
    refusal(one.store, plant, "belongs to another data_dir", name="north")


def test_a_plant_that_lacks_records_is_filled_again(mill, connect):
    store, old, new = mill().store, connect(), connect(new=True)
    weave(store, 1, 0, 1, 2)
    exchange(store, old).drain()
    store.commit(entry(1, removed=["s2"]), {})
    weave(store, store.open_roll(RollDetails()), 3)
    for database in new, old:  # to the station, the first is now a restored backup
        link = exchange(store, database)
        link.limit = 1
        link.step()
        assert not any(roll.arrived for roll in rows(database, tables.rolls))
        link.drain()
        assert_equal(store, database)

    weave(store, 2, 4)
    assert [found.kind for found in dismiss(store).conditions()] == ["forward_unsent"]
    store.commit(entry(2, removed=["s3"]), {})
    assert not rows(store.database, outbox.outbox)
    exchange(store, old).drain()
    assert_equal(store, old)
