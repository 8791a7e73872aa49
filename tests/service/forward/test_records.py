"""Pictures, reports, recipes, and records that are late or refused."""

import re
import time
import tomllib
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from types import SimpleNamespace

import pytest

from models.recipe import Recipe
from service.forward import link as links
from service.records import RollDetails
from service.settings.forward import Forward
from service.station import Station
from service.status import Status
from service.store import StoreError, audit, catalogue, picture_files, recipes, reports, tables, versions
from service.store.plant import exchange as exchanges
from service.store.plant import place
from service.store.plant.packing import pack
from tests import postgres
from tests.service.entries import defect, entry, evidence, stretch
from tests.service.forward.line import assert_equal, exchange, rows
from tests.service.store.stock import add_defects, reference, steps
from tests.waiting import until

MESH = 'name = "10-mesh"\n[mesh]\ncount = 10\nwire_mm = 0.5\n'


def arrived(plant):
    return [roll.arrived for roll in rows(plant, tables.rolls)]


def test_pictures_are_replaced_and_each_side_removes_only_its_own(mill, plant, monkeypatch):
    monkeypatch.setattr(exchanges, "MOST_BYTES", 5000)
    one = mill()
    store, link = one.store, exchange(one.store, plant)
    add_defects(store, 1, range(6))
    store.commit(entry(1, [], map(stretch, range(20))), {})
    store.add_reference(1, reference(1))
    assert link.step()
    assert 0 < len(rows(plant, tables.defects)) < 3
    link.drain()
    store.commit(entry(1, [defect(0)]), {"d0": store.pictures.save(1, evidence())})
    link.drain()
    assert_equal(store, plant)

    names = [row.picture for row in rows(plant, tables.defects)]
    with plant.write() as connection:
        picture_files.retire(connection, names[:1])
    with store.database.write() as connection:
        catalogue.retire(
            connection, [row.name for row in rows(store.database, catalogue.pictures) if row.name != names[0]]
        )
    store.commit(entry(1, [defect(0, confidence=0.5)]), {})
    one.split(1, 250.0)
    link.drain()
    assert [row.picture for row in rows(plant, tables.defects)] == [None, *names[1:]]
    listed = rows(plant, catalogue.pictures)
    assert sorted((row.roll_id, row.metre or 0) for row in listed) == [(1, 0)] * 2 + [(2, 0)] * 4
    for roll in rows(plant, tables.rolls):
        assert roll.picture_bytes == sum(row.size_bytes for row in listed if row.roll_id == roll.id)


def test_a_picture_that_is_replaced_on_its_way_is_followed_by_the_better_one(mill, plant):
    store = mill().store
    add_defects(store, 1, [0])

    def replace_first(*_):
        store.pictures.read = read
        store.commit(entry(1, [defect(0)]), {"d0": store.pictures.save(1, evidence())})

    read, store.pictures.read = store.pictures.read, replace_first
    (link := exchange(store, plant)).drain()
    assert rows(plant, tables.defects)[0].picture is None
    link.drain()
    assert_equal(store, plant)


def test_a_batch_that_is_too_large_for_the_network_shrinks(mill, plant, monkeypatch):
    def slow(connection, origin, parcel, **options):
        if len(parcel.records) > 10:
            raise StoreError("it does not answer")
        deliver(connection, origin, parcel, **options)

    store, deliver = mill().store, exchanges.delivery.deliver
    monkeypatch.setattr(exchanges.delivery, "deliver", slow)
    store.commit(entry(1, map(defect, range(12))), {})
    link = exchange(store, plant)
    for _ in range(4):
        with suppress(StoreError):
            link.step()
    assert (len(rows(plant, tables.defects)), arrived(plant)) == (12, [True])


def test_a_wrong_clock_raises_an_alarm(mill, plant, monkeypatch):
    clock = SimpleNamespace(monotonic=time.monotonic, time=lambda: time.time() - 8 * 3600)
    monkeypatch.setattr(exchanges, "time", clock)
    line = SimpleNamespace(status=lambda: Status(state="idle"), settle=lambda: None)
    settings, station = Forward(name="a", **dict(plant.settings)), Station(source={"kind": "simulator"})
    with closing(links.Link(mill().store, line, station, settings)) as link:
        (found,) = until(link.conditions)
    assert (found.kind, "clock is 8 h 0 min behind" in found.message) == ("forward_clock", True)


