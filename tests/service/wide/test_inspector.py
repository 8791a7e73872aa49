"""Three cameras on one encoder, with made-up verdicts."""

import copy
import math
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from acquisition.frame import Frame
from models.calibration.optics import PLAIN
from models.findings import Inspection
from service.line.child import Board
from service.line.report import Handover
from service.line.source_process import RUN_FRAMES
from service.line.wide.inspector import WideInspector
from service.plc.levels import Cause, levels
from service.plc.memory import Health, push
from service.plc.signaller import Signaller
from service.records import Replayed
from service.roll.bookmark import Bookmark
from service.station import Station
from tests.service.ledger import PIXELS, RECIPE, START, VIEW_MM, Ledger, seen

ALL, SPACING_MM, STEP_MM = (0, 1, 2), 150, 20
STATION = Station(
    source={"kind": "genicam"},
    position={"kind": "trigger", "mm_per_frame": STEP_MM, "check": False},
    cameras=[{"name": f"c{lane}", "across_mm": SPACING_MM * lane, "camera": f"{lane}"} for lane in ALL],
    modbus={},
)


class Line:
    def __init__(self, monkeypatch, replayed=None):
        self.pulse, self.indices, self.start_s = 0, [0, 0, 0], time.monotonic() - 1000
        self.edge_mm, self.defects, self.board = math.inf, (), Board()
        monkeypatch.setattr("service.alarms.picture.PictureWatch.review", lambda _, __, found, ___: found)
        self.cascade = SimpleNamespace(recipe=RECIPE, model_version="", optics=PLAIN, inspect=self._inspect)
        self.cascade.seen_through = lambda *_: self.cascade
        self.ledger = Ledger()
        self.start(Handover(Bookmark(1, START, replayed=replayed)))
        push(self.board.plc.health, Health(math.inf, 0, 1, 1))

    def start(self, handover):
        self.inspector = WideInspector(STATION, self.cascade, copy.deepcopy(handover))
        self.ledger.books, self.signaller = (
            self.inspector.books,
            Signaller(STATION, self.inspector, self.board),
        )

    def _inspect(self, _pixels):
        left_mm = SPACING_MM * self.inspector.lane
        if (edge_px := (self.edge_mm - left_mm) * 10) < 100:
            return Inspection("uninspectable", 9, "dark")
        own = [(*one[:3], max(one[3] - left_mm, 0), min(one[4] - left_mm, 180)) for one in self.defects]
        found = tuple(seen(STEP_MM * self.pulse, *(one for one in own if one[3] < one[4])))
        whole = Inspection("fail" if found else "pass", 0, findings=found, seen_px=(0, 1800))
        return replace(whole, seen_px=(0, edge_px - 5), edges_px=(None, edge_px)) if edge_px < 1800 else whole

    def run(self, pulses, lanes=ALL):
        for _ in range(pulses):
            for lane in lanes:
                at_s = self.start_s + self.pulse
                self.board.feeds[lane].source_beat += 1
                self.inspector.take(Frame(PIXELS, self.indices[lane], at_s, at_s), lane)
                self.signaller.turn(took_frame=True)
                self.indices[lane] += 1
            self.pulse += 1

    def kill(self, *lanes):
        self.inspector.away(dict.fromkeys(lanes, "source_down"))
        for lane in lanes:
            self.indices[lane] = RUN_FRAMES

    @property
    def missed(self):
        """The lanes that were missed, or None for a gap of unknown length, and where."""
        return [
            ([(lane.camera, lane.reason) for lane in one.lanes if lane.reason], *one.along_mm)
            if one.length_known
            else None
            for one in self.ledger.stretches
            if one.reason
        ]


@pytest.fixture
def line(monkeypatch):
    return Line(monkeypatch)


@pytest.mark.parametrize("dead", ALL)
def test_a_lost_camera_leaves_a_known_length_in_its_lane_and_rejoins_in_place(line, dead):
    others = [lane for lane in ALL if lane != dead]
    line.defects = [("missing_weft", 330, 335, 0, 480)]
    line.run(3)
    for _ in range(7):
        line.kill(dead)
        line.run(1, others)
    line.run(10, [*others, dead])
    assert line.missed == [([(f"c{dead}", "source_down")], 40 + VIEW_MM, 200)]
    assert [(one.along_mm, one.across_mm) for one in line.ledger.defects] == [((330, 335), (0, 480))]
    assert (line.board.plc.results.written, line.inspector.books.approximate) == (2, False)


