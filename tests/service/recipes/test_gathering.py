"""On a clock of the test's own."""

from types import SimpleNamespace

import numpy as np
import pytest

from models.findings import Inspection
from service.live import LineUnavailable, Scene, Sight
from service.recipes import gathering
from service.recipes.gathering import NoMaterial, gather
from service.status import Status

MM_PER_PX, VIEW_PX = 1.0, 94
CLOTH = np.random.default_rng(0).integers(0, 250, (20_000, 64), np.uint8)


class Line:
    def __init__(self, mm_per_s, frame_s=0.02, told=lambda travel_mm, now_s: travel_mm, state="inspecting"):
        self.now_s, self.mm_per_s, self.frame_s, self.told, self.state = 0.0, mm_per_s, frame_s, told, state
        self.noise = np.random.default_rng(1)

    def sleep(self, pause_s):
        self.now_s += pause_s

    def status(self):
        return Status(state=self.state, reason="the camera is away")

    def look(self, timeout_s, lane=0):
        next_s = ((self.now_s + 1e-6) // self.frame_s + 1) * self.frame_s
        self.now_s = min(next_s, self.now_s + timeout_s)
        if self.now_s < next_s:
            return None
        travel_mm = self.mm_per_s * self.now_s
        pixels = CLOTH[round(travel_mm) :][:VIEW_PX] + self.noise.integers(0, 5, (VIEW_PX, 64), np.uint8)
        refused = Inspection("uninspectable", 100.0, "no_mesh")
        return Sight(pixels, Scene(refused, MM_PER_PX, self.told(travel_mm, self.now_s), glance=False))


@pytest.fixture
def take(monkeypatch):
    def take(line, frames=12, counted=True):
        monkeypatch.setattr(
            gathering, "time", SimpleNamespace(monotonic=lambda: line.now_s, sleep=line.sleep)
        )
        return gather(line, frames, 5, 45, counted)

    return take


@pytest.mark.parametrize(("frames", "frame_s"), [(5, 0.02), (12, 0.02), (50, 0.02), (12, 3)])
def test_a_slow_line_is_spread_over_the_time_allowed(take, frames, frame_s):
    found = take(line := Line(0.4 * 1000 / 60, frame_s), frames)
    assert (len(found.sights), found.shortfall) == (frames, None)
    assert np.diff([sight.scene.travel_mm for sight in found.sights]).min() >= 3
    assert 29 < line.now_s < 40
    assert found.length_mm > 280


def test_a_fast_line_gives_whole_views_at_once(take):
    found = take(line := Line(500))
    assert (line.now_s < 5, found.length_mm >= 11.8 * VIEW_PX) == (True, True)


def test_pictures_stand_in_where_the_motion_is_unknown(take):
    found = take(Line(7, told=lambda *_: None))
    assert (len(found.sights), found.length_mm) == (12, None)


def test_what_came_in_time_is_used_and_the_shortfall_named(take):
    found = take(Line(7, frame_s=3), 50)
    assert (len(found.sights), "raise timeout_s" in found.shortfall) == (15, True)


@pytest.mark.parametrize(
    ("line", "counted", "error", "message"),
    [
        (Line(0), True, NoMaterial, "did not move"),
        (Line(0, told=lambda _, now_s: 7 * now_s), False, NoMaterial, "did not move"),
        (Line(0, told=lambda *_: None), False, NoMaterial, "did not move"),
        (Line(0.2), True, NoMaterial, "too little material"),
        (Line(7, frame_s=1e6), True, NoMaterial, "no frame came"),
        (Line(7, frame_s=1e6, state="fault"), True, NoMaterial, "camera is away"),
        (Line(7, frame_s=1e6, state="finished"), True, NoMaterial, "no more frames"),
        (Line(0, state="stopping"), True, LineUnavailable, "stopping"),
    ],
)
def test_a_line_that_shows_too_little_says_why(take, line, counted, error, message):
    with pytest.raises(error, match=message):
        take(line, counted=counted)