def test_a_long_history_slows_neither_the_start_nor_a_batch(mill):
    def cost(count):
        store = mill().store
        tiles = [stretch(n, started=defect(n).first_seen) for n in range(count)]
        store.commit(entry(1, map(defect, range(count)), tiles), {})
        with store.database.write() as connection:
            places = [place.Place(history=at) for at in range(len(place.KINDS))]
            work = [
                partial(place.enrol, connection),
                *(partial(pack, connection, at, 5, {}) for at in places),
            ]
            return sum(steps(connection, one) for one in work)

    assert cost(1000) < 1.2 * cost(20)


def test_each_station_keeps_its_own_reports_recipes_and_audit(mill, connect):
    for name, most_mm in ("a", 3), ("b", 7):
        store, rules = mill().store, f"{MESH}[grade]\nmax_uninspected_mm = {most_mm}"
        with store.database.write() as connection:
            number = recipes.add(connection, recipes.Sheet("10-mesh", rules.encode(), {}), "file", "admin")
            recipes.choose(connection, recipes.Choice(number, "file", "admin", None, ""))
            stamp = {"revision": 1, "released": datetime.now(UTC), "released_by": name, "outcome": "pass"}
            pictures = {"d1": reports.Picture(b"\0jpeg", b"png")}
            reports.add(connection, 1, pictures, roll_id=1, digest="x", content=f"报告 {name}", **stamp)
        store.commit(entry(1, [replace(defect(1), id=name, detail="a\0b\t\\N\n")]), {})
        exchange(store, plant := connect(), name).drain()
    ids = {row.name: row.id for row in rows(plant, tables.stations)}
    found = [
        (row.number, row.roll_id, row.station_number, row.content) for row in rows(plant, reports.reports)
    ]
    assert found == [(1, 1, 1, "报告 a"), (2, 2, 1, "报告 b")]
    assert [act.subject for act in rows(plant, audit.audit) if act.action == "roll.open"] == ["1", "2"]
    assert rows(plant, tables.defects)[0].detail == "a␀b\t\\N\n"
    with plant.read() as connection:
        assert reports.pictures(connection, 2) == pictures
        for name, most_mm in ("a", 3), ("b", 7):
            number, recipe = versions.shelved(
                connection,
                "10-mesh",
                Recipe(**tomllib.loads(MESH)).version,
                None,
                datetime.now(UTC),
                ids[name],
            )
            assert (number, recipe.grade.max_uninspected_mm) == (1, most_mm)


def test_a_refused_or_unsettled_roll_has_not_arrived(mill, plant):
    def sql(statement):
        postgres.shared().sql(statement, plant.settings.address.database)

    store, settled = mill().store, [True]
    link = exchange(store, plant, settled=lambda: settled[0])
    link.drain()
    sql("ALTER TABLE defects ADD CONSTRAINT no_stains CHECK (label <> 'stain')")
    store.commit(entry(1, [*map(defect, range(50)), defect(50, label="stain")], [stretch(0)]), {})
    store.open_roll(RollDetails())
    link.limit, settled[0] = 2000, False
    link.drain()
    assert arrived(plant) == [False, False]
    settled[0] = True
    link.drain()
    assert (arrived(plant), len(rows(plant, tables.defects)), link.refused) == ([False, True], 50, 1)
    assert re.fullmatch("defect d50: .*no_stains.*", link.refusal)
    sql("ALTER TABLE defects DROP CONSTRAINT no_stains")

    # A plant of a later release, with a column that this one does not know.
    sql("ALTER TABLE defects ADD COLUMN later text; UPDATE alembic_version SET version_num = '0999'")
    plant.close()
    (link := exchange(store, plant)).drain()
    assert link.refused == 0
    assert_equal(store, plant)
    for change, words in (
        ("UPDATE alembic_version SET version_num = '0010'", "upgrade the plant"),
        ("DROP TABLE alembic_version", "start `wiresight serve`"),
    ):
        sql(change)
        with pytest.raises(StoreError, match=words):
            exchange(store, plant).step()
