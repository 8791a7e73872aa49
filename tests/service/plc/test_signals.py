"""From findings to registers, with the real books and no processes."""

import math
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import numpy as np
import pytest

from acquisition.frame import Frame
from models.calibration.optics import PLAIN
from models.findings import Finding, Inspection
from models.recipe import DEFAULT_RECIPE, Recipe
from service.line.child import Board
from service.line.inspector import Inspector
from service.line.report import Handover
from service.plc import signaller, travel
from service.plc.levels import Cause, levels
from service.plc.memory import WAITING_RESULTS, Health, Result, Signals, push
from service.plc.registers import Registers
from service.roll.bookmark import Bookmark
from service.roll.position import Told
from service.settings.modbus import Modbus
from service.settings.position import PlcEncoder, PlcSpeed
from service.station import Station

PIXELS = np.zeros((100, 100), np.uint8)  # a millimetre each
STATION = Station(source={"kind": "simulator"}, modbus={}, marker={"distance_mm": 200})


class Line:
    """`defects` are a class, a start and an end along the mesh."""

    def __init__(self, monkeypatch, defects=(), **rules):
        self.now_s, self.index, self.defects, self.board = 1e9, 0, defects, Board()
        monkeypatch.setattr(signaller, "time", SimpleNamespace(monotonic=lambda: self.now_s))
        monkeypatch.setattr("service.line.judge.Judge.inspect", lambda *_: self._inspect())
        recipe = Recipe(mm_per_px=1.0, mesh={"count": 2.5, "wire_mm": 1.0}, stop=rules)
        cascade = SimpleNamespace(recipe=recipe, optics=PLAIN, model_version="")
        self.inspector = Inspector(STATION, cascade, Handover(Bookmark(1, datetime.now(UTC))))
        self.signals, self.signaller = (
            self.board.plc,
            signaller.Signaller(STATION, self.inspector, self.board),
        )
        self.registers = Registers(self.signals, STATION.modbus, None)
        push(self.signals.health, Health(math.inf, 0, 1, 1))

    def _inspect(self):
        boxes = [(label, max(a - self.top_mm, 0), min(b - self.top_mm, 100)) for label, a, b in self.defects]
        found = tuple(Finding(label, 1.0, (40, a, 50, b)) for label, a, b in boxes if a < b)
        return Inspection("fail" if found else "pass", 0.0, None, found, seen_px=(0, 100))

    def see(self, *tops_mm, pixels=PIXELS):
        """Gives the places at which the marker fired."""
        fired = []
        for self.top_mm in tops_mm:
            self.now_s, self.index, marks = self.now_s + 1, self.index + 1, self.signals.marks
            self.board.feeds[0].source_beat += 1
            self.inspector.take(Frame(pixels, self.index, 0.0, time.monotonic(), travel_mm=self.top_mm))
            self.signaller.turn(took_frame=True)
            fired += [self.top_mm] * (self.signals.marks - marks)
        return fired


def test_the_marker_follows_a_long_defect_and_never_marks_twice(monkeypatch):
    line = Line(monkeypatch, [("hole", 45, 55), ("missing_warp", 305, 335)])
    assert line.see(*range(0, 280, 10)) == [250, 260]
    assert line.see(*range(280, 0, -10), *range(0, 290, 10)) == []
    assert line.see(*range(290, 600, 10)) == [510, 520, 530, 540]


def test_the_marker_keeps_the_last_rolls_defects_and_counts_those_in_a_gap(monkeypatch):
    line = Line(monkeypatch, [("hole", 42, 48), ("hole", 342, 348)])
    line.see(*range(0, 110, 10))
    line.signaller.end_roll()
    line.inspector.finish(0)
    line.inspector.open(2)
    line.signaller.begin_roll()
    assert line.see(*range(110, 400, 10)) == [250]
    line.inspector.books.slip("no_frames", 500, datetime.now(UTC))
    assert (line.see(400, 410), line.signals.marks_missed) == ([], 1)


def test_a_defect_that_passes_the_marker_during_a_restart_counts_as_missed(monkeypatch):
    line = Line(monkeypatch, [("hole", 42, 48)])
    line.see(*range(0, 110, 10))
    books, since = line.inspector.books, datetime.now(UTC) - timedelta(seconds=10)
    stored = Bookmark(1, since, books.position_mm, books.bookmark.end_mm, 50.0)
    handover = Handover(replace(stored, defects=books.take_entry().defects))
    inspector = Inspector(STATION, line.inspector.cascade, handover)
    signaller.Signaller(STATION, inspector, line.board).turn(took_frame=False)
    assert (line.signals.marks, line.signals.marks_missed) == (0, 1)


