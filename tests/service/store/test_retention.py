import shutil
import sqlite3
import threading
from collections import namedtuple
from contextlib import closing, contextmanager, suppress
from itertools import islice

import pytest
from sqlalchemy import insert

from service import posix
from service.records import RollDetails
from service.settings.storage import GB, Storage
from service.store import Store, catalogue, defects, files, references, retention, reviews, rolls
from service.store.retention import Retention
from tests.service.entries import START, defect, entry, evidence, stretch
from tests.service.store.stock import add_defects, audited, in_order, on_disk, pictured, reference, steps
from tests.waiting import until

Usage = namedtuple("Usage", "total used free")
RESERVE = 10  # pictures


class Disk:
    """Stands in for the free space alone, counted in pictures. The faults' tests fill a real disk."""

    def __init__(self, store):
        self.store, self.room, self.looks = store, 1000, 0
        add_defects(store, 1, [0])
        self.picture_bytes = self.used_bytes()

    def used_bytes(self):
        used = 0
        for path in on_disk(self.store):
            with suppress(FileNotFoundError):
                used += path.stat().st_size
        return used

    def usage(self, _path):
        self.looks += 1
        return Usage(GB, 0, max(0, self.room * self.picture_bytes - self.used_bytes()))

    def leave_room_for(self, pictures):
        self.room = pictures + RESERVE
        self.settle()

    def settle(self):
        """Until retention has looked many times over and changed nothing."""
        before = None
        while before != (before := on_disk(self.store)):
            goal = self.looks + 20
            until(lambda goal=goal: self.looks > goal)

    @contextmanager
    def watched(self, keep=0):
        sizes = {"min_free_gb": RESERVE, "keep_pictures_gb": keep}
        settings = Storage(**{key: count * self.picture_bytes / GB for key, count in sizes.items()})
        with closing(Retention(self.store, settings)) as watch:
            yield watch


@pytest.fixture
def disk(data, quick, monkeypatch):
    """Holds defect 0."""
    disk = Disk(data)
    monkeypatch.setattr(shutil, "disk_usage", disk.usage)
    return disk


def kinds(watch):
    return [condition.kind for condition in watch.conditions()]


def change_roll(store, roll_id, **values):
    with store.database.write() as connection:
        rolls.change(connection, roll_id, **values)


@pytest.mark.parametrize(("disk_gb", "default_gb"), [(0.05, 0.005), (32, 3.2), (8000, 20)])
def test_defaults_suit_the_disk(disk_gb, default_gb):
    settings = Storage()
    assert (
        settings.min_free_bytes(disk_gb * GB) == settings.keep_pictures_bytes(disk_gb * GB) == default_gb * GB
    )


def test_oldest_go_first_reviewed_last_and_held_never(data, disk):
    add_defects(data, 1, [1, 2])
    add_defects(data, data.open_roll(RollDetails()), [3, 4])
    add_defects(data, data.open_roll(RollDetails()), [5, 6, 7])
    change_roll(data, 2, held=START)
    with data.database.write() as connection:
        for defect_id in ("d0", "d5"):
            reviews.add(connection, [defect_id], "confirm")
    add_defects(data, 1, [0])  # a better picture is as reviewed as the last
    data.commit(entry(3, [defect(5, merged_into="d6")]), {})  # and its review goes on to defect 6
    with disk.watched() as watch:
        for left in ([0, 2, 3, 4, 5, 6, 7], [0, 3, 4, 5, 6], [3, 4, 5, 6], [3, 4]):
            disk.leave_room_for(len(left))
            assert (pictured(data), kinds(watch)) == (left, [])
        disk.leave_room_for(0)
        assert (pictured(data), kinds(watch)) == ([3, 4], ["disk_low"])
        change_roll(data, 2, held=None)
        disk.settle()
        assert (pictured(data), kinds(watch), in_order(data)) == ([], [], True)
    with data.database.read() as connection:
        assert all(defects.find(connection, f"d{number}")["picture_removed"] for number in range(8))
        assert [roll["pictures_removed"] for roll in rolls.page(connection, None, 9)] == [3, 2, 3]
    assert sorted(row["subject"] for row in audited(data, "pictures.remove")) == ["1", "2", "3"]


def test_a_disk_that_something_else_has_filled_costs_no_pictures(data, disk):
    add_defects(data, 1, range(1, 6))
    with disk.watched() as watch:
        disk.leave_room_for(-1)
        assert (pictured(data), kinds(watch)) == ([*range(6)], ["disk_low"])


def test_a_disk_that_something_else_fills_slowly_leaves_the_newest(data, disk):
    add_defects(data, 1, range(1, 6))
    with disk.watched(keep=4) as watch:
        for room in range(5, -1, -1):
            disk.leave_room_for(room)
        assert (pictured(data), kinds(watch)) == ([2, 3, 4, 5], ["disk_low"])


def test_references_take_their_turn_and_a_removed_picture_may_be_replaced(data, disk):
    data.add_reference(1, reference(0))
    add_defects(data, 1, [1])
    with disk.watched():
        disk.leave_room_for(1)
    data.add_reference(1, reference(0))
    data.commit(entry(1, [defect(0)]), {})
    with data.database.read() as connection:
        for row in (references.find(connection, 1, 0), defects.find(connection, "d0")):
            assert (row["picture"], bool(row["picture_removed"])) == (None, True)
    add_defects(data, 1, [0])
    with data.database.read() as connection:
        assert defects.find(connection, "d0")["picture_removed"] is None
    assert (pictured(data), in_order(data)) == ([0, 1], True)


