import time
from contextlib import closing
from dataclasses import replace

import pytest

from acquisition.frame import Frame
from acquisition.simulator import Defect, Look, Roll, Weave, render
from models.cascade import Cascade
from models.recipe import DEFAULT_RECIPE
from service.line import inspecting
from service.line.inspector import Inspector
from service.line.report import Handover
from service.records import Replayed
from service.roll.bookmark import Bookmark
from service.station import Station
from tests.service.ledger import START, Ledger

SIZE_PX = (640, 500)
VIEW_MM = 43
CAMERA = Station(source={"kind": "genicam"}, position={"kind": "trigger", "mm_per_frame": 20})
CLEAN = render(Roll(defects=()), Look(), 0, SIZE_PX).pixels


@pytest.fixture(scope="module")
def cascade():
    cascade = Cascade(DEFAULT_RECIPE, "cpu")
    yield cascade
    cascade.close()


@pytest.fixture
def line(cascade):
    inspector, ledger = Inspector(CAMERA, cascade, Handover(Bookmark(1, START))), Ledger()
    ledger.books = inspector.books
    return inspector, ledger


def frame(index, pixels=CLEAN):
    return Frame(pixels, index, index, time.monotonic())


def test_lost_and_incomplete_frames_are_booked_where_no_other_covered_them(line):
    inspector, ledger = line
    for index in (0, 2, 7):
        inspector.take(frame(index))
    for index in (8, 9, 10):
        inspector.take(replace(frame(index, None), fault="3 packets are missing"))
    inspector.take(frame(11))
    assert ledger.uninspected == [("lost", 40 + VIEW_MM, 140), ("incomplete", 140 + VIEW_MM, 220)]


def test_the_speed_is_that_of_the_frames_and_not_of_a_queue(line):
    inspector, _ = line
    start_s = time.monotonic() - 10
    for index in range(4):
        inspector.take(replace(frame(index), arrived_s=start_s + 2 * index))
    assert inspector.books.pace.mm_per_s == pytest.approx(10, rel=0.2)


def test_frames_dropped_at_the_very_end_leave_a_gap(line):
    inspector, ledger = line
    inspector.take(frame(0))
    inspector.finish(9)
    assert [(s.reason, s.length_known) for s in ledger.stretches] == [(None, True), ("lost", False)]


def test_a_picture_that_breaks_the_inspection_is_booked_and_the_line_goes_on(line, caplog):
    inspector, ledger = line
    for index in range(5):
        inspector.take(frame(index, CLEAN if index in (0, 4) else CLEAN[..., None, None]))
    assert ledger.uninspected == [("error", VIEW_MM, 80)]
    assert caplog.text.count("not inspected") == 1


def test_findings_that_cannot_be_passed_on_leave_their_stretch_uninspected(line, monkeypatch):
    inspector, ledger = line
    monkeypatch.setattr(inspecting, "MAX_UNSENT_BYTES", 1000)
    holed = render(Roll(defects=[Defect("hole", (15, 25), (15, 25))]), Look(), 0, SIZE_PX).pixels
    for index in range(3):
        inspector.take(frame(index, holed))
    assert (len(ledger.defects), ledger.uninspected) == (1, [("not_stored", VIEW_MM, 40 + VIEW_MM)])
    inspector.take(frame(3))
    assert (inspector.eyes[0].trouble, inspector.tally.not_stored) == (None, 2)


def test_a_roll_that_narrows_fails_and_is_one_record(line):
    inspector, ledger = line
    for index, edge_mm in enumerate((5, 5, 15, 15, 15)):
        roll = Roll(Weave(left_edge_mm=edge_mm), defects=())
        inspector.take(frame(index, render(roll, Look(), 20 * index, SIZE_PX).pixels))
    (defect,) = ledger.defects
    assert "left edge moved" in defect.detail
    assert (defect.along_mm, inspector.tally.failed) == ((40, 80 + VIEW_MM), 3)


@pytest.mark.parametrize(("indices", "reason"), [((), "lost"), ((7, 8), "restart")])
def test_replayed_frames_that_died_with_a_process_leave_a_gap(cascade, indices, reason):
    bookmark = Bookmark(1, START, 80, 80 + VIEW_MM, replayed=Replayed("folder", 5))
    inspector, ledger = Inspector(CAMERA, cascade, Handover(bookmark)), Ledger()
    ledger.books = inspector.books
    for index in indices:
        inspector.take(frame(index))
    inspector.finish(9)
    assert [s.reason for s in ledger.stretches if not s.length_known] == [reason]


def test_frames_lost_round_a_switch_of_rolls_are_booked_on_their_roll(line):
    inspector, old = line
    inspector.take(frame(0))
    inspector.finish(3)
    for roll_id in (2, 3):
        inspector.open(roll_id)
        new = Ledger()
        new.books = inspector.books
        if roll_id == 2:
            inspector.finish(3)
            assert new.stretches == []
    inspector.take(frame(10))
    assert [(s.reason, s.length_known) for s in old.stretches] == [(None, True), ("lost", False)]
    assert (new.uninspected, new.stretches[-1].along_mm) == ([("lost", VIEW_MM - 200, 0)], (0, VIEW_MM))


@pytest.mark.parametrize("restart", [False, True])
def test_image_motion_takes_a_new_scale_and_misses_no_step(cascade, restart):
    station = Station(source={"kind": "genicam", "trigger": "free"}, position={"kind": "image"})
    inspector = Inspector(station, cascade, Handover(Bookmark(1, START)))
    inspector.take(frame(0))
    with closing(Cascade(DEFAULT_RECIPE.model_copy(update={"mm_per_px": 0.0895}), "cpu")) as rescaled:
        if restart:
            inspector = Inspector(station, rescaled, Handover(inspector.books.bookmark, inspector.count))
        else:
            inspector.use(rescaled)
        moved = render(Roll(defects=()), Look(), 0.86, SIZE_PX).pixels
        inspector.take(replace(frame(1, moved), exposed_s=0.02))
    assert inspector.books.position_mm == pytest.approx(0.895, abs=0.015)


def test_one_stalled_frame_is_forgotten_by_the_watchdog(line):
    inspector, _ = line
    inspector.eyes[0].judge.slowest_s = 600
    for index in range(30):
        inspector.take(frame(index))
    assert inspector.slowest_s < 60
