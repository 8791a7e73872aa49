import numpy as np
import pytest

from acquisition.frame import Frame
from acquisition.ring import FrameRing
from models.findings import Inspection
from service.line import monitor
from service.line.child import Feed
from service.live import Scene, Sight, Still


class Rig:
    def __init__(self):
        feed, self.frames = Feed(), FrameRing()
        self.monitor = monitor.Monitor(feed)
        self.screen = monitor.Screen(self.monitor.ring, self.frames, feed)

    def put(self, grey):
        self.frames.put(Frame(np.full((8, 8), grey, np.uint8), grey, 0.0, 0.0))

    def inspect(self, grey):
        self.put(grey)
        sight = Sight(self.frames.read(0).pixels, Scene(Inspection("pass", 0.0), 0.086, None, False))
        self.screen.see(Still(sight, 1, float(grey), 0.0))
        assert self.frames.read(0) is None  # which gives its memory back

    def shown(self):
        still = self.monitor.latest()
        return still and (still.along_mm, still.sight.pixels.max())


@pytest.fixture
def rig(monkeypatch):
    monkeypatch.setattr(monitor, "WAIT_S", 0)
    return Rig()


def test_a_running_line_copies_one_frame_a_request(rig):
    rig.inspect(1)
    assert rig.shown() is None
    for grey in (2, 3, 4):
        rig.inspect(grey)
    assert rig.monitor.ring.waiting == 1
    assert rig.shown() == (2, 2)


def test_the_last_frame_outlasts_a_standstill_and_the_process(rig):
    rig.inspect(1)
    rig.screen.rest()
    rig.put(9)  # into the same memory
    assert rig.shown() is None
    rig.screen.rest()
    assert rig.shown() == (1, 1)
    rig.frames.read(0)
    for grey in (2, 3):
        rig.inspect(grey)
    rig.screen.rest(leaving=True)
    assert [rig.shown(), rig.shown()] == [(3, 3), None]


def test_pixels_that_a_new_frame_has_overwritten_are_not_shown_with_the_old_verdict(rig):
    rig.inspect(1)
    rig.put(2)
    rig.screen.rest(leaving=True)
    assert rig.shown() is None
