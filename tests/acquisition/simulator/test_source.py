import time

import cv2
import numpy as np
import pytest

from acquisition.frame import SourceError
from acquisition.simulator import Defect, Look, Move, Roll, SimulatedSource

SMALL = {"size_px": (96, 64)}
TEN_MM_PER_S = 0.6


def test_timed_frames_follow_a_script_that_stops_and_reverses():
    script = [Move(0.2, TEN_MM_PER_S), Move(0.2, 0), Move(0.3, -TEN_MM_PER_S)]
    source = SimulatedSource(
        **SMALL, fps=10, script=script, m_per_min=2 * TEN_MM_PER_S, paced=False, frames=10
    )
    frames = [source.read(0) for _ in range(10)]
    assert [frame.travel_mm for frame in frames] == pytest.approx([0, 1, 2, 2, 2, 1, 0, -1, 1, 3])
    assert [frame.index for frame in frames] == list(range(10))
    assert frames[0].pixels.shape == (64, 96)
    with pytest.raises(EOFError):
        source.read(0)


def test_an_encoder_fires_at_each_step_either_way_and_never_at_rest():
    jog = [Move(0.1, -TEN_MM_PER_S), Move(0.1, TEN_MM_PER_S)]
    script = [Move(0.4, TEN_MM_PER_S), Move(60, 0), *jog, Move(0.6, -TEN_MM_PER_S)]
    source = SimulatedSource(**SMALL, mm_per_frame=2, script=script, m_per_min=0, paced=False)
    frames = [source.read(0) for _ in range(6)]
    assert [frame.travel_mm for frame in frames] == [0, 2, 4, 2, 0, -2]
    assert frames[3].exposed_s == pytest.approx(60.8)
    assert source.read(0.01) is None


@pytest.mark.parametrize("paced", [True, False])
def test_a_stopped_line_can_be_started_in_reverse(paced):
    source = SimulatedSource(**SMALL, mm_per_frame=1, m_per_min=0, paced=paced, buffers=10_000)
    assert source.read(30).travel_mm == 0
    assert source.read(0.01) is None
    source.set_speed(-6)
    assert [source.read(30).travel_mm for _ in range(3)] == [-1, -2, -3]


def test_a_late_reader_loses_the_oldest_frames():
    source = SimulatedSource(**SMALL, fps=1000, frames=50, buffers=2)
    assert source.read(30) is not None
    time.sleep(0.06)
    last = source.read(30)
    assert last.index >= 48
    assert last.travel_mm == pytest.approx(last.index / 1000 * 400 / 60)


@pytest.mark.parametrize("loop_mm", [None, 60])
def test_mesh_and_truth_move_toward_the_top(loop_mm):
    roll = Roll(defects=[Defect("hole", (8, 16), (5, 13))])
    source = SimulatedSource(
        roll, Look(falloff=0), size_px=(256, 256), mm_per_frame=0.86, loop_mm=loop_mm, paced=False
    )
    first, second = source.read(0), source.read(0)
    assert cv2.absdiff(first.pixels[10:], second.pixels[:-10]).mean() < 3
    before, after = (source.truths(frame.travel_mm)[0].box_px for frame in (first, second))
    assert np.subtract(after, before).tolist() == [0, -10, 0, -10]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"fps": 0}, "fps"),
        ({"fps": 1e9}, "fps"),
        ({"mm_per_frame": -1}, "mm_per_frame"),
        ({"m_per_min": float("nan")}, "speed"),
        ({"size_px": (0, 0)}, "size_px"),
        ({"loop_mm": 1e6}, "2 GiB"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(SourceError, match=message):
        SimulatedSource(**settings)