@pytest.mark.parametrize(
    ("rules", "stops"),
    [
        ({}, 2),
        ({"classes": []}, 0),
        ({"classes": ["hole"]}, 1),
        ({"min_size_mm": 50}, 1),
        ({"classes": [], "any_size_mm": 150}, 1),
    ],
)
def test_each_defect_gives_one_result_and_at_most_one_stop(monkeypatch, rules, stops):
    line = Line(monkeypatch, [("hole", 140, 150), ("missing_warp", 300, 500)], **rules)
    line.see(*range(0, 600, 5), *range(600, 0, -5))
    assert (line.signals.stops, line.signals.results.written) == (stops, 2)
    assert line.registers.read(30, 8) == [1, 2, 0, 1, 3, 45, 0, 145]
    assert line.registers.read(20, 6) == [1, 45, 0, 400, 200, 10]
    assert Recipe(**dict(DEFAULT_RECIPE) | {"stop": rules}).version == DEFAULT_RECIPE.version


def test_a_lost_frame_is_not_ok_only_if_it_leaves_mesh_unseen(monkeypatch):
    line = Line(monkeypatch, uninspected=True)
    assert not levels(line.signals).ok
    line.see(0, 20)
    line.see(40, pixels=None)
    assert levels(line.signals).ok
    line.see(60, 140)
    assert (levels(line.signals).ok, line.signals.results.written) == (True, 0)
    line.see(260)
    assert (levels(line.signals).cause, line.signals.stops) == (Cause.UNSEEN, 1)
    assert line.registers.read(33, 5) == [2, 0, 0, 0, 240]
    line.see(280)
    assert levels(line.signals).ok
    signaller.Signaller(STATION, line.inspector, line.board)  # as after a quick restart
    assert levels(line.signals).cause == Cause.NO_PICTURE


def test_results_stay_latched_and_an_overrun_lasts_until_the_last_is_taken(monkeypatch):
    line = Line(monkeypatch, [("hole", 140, 150)])
    line.signals.results_before = 65_500
    for number in range(WAITING_RESULTS):
        push(line.signals.results, Result(1, 3, 1, number))
    line.see(100)
    for number in range(WAITING_RESULTS):
        shown = line.registers.read(30, 8)
        assert shown == [(65_500 + number) % 65_535 + 1, WAITING_RESULTS - number, 1, 1, 3, 0, 0, number]
        for _ in range(2):
            line.registers.write(102, shown[:1])
    assert line.registers.read(30, 3) == [shown[0], 0, 0]


def test_the_word_order_holds_both_ways():
    signals = Signals()
    push(signals.health, Health(position_mm=-70_000))
    registers = Registers(signals, Modbus(word_order="low_first"), None)
    assert registers.read(10, 2) == [0xEE90, 0xFFFE]
    registers.write(103, [4, 0xEE90, 0xFFFE, 1])
    assert signals.orders.items[0].argument == -70_000


def steps(position, events):
    """An event is a time, and the PLC's value or None for a frame."""
    signals, odometer, found = Signals(), Told(), []
    for at_s, value in events:
        if value is None:
            step_mm = odometer.step(travel.placed(Frame(None, 0, 0.0, at_s), signals, position), None)
            found.append(step_mm and round(step_mm, 3))
        else:
            travel.note(signals, position, value, at_s)
    return found


def test_an_encoder_wraps_and_its_silence_or_reset_is_a_gap():
    encoder, top = PlcEncoder(kind="plc_encoder", mm_per_count=-0.1), 2**31 - 1
    wrap = [(1.0, top), (1.0, None), (1.2, -top + 18), (1.3, None)]
    reset, silence = [(1.4, 0), (1.4, None)], [(2.0, None), (2.1, 0), (2.1, None), (3.0, 0), (3.0, None)]
    assert steps(encoder, [(0.9, None), *wrap, *reset, *silence]) == [None, 0, -3, None, None, 0, None]


def test_a_speed_is_signed_and_a_wild_one_goes_stale():
    events = [(1.0, -600), (1.0, None), (1.4, -600), (1.5, None), (1.8, 10**6), (2.0, None)]
    assert steps(PlcSpeed(kind="plc_speed"), events) == [0, -5, None]
