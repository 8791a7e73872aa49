import sqlite3
import time
from contextlib import closing

import pytest

from service.alarms import Condition, book
from service.alarms.book import AlarmBook
from service.records import RollDetails
from service.status import Status
from service.store import alarms

pytestmark = pytest.mark.both_databases

DARK = Condition("dark", "fault", "check the lamp")
RUNNING = Status(state="inspecting", roll_id=1, position_mm=250)


@pytest.fixture
def store(tmp_path, monkeypatch, open_store):
    monkeypatch.setattr(book, "CLEAR_S", 0)
    with closing(open_store(tmp_path)) as store:
        store.open_roll(RollDetails())
        yield store


def rows(store):
    with store.database.read() as connection:
        return alarms.page(connection, None, 100, active=None, acknowledged=None, kind=None, roll_id=None)


def test_a_flicker_is_one_alarm_that_wants_a_new_acknowledgement(store):
    with closing(AlarmBook(store)) as alarm_book:
        alarm_book.update([DARK], RUNNING)
        while not rows(store):
            time.sleep(0.01)
        with store.database.write() as connection:
            assert alarms.acknowledge(connection, alarm_book.active[0].id, "night shift")
        for conditions in [[], [DARK]] * 500:
            alarm_book.update(conditions, RUNNING)
    (row,) = rows(store)
    assert (row["times"], row["cleared"], row["acknowledged"], row["along_mm"]) == (501, None, None, 250)


def test_an_alarm_outlives_a_restart_until_the_line_can_tell(store):
    with closing(AlarmBook(store)) as alarm_book:
        alarm_book.update([DARK, Condition("lane", "quality", "many defects", "40 mm")], RUNNING)
    with closing(AlarmBook(store)) as alarm_book:
        alarm_book.update([], Status(state="starting", roll_id=1))
        assert len(alarm_book.active) == 2
        alarm_book.update([DARK], RUNNING)
    assert [(row["kind"], row["cleared"] is None) for row in rows(store)] == [("lane", False), ("dark", True)]


@pytest.mark.sqlite_only
def test_an_alarm_that_came_and_went_while_the_database_was_locked_is_stored(store, tmp_path):
    with (
        closing(AlarmBook(store)) as alarm_book,
        closing(sqlite3.connect(tmp_path / "wiresight.db")) as other,
    ):
        other.execute("BEGIN IMMEDIATE")
        alarm_book.update([DARK], RUNNING)
        assert [alarm.kind for alarm in alarm_book.active] == ["dark"]
        alarm_book.update([], RUNNING)
        assert rows(store) == []
        other.rollback()
        while not (rows(store) and rows(store)[0]["cleared"]):
            time.sleep(0.01)
    assert len(rows(store)) == 1
