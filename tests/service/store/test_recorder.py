import math
import sqlite3
import time
from contextlib import closing, contextmanager

import cv2
import numpy as np
import pytest

from service.records import RollDetails
from service.store import Store, backlog, database, defects, rolls
from service.store import recorder as recorder_module
from service.store.recorder import Recorder
from tests.service.entries import defect, entry, evidence, stretch

ROLL = 1
PATIENCE_S = 60


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "BUSY_TIMEOUT_S", 0.02)
    monkeypatch.setattr(recorder_module, "RETRY_S", 0.02)
    with closing(Store(tmp_path)) as store:
        store.open_roll(RollDetails())
        yield store


@pytest.fixture
def recorder(store):
    with closing(Recorder(store)) as recorder:
        yield recorder


@contextmanager
def locked(tmp_path):
    with closing(sqlite3.connect(tmp_path / "wiresight.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


def record(recorder, *entries):
    for each in entries:
        recorder.submit(each)
    assert recorder.flush(PATIENCE_S)


def wait_for_error(recorder):
    deadline = time.monotonic() + PATIENCE_S
    while not (error := recorder.status().error) and time.monotonic() < deadline:
        time.sleep(0.01)
    return error


def picture(store, defect_id, part="jpg"):
    with store.database.read() as connection:
        data = store.pictures.read(defects.find(connection, defect_id)["picture"], part)
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)


def reasons(store):
    return [tile.reason for tile in store.resume().stretches]


def files(tmp_path):
    return list((tmp_path / "pictures").rglob("*.*"))


def test_a_picture_is_kept_until_a_better_one_is_committed(store, recorder, tmp_path):
    record(recorder, entry(ROLL, [defect(0, evidence=evidence(50))]), entry(ROLL, [defect(0)]))
    record(recorder, entry(ROLL, [defect(0, confidence=0.5)]))
    assert picture(store, "d0").mean() == 50
    assert np.array_equal(picture(store, "d0", "png"), evidence().mask)

    with locked(tmp_path):
        recorder.submit(entry(ROLL, [defect(0, evidence=evidence(200))]))
        assert wait_for_error(recorder)
        assert picture(store, "d0").mean() == 50
    record(recorder)
    assert picture(store, "d0").mean() == 200
    assert len(files(tmp_path)) == 2


def test_a_locked_database_delays_entries_and_loses_none(store, recorder, tmp_path):
    with locked(tmp_path):
        recorder.submit(entry(ROLL, [], [stretch(0, "lost", id="gap")]))
        assert "locked" in wait_for_error(recorder)
        for n in range(20):
            recorder.submit(entry(ROLL, [defect(n, evidence=evidence())], [stretch(n)], ["gap"]))
        assert not recorder.flush(0.05)
        assert recorder.status().pending == 41
    record(recorder)
    assert (len(store.resume().defects), reasons(store)) == (20, [None] * 20)
    assert recorder.status().model_dump() == {"pending": 0, "dropped": 0, "error": None}


def test_coverage_is_not_shown_before_its_picture_is_on_disk(store, recorder, tmp_path):
    obstacle = tmp_path / "pictures" / str(ROLL)
    obstacle.touch()
    recorder.submit(entry(ROLL, [defect(0, evidence=evidence())], [stretch(0)]))
    assert "pictures" in wait_for_error(recorder)
    assert (store.resume().defects, reasons(store)) == ((), [])
    obstacle.unlink()
    record(recorder)
    assert (picture(store, "d0").shape, reasons(store)) == ((48, 64), [None])


@pytest.mark.parametrize(("limit", "value"), [("MAX_PICTURE_BYTES", 7000), ("MAX_RECORDS", 1)])
def test_a_defect_that_found_no_room_unpasses_its_stretch(store, recorder, monkeypatch, limit, value):
    record(recorder, entry(ROLL, [], [stretch(0), stretch(1), stretch(2)]))
    monkeypatch.setattr(backlog, limit, value)
    record(recorder, entry(ROLL, [defect(0, evidence=evidence()), defect(1.5, evidence=evidence())]))
    record(recorder, entry(ROLL, [], [stretch(1, frames=9)]))
    assert reasons(store) == [None, "not_stored", None]
    assert recorder.status().dropped == 1
    with store.database.read() as connection:
        assert rolls.find(connection, ROLL)["inspected_mm"] == 200


def test_a_record_that_can_never_be_stored_blocks_nothing_and_passes_nothing(store, recorder, tmp_path):
    record(recorder, entry(ROLL, [], [stretch(0), stretch(1)]))
    record(recorder, entry(ROLL, [defect(1.5, confidence=math.nan, evidence=evidence())]))
    record(recorder, entry(ROLL, [defect(2)], [stretch(2)]))
    assert reasons(store) == [None, "not_stored", None]
    assert (recorder.status().dropped, files(tmp_path)) == (1, [])


def test_a_lost_defect_with_no_place_unpasses_the_roll_so_far(store, recorder):
    record(recorder, entry(ROLL, [], [stretch(0), stretch(1)]))
    record(recorder, entry(ROLL, [defect(0, along_mm=(math.nan, math.nan))]))
    assert reasons(store) == ["not_stored"] * 2


def test_entries_reach_a_roll_that_has_closed_meanwhile(store, recorder):
    second = store.open_roll(RollDetails())
    recorder.submit(entry(ROLL, [defect(0)]))
    recorder.submit(entry(second, [defect(1), defect(2)]))
    assert recorder.close(PATIENCE_S)
    with store.database.read() as connection:
        assert [roll["defect_count"] for roll in rolls.page(connection, None, 5)] == [2, 1]


def test_closing_reports_what_could_not_be_stored(recorder, tmp_path, caplog):
    with locked(tmp_path):
        recorder.submit(entry(ROLL, [defect(0)]))
        assert not recorder.close(0.1)
    assert "1 records not stored" in caplog.text