def test_nothing_is_deleted_under_a_backup(data, disk):
    add_defects(data, 1, [1, 2])
    with disk.watched() as watch:
        with posix.shared_lock(data.pictures.folder):
            before = on_disk(data)
            add_defects(data, 1, [2])
            disk.leave_room_for(1)
            assert (set(on_disk(data)) > set(before), kinds(watch)) == (True, ["disk_low"])
        disk.settle()
        assert (pictured(data), in_order(data)) == ([2], True)


def test_a_hold_that_commits_first_is_heeded(data, disk):
    add_defects(data, 1, [1])
    with disk.watched():
        with data.database.write() as connection:
            rolls.change(connection, 1, held=START)
            disk.leave_room_for(0)  # retention sees pictures that may go, and waits for its turn
        disk.settle()
    assert pictured(data) == [0, 1]


def test_files_that_will_not_go_stop_the_removal(data, disk, monkeypatch):
    def refuse(path, missing_ok):
        raise PermissionError(13, "Permission denied", str(path))

    add_defects(data, 1, range(1, 5))
    with disk.watched() as watch:
        with monkeypatch.context() as patch:
            patch.setattr("pathlib.Path.unlink", refuse)
            disk.leave_room_for(3)
            assert pictured(data) == [2, 3, 4]
            assert "Permission denied" in watch.conditions()[0].message
        disk.settle()
        assert (pictured(data), kinds(watch), in_order(data)) == ([2, 3, 4], [], True)


def test_on_a_disk_too_full_for_a_commit_files_go_first_and_are_recorded_later(data, disk, monkeypatch):
    def full(*_):
        raise files.DiskFull("database or disk is full")

    add_defects(data, 1, [1, 2])
    with disk.watched():
        with monkeypatch.context() as patch:
            patch.setattr(catalogue, "retire", full)
            disk.leave_room_for(1)
            assert len(on_disk(data)) == 2
        disk.leave_room_for(100)
    assert (pictured(data), in_order(data)) == ([2], True)


def test_the_sweep_takes_what_a_crash_left_and_not_what_is_about_to_be_committed(data):
    add_defects(data, 1, [0])
    crashed = data.pictures.save(1, evidence())
    with closing(Store(data.data_dir)) as restarted:
        coming = restarted.pictures.save(1, evidence())
        restarted.pictures.sweep()
        restarted.commit(entry(1, [defect(1)]), {"d1": coming})
        assert restarted.pictures.read(crashed, "jpg") is None
        assert (pictured(restarted), in_order(restarted)) == ([0, 1], True)


def test_a_fresh_database_leaves_the_pictures_of_another_alone(data, disk, caplog):
    before = on_disk(data)
    data.close()
    (data.data_dir / "wiresight.db").unlink()
    with closing(Store(data.data_dir)) as disk.store:
        disk.store.open_roll(RollDetails())
        with disk.watched():
            disk.leave_room_for(0)
    assert on_disk(data) == before
    assert "is missing" in caplog.text


def test_choosing_costs_the_same_behind_a_long_history(data):
    def cost():
        with data.database.read() as connection:
            return steps(
                connection,
                lambda: (
                    catalogue.removable_bytes(connection),
                    [*islice(catalogue.next_to_go(connection, 5), 5)],
                ),
            )

    def stock(roll_id, count, reviewed):
        row = {"roll_id": roll_id, "size_bytes": 1, "reviewed": reviewed}
        with data.database.write() as connection:
            rows = [row | {"name": f"{roll_id}/{reviewed}{count}n{n}"} for n in range(count)]
            connection.execute(insert(catalogue.pictures), rows)

    change_roll(data, 1, held=START)
    stock(1, 1, False)
    stock(data.open_roll(RollDetails()), 10, False)
    young = cost()
    for roll_id, reviewed in (1, False), (2, True), (2, False):
        stock(roll_id, 3000, reviewed)
    with data.database.write() as connection:
        for _ in range(300):
            rolls.open_next(connection, RollDetails())
    assert cost() < 1.5 * young


def test_the_log_is_trimmed_under_readers_that_never_all_pause(data, monkeypatch):
    monkeypatch.setattr(retention, "LOG_TRIM_BYTES", 1 << 20)
    monkeypatch.setattr(retention, "LOG_RETRY_S", 0)
    done = threading.Event()

    def read():
        while not done.is_set():
            with data.database.read() as connection:
                rolls.find(connection, 1)
                done.wait(0.05)

    readers = [threading.Thread(target=read) for _ in range(4)]
    try:
        with data.database.read() as connection:
            rolls.find(connection, 1)
            for reader in readers:
                reader.start()
            while data.database.log_bytes() < 2 << 20:
                data.commit(entry(1, [], map(stretch, range(500))), {})
        with closing(Retention(data, Storage(min_free_gb=0))):
            until(lambda: data.database.log_bytes() == 0)
    finally:
        done.set()
        for reader in readers:
            reader.join()
    assert len(data.resume().stretches) == 500


def test_a_read_that_another_program_keeps_open_is_an_alarm(data, quick, monkeypatch):
    for name in ("LOG_TRIM_BYTES", "LOG_ALARM_BYTES", "LOG_RETRY_S"):
        monkeypatch.setattr(retention, name, 0)
    with closing(sqlite3.connect(data.database.path)) as other:
        other.execute("BEGIN").execute("SELECT * FROM rolls").fetchall()
        add_defects(data, 1, [0])
        with closing(Retention(data, Storage(min_free_gb=0))) as watch:
            assert until(lambda: kinds(watch)) == ["database_log"]
            other.rollback()
            until(lambda: not kinds(watch))
