"""Fills a store with pictures, and reads back what is left."""

import numpy as np
from sqlalchemy import func, select

from service.records import Evidence, Reference
from service.store import audit, catalogue, tables
from tests.service.entries import START, defect, entry

PATIENCE_S = 60


def noise(seed=0, side=64):
    return np.random.default_rng(seed).integers(0, 256, (side, side), np.uint8)


def reference(metre, seed=0):
    return Reference(metre, 1000.0 * metre + 5, START, noise(seed))


def add_defects(store, roll_id, numbers, seed=0, side=64):
    """With pictures that are all of one size."""
    evidence = Evidence(noise(seed, side), np.zeros((side, side), np.uint8))
    for number in numbers:
        store.commit(entry(roll_id, [defect(number)]), {f"d{number}": store.pictures.save(roll_id, evidence)})


def pictured(store):
    """The numbers of the defects that show a picture, each of which must be on disk."""
    with store.database.read() as connection:
        rows = connection.execute(select(tables.defects).where(tables.defects.c.picture.is_not(None))).all()
    assert all(store.pictures.read(row.picture, part) for row in rows for part in ("jpg", "png"))
    return sorted(int(row.id[1:]) for row in rows)


def on_disk(store):
    return sorted(store.pictures.folder.glob("*/*"))


def in_order(store):
    """No loose picture is listed, and the rolls' totals are the bytes on disk."""
    with store.database.read() as connection:
        counted = connection.scalar(select(func.sum(tables.rolls.c.picture_bytes)))
        return not catalogue.loose(connection, 1) and counted == sum(p.stat().st_size for p in on_disk(store))


def audited(store, action):
    with store.database.read() as connection:
        return audit.page(connection, action, None, 1000)


def steps(connection, work):
    """How many instructions SQLite runs for `work`: its cost, with no clock."""
    counted = []
    driver = connection.connection.driver_connection
    driver.set_progress_handler(lambda: counted.append(1), 10)
    work()
    driver.set_progress_handler(None, 0)
    return 10 * len(counted)
