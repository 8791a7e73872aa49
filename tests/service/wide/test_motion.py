"""Two cameras on one encoder that counts only forward, held against their pictures."""

import functools
import time
from contextlib import closing

import numpy as np
import pytest

from acquisition.frame import Frame
from acquisition.simulator import Defect, Roll
from models.cascade import Cascade
from models.recipe import DEFAULT_RECIPE
from service.line.report import Handover
from service.line.source_process import RUN_FRAMES
from service.line.wide.inspector import WideInspector
from service.roll.bookmark import Bookmark
from service.station import Station
from tests.service.ledger import START, Ledger
from tests.service.roll.passing import VIEW_MM, looped

SIZE_PX, STAGGER_MM = (320, 1088), 15
STATION = Station(
    source={"kind": "genicam"},
    position={"kind": "trigger", "mm_per_frame": 20},
    cameras=[
        {"name": f"c{n}", "camera": f"{n}", "across_mm": 26 * n, "along_mm": STAGGER_MM * n} for n in (0, 1)
    ],
)


@functools.cache
def mesh():
    """Both cameras get the same, so each has a hole of its own."""
    return looped(Roll(defects=[Defect("hole", (150, 158), (10, 17))]), 600, SIZE_PX)


@pytest.fixture(scope="module")
def cascade():
    with closing(Cascade(DEFAULT_RECIPE, "cpu")) as cascade:
        yield cascade


class Line:
    def __init__(self, cascade):
        self.inspector, self.ledger = WideInspector(STATION, cascade, Handover(Bookmark(1, START))), Ledger()
        self.ledger.books = self.inspector.books
        self.indices, self.at_s, self.alarms = [-1, -1], time.monotonic() - 1000, set()

    def take(self, *places_mm, lanes=(0, 1), dark=(), glance=False):
        """Gives the books' position after each."""
        positions_mm = []
        for mm in places_mm:
            self.at_s += 0.5
            for lane in lanes:
                self.indices[lane] += not glance
                pixels = mesh()(mm + STAGGER_MM * lane) * np.uint8(lane not in dark)
                frame = Frame(pixels, self.indices[lane], self.at_s, self.at_s, glance=glance)
                self.inspector.take(frame, lane)
            self.alarms |= {one.kind for one in self.inspector.take_conditions()}
            positions_mm.append(self.inspector.books.position_mm)
        return positions_mm

    def follows(self, *places_mm, **how):
        assert self.take(*places_mm, **how) == pytest.approx(places_mm, abs=0.5)

    def has_each_hole_once(self):
        assert [one.along_mm for one in self.ledger.defects] == [pytest.approx((150, 158), abs=3)] * 2

    @property
    def gaps(self):
        return [one.reason for one in self.ledger.stretches if not one.length_known]


@pytest.fixture
def line(cascade):
    line = Line(cascade)
    line.follows(0, 20, 40, 60, 80)
    return line


@pytest.mark.parametrize("lanes", [(0, 1), (1, 0)])
def test_jogging_reversing_and_slip_book_nothing_twice(line, lanes):
    line.follows(80, 60, 40, 47, 67, 87, lanes=lanes)
    assert not line.alarms
    line.follows(127, 147, lanes=lanes)
    line.has_each_hole_once()
    assert (line.alarms, line.ledger.uninspected) == ({"encoder_slip"}, [])
    assert line.ledger.stretches[-1].along_mm[1] == pytest.approx(147 + VIEW_MM, abs=0.5)


@pytest.mark.parametrize("lanes", [(0, 1), (1, 0)])
@pytest.mark.parametrize("dark", [0, 1])
def test_a_reversal_that_one_camera_misses_in_the_dark_is_followed(line, dark, lanes):
    line.follows(60, 40, dark=[dark], lanes=lanes)
    line.follows(60, 80, 100, 120, lanes=lanes)
    line.has_each_hole_once()
    assert line.ledger.uninspected == []


@pytest.mark.parametrize("lanes", [(0, 1), (1, 0)])
@pytest.mark.parametrize("dark", [[], [0]])
def test_a_jump_past_the_overlap_is_one_gap(line, lanes, dark):
    line.take(400, 420, 440, lanes=lanes, dark=dark)
    line.take(460, 480, lanes=lanes)
    assert (line.gaps, line.alarms) == (["encoder_slip"], {"encoder_slip"})
    assert line.ledger.stretches[-1].reason is None


@pytest.mark.parametrize("deaf", [0, 1])
@pytest.mark.parametrize("lanes", [(0, 1), (1, 0)])
def test_a_camera_that_misses_a_pulse_is_not_placed_a_step_off(line, deaf, lanes):
    line.follows(100, lanes=[1 - deaf])
    line.follows(120, 140, 160, lanes=lanes)
    line.has_each_hole_once()
    assert (line.alarms, line.ledger.uninspected) == (set(), [])


@pytest.mark.parametrize("lanes", [(0, 1), (1, 0)])
def test_a_camera_that_is_restarted_while_the_line_reverses_rejoins_in_place(line, lanes):
    line.inspector.away({0: "source_down"})
    line.indices[0] = RUN_FRAMES - 1
    line.follows(60, lanes=[1])
    line.follows(40, 20, 40, 60, 80, 100, lanes=lanes)
    line.has_each_hole_once()
    assert line.ledger.uninspected == []


def test_a_camera_over_the_belt_does_not_lead_though_its_frames_come_first(cascade):
    Line(cascade).follows(0, 20, 40, 60, 80, 60, 40, 60, 100, dark=[0])


def test_motion_with_no_pulses_is_one_gap_and_a_fault(line):
    line.take(110, 140, 170, 200, glance=True)
    assert line.alarms == {"no_frames"}
    line.follows(220, 240)
    line.has_each_hole_once()
    assert line.gaps == ["no_frames"]
