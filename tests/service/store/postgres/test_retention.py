from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta

from sqlalchemy import func, select

from service.settings.pictures import PictureKeeping
from service.store import catalogue, locks, picture_files, reviews, rolls
from service.store.postgres import retention
from service.store.postgres.retention import PlantRetention, remove_batch
from service.store.tables import defects
from tests.service.store.postgres.filling import PICTURE_BYTES, add_roll
from tests.service.store.stock import audited
from tests.waiting import until


def ago(days):
    return datetime.now(UTC) - timedelta(days)


def fill(plant):
    with plant.database.write() as connection:
        add_roll(connection, "b", ["new1", "new2"], ago(1))
        add_roll(connection, "a", ["old1", "reviewed", "old2"], ago(50))
        add_roll(connection, "b", ["held"], ago(90), held=ago(0))
        reviews.add(connection, ["reviewed"], "confirm")


def left(plant):
    """The records, the files and the totals must agree."""
    with plant.database.read() as connection:
        rows = connection.execute(select(defects)).all()
        kept = set(connection.scalars(select(picture_files.picture_files.c.name)))
        counted = connection.scalar(select(func.sum(rolls.rolls.c.picture_bytes)))
        assert not catalogue.loose(connection, 1)
    assert kept == {row.picture for row in rows if row.picture_removed is None}
    assert counted == PICTURE_BYTES * len(kept)
    return kept


def after(plant, **settings):
    while remove_batch(plant.database, PictureKeeping(**settings)):
        pass
    return left(plant)


def test_by_age_reviewed_pictures_have_their_own_term_and_held_ones_none(plant):
    fill(plant)
    assert len(after(plant)) == len(after(plant, keep_pictures_days=51)) == 6
    assert after(plant, keep_pictures_days=30) == {"new1", "new2", "reviewed", "held"}
    assert after(plant, keep_pictures_days=30, keep_reviewed_days=40) == {"new1", "new2", "held"}
    assert (plant.pictures.read("old1", "jpg"), plant.pictures.read("held", "png")) == (None, b"\xff")
    assert [row["subject"] for row in audited(plant, "pictures.remove")] == ["2"]


def test_by_size_the_oldest_go_first_and_the_reviewed_last(plant):
    fill(plant)
    order = ["old1", "old2", "new1", "new2", "reviewed"]
    for gone in range(len(order) + 1):
        room_gb = (len(order) - gone + 0.5) * PICTURE_BYTES / 1e9
        assert after(plant, max_pictures_gb=room_gb) == {*order[gone:], "held"}


def test_copies_at_once_remove_no_more_than_one_would(plant, monkeypatch):
    for name, value in {"BATCH": 3, "BREATH_S": 0.001, "CHECK_S": 0.01}.items():
        monkeypatch.setattr(retention, name, value)
    with plant.database.write() as connection:
        for station in "abcd":
            add_roll(connection, station, [f"{station}{number}" for number in range(8)])
    settings = PictureKeeping(max_pictures_gb=10 * PICTURE_BYTES / 1e9)
    with ExitStack() as stack:
        for _ in range(3):
            stack.enter_context(closing(PlantRetention(plant, settings)))
        until(lambda: len(left(plant)) <= 10)
    assert len(left(plant)) == 10


def test_a_hold_that_commits_while_retention_waits_stands(plant, server):
    fill(plant)
    with ExitStack() as stack, plant.database.write() as connection:
        locks.of_rolls(connection, [2])
        stack.enter_context(closing(PlantRetention(plant, PictureKeeping(keep_pictures_days=30))))
        until(lambda: server.sql("SELECT 1 FROM pg_locks WHERE NOT granted"))
        rolls.change(connection, 2, held=ago(0))
    assert len(left(plant)) == 6


def test_putting_and_dropping_twice_is_as_once(plant):
    picture = picture_files.Picture("again", 1, 7, {"jpg": bytes(PICTURE_BYTES)})
    fill(plant)
    with plant.database.write() as connection:
        for _ in range(2):
            picture_files.put(connection, [picture, picture])
        assert rolls.find(connection, 1)["picture_bytes"] == 3 * PICTURE_BYTES
        for _ in range(2):
            picture_files.drop(connection, ["again"])
    assert len(left(plant)) == 6
