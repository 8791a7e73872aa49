import math
import sqlite3
import threading
from contextlib import closing, contextmanager
from dataclasses import replace

import cv2
import numpy as np
import pytest

from service.records import RollDetails
from service.store import Store, backlog, defects, losses, references, rolls
from service.store import recorder as recorder_module
from service.store.recorder import Recorder
from tests.service.entries import defect, entry, evidence, stretch
from tests.service.store.stock import PATIENCE_S, reference
from tests.waiting import until

ROLL = 1


@pytest.fixture
def store(tmp_path, quick):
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
    return until(lambda: recorder.status().error)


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


def test_closing_reports_what_could_not_be_stored(recorder, tmp_path):
    with locked(tmp_path):
        recorder.submit(entry(ROLL, [defect(0)]))
        assert not recorder.close(0.1)
    assert recorder.status().pending == 1


def places(store):
    return [(*tile.along_mm, tile.reason) for tile in store.resume().stretches]


def metres(store):
    with store.database.read() as connection:
        return [row["metre"] for row in references.page(connection, ROLL, None, 100)]


def test_records_that_can_never_be_stored_take_no_others_with_them(store, recorder, tmp_path):
    found = [
        defect(n + 0.5, evidence=evidence(), confidence=math.nan if n in (1, 4) else 1) for n in range(6)
    ]
    record(recorder, entry(ROLL, found, map(stretch, range(6))))
    assert [one.id for one in store.resume().defects] == ["d0.5", "d2.5", "d3.5", "d5.5"]
    assert reasons(store) == [None, "not_stored", None, None, "not_stored", None]
    assert (recorder.status().dropped, len(files(tmp_path))) == (2, 8)


def test_a_picture_that_cannot_be_encoded_does_not_cost_its_defect(store, recorder):
    empty = replace(evidence(), picture=np.zeros((0, 0), np.uint8))
    record(recorder, entry(ROLL, [defect(0.5, evidence=empty)], [stretch(0)]))
    assert (len(store.resume().defects), reasons(store), recorder.status().dropped) == (1, [None], 0)


def test_a_lost_stretch_leaves_no_hole_and_no_overlap_when_it_comes_again(store, recorder):
    record(recorder, entry(ROLL, [], [stretch(0), stretch(1, frames=None)]))
    assert places(store) == [(0, 100, "not_stored"), (100, 200, "not_stored")]
    record(recorder, entry(ROLL, [], [stretch(1, along_mm=(100, 150))]))
    assert [place[:2] for place in places(store)] == [(0, 100), (100, 150), (150, 200)]
    record(recorder, entry(ROLL, [], [stretch(1), stretch(2), stretch(3)]))
    assert places(store) == [(n, n + 100, None if n == 300 else "not_stored") for n in range(0, 400, 100)]


def test_a_loss_with_no_place_does_not_unpass_mesh_that_was_still_to_come(store, recorder):
    record(recorder, entry(ROLL, [defect(0, along_mm=(math.nan, 0))], [stretch(0)]))
    record(recorder, entry(ROLL, [], [stretch(20)]))
    assert reasons(store) == ["not_stored", None]


def test_a_loss_that_could_not_even_be_booked_goes_with_the_next_commit(store, recorder):
    record(recorder, entry(ROLL, [], [stretch(0), stretch(1)]))
    record(recorder, replace(entry(ROLL, [defect(0.5)]), position_mm=math.nan))
    record(recorder, entry(ROLL, [], [stretch(2)]))
    assert (reasons(store), recorder.status().dropped) == (["not_stored", None, None], 1)


def test_the_memory_of_losses_is_bounded_and_forgets_none_on_the_open_roll():
    known = losses.Losses()
    for roll_id in range(1, 50):
        known.add(roll_id, (0, 1))
    for n in range(1, 500):
        known.add(49, (100 * n + 40, 100 * n + 50))
    known.booked(49)
    assert sum(bool(known.due(entry(n, [], [stretch(0)]))) for n in range(50)) == losses.MAX_ROLLS
    assert all(known.due(entry(49, [], [stretch(n)])) for n in range(500))
    assert len(known.due(entry(49, [], map(stretch, range(500))))) == losses.MAX_SPANS


def test_references_that_are_lost_cost_nothing_else(store, recorder, tmp_path, monkeypatch):
    monkeypatch.setattr(backlog, "MAX_REFERENCE_BYTES", 2 * reference(0).picture.nbytes)
    unfit = replace(reference(0), along_mm=math.nan)
    with locked(tmp_path):
        books = entry(ROLL, [defect(0.5, evidence=evidence())], [stretch(0)])
        recorder.submit(replace(books, references=(unfit, reference(1), reference(2))))
        assert wait_for_error(recorder)
    record(recorder)
    record(recorder, replace(entry(ROLL), references=(reference(3),)))
    store.pictures.sweep()
    assert (metres(store), reasons(store), len(files(tmp_path))) == ([1, 3], [None], 4)
    assert recorder.status().model_dump() == {"pending": 0, "dropped": 0, "error": None}


def test_a_reference_that_finds_no_room_waits_and_holds_nothing_up(store, recorder, tmp_path):
    (obstacle := tmp_path / "pictures" / str(ROLL)).touch()
    record(recorder, replace(entry(ROLL, [], [stretch(0)]), references=(reference(0),)))
    record(recorder, entry(ROLL, [defect(1.5)], [stretch(1)]))
    assert (metres(store), reasons(store), recorder.status().error) == ([], [None, None], None)
    obstacle.unlink()
    assert until(lambda: metres(store)) == [0]


def test_a_write_that_hangs_is_an_error_until_it_ends(recorder, monkeypatch):
    disk_answers = threading.Event()
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", lambda _: disk_answers.wait())
        patch.setattr(recorder_module, "STUCK_S", 0.3)
        recorder.submit(entry(ROLL, [defect(0, evidence=evidence())]))
        assert "has not ended" in wait_for_error(recorder)
        disk_answers.set()
    record(recorder)
    assert recorder.status().error is None