@pytest.mark.parametrize("together", [True, False])
def test_the_length_is_unknown_once_no_camera_counts(line, together):
    line.run(3)
    for lanes in [ALL] if together else [[0], [1], [2]]:
        line.kill(*lanes)
    line.run(8)
    assert line.missed == [None]


def test_a_camera_with_no_pulses_is_a_fault_until_it_has_them_again(line):
    line.run(3)
    line.run(7, (1, 2))
    assert [(one.kind, one.subject) for one in line.inspector.take_conditions()] == [("no_frames", "c0")]
    assert not levels(line.board.plc).ok
    line.run(4, (1, 2, 0))
    assert (line.missed, line.inspector.take_conditions()) == ([([("c0", "no_frames")], 140, 200)], ())


def test_a_new_inspection_process_counts_on_over_the_frames_that_died_with_the_last(line):
    line.run(3)
    line.ledger.read()
    line.start(Handover(line.inspector.books.bookmark, line.inspector.count))
    line.pulse, line.indices = 10, [10] * 3
    line.run(3)
    assert line.missed == [([(f"c{lane}", "restart") for lane in ALL], 140, 200)]


def test_frames_that_all_cameras_lost_last_leave_a_gap(line):
    line.run(3)
    line.inspector.finish(9, 9, 9)
    assert line.missed == [None]


def test_a_replay_goes_on_in_the_middle_of_a_step(monkeypatch):
    line = Line(monkeypatch, Replayed("folders"))
    line.run(4)
    line.run(1, [0])
    line.ledger.read()
    line.pulse, line.indices = 0, [0] * 3
    line.start(Handover(line.inspector.books.bookmark))
    line.run(8)
    assert (line.missed, line.ledger.stretches[-1].along_mm[1]) == ([], 140 + VIEW_MM)


@pytest.mark.parametrize("lanes", [(0, 1, 2), (0, 2, 1), (2, 0, 1)])
def test_a_weft_across_all_views_is_one_result_whichever_camera_comes_first(line, lanes):
    line.defects = [("missing_weft", 130, 135, 0, 480)]
    for _ in range(8):
        line.run(1, lanes)
        line.ledger.read()
    assert (len(line.ledger.records), line.board.plc.results.written, line.board.plc.stops) == (1, 1, 1)


def test_belt_beside_a_narrow_roll_is_ok(line):
    line.edge_mm = 250
    line.run(3)
    assert (line.missed, line.inspector.outside(), levels(line.board.plc).cause) == ([], {2}, Cause.NONE)


@pytest.mark.parametrize(("reason", "edge_mm"), [("dark", math.inf), ("blank", math.inf), ("covered", 250)])
def test_an_outer_camera_that_is_hidden_is_no_belt(line, reason, edge_mm):
    line.edge_mm, hidden = edge_mm, Inspection("uninspectable", 9, reason)
    line.cascade.inspect = lambda pixels: hidden if line.inspector.lane == 2 else line._inspect(pixels)
    line.run(1)
    assert (line.missed, line.inspector.outside()) == ([([("c2", reason)], 0, VIEW_MM)], set())
    assert levels(line.board.plc).cause == Cause.UNINSPECTABLE


def test_a_dead_camera_over_the_belt_is_no_belt(line):
    line.edge_mm = 250
    line.run(3)
    for _ in range(8):
        line.kill(2)
        line.run(1, (0, 1))
    assert (line.missed, line.inspector.outside()) == ([([("c2", "source_down")], 140, 200)], set())
    assert not levels(line.board.plc).ok


def test_a_camera_over_the_belt_is_not_excused_once_its_pictures_stop_coming(line):
    line.edge_mm = 250
    line.run(3)
    line.inspector.take(Frame(None, 3, 0, 0), 2)
    assert [one.trouble for one in line.inspector.glimpses()] == [None, None, "incomplete"]


def test_mesh_that_ends_just_inside_a_neighbours_view_is_a_defect_and_no_narrow_roll(line):
    line.run(3)
    line.edge_mm = 327
    line.run(3)
    assert any("right edge moved" in one.detail for one in line.ledger.defects)
    assert levels(line.board.plc).cause == Cause.DEFECT
