from itertools import pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acquisition.simulator import LABELS, Defect, Look, Loop, Roll, Weave, render


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.floats(1, 23))
def test_seeded_defects_keep_apart_and_do_not_depend_on_the_query(seed, per_m):
    weave = Weave.random(np.random.default_rng(seed))
    roll, reach_mm = Roll(weave, seed, defects_per_m=per_m), 10_000 / per_m
    defects = roll.defects_between(-reach_mm, reach_mm)
    assert sorted(defect.label for defect in defects) == sorted(LABELS * 4)
    for first, second in pairwise(defects):
        assert second.along_mm[0] - first.along_mm[1] > 5 * weave.weft_pitch_mm
    for defect in defects:
        middle_mm = sum(defect.along_mm) / 2
        assert roll.defects_between(middle_mm, middle_mm + 0.1) == [defect]
        assert 0 < sum(defect.across_mm) / 2 < 176


def test_a_roll_can_be_clean_or_out_of_view():
    assert Roll(defects=[]).defects_between(0, 1e4) == Roll(defects_per_m=0).defects_between(0, 1e4) == []
    beside = Roll(Weave(left_edge_mm=500), defects_per_m=30)
    assert render(beside, Look(), 0, (64, 2000)).pixels.max() < 40


@pytest.mark.parametrize(
    "defects", [None, [Defect("hole", (-5, 6), (8, 20))], [Defect("dense_warp", (0, 99), (9, 11))]]
)
def test_a_loop_matches_a_fresh_render_on_every_lap(defects):
    look = Look(shot_noise=0, read_noise=0, falloff=0, skew_deg=3, shear_deg=2, dust_per_cm2=1)
    loop = Loop(Roll(seed=4, defects=defects, defects_per_m=25, width_mm=33), look, 90, (384, 256))
    seen = 0
    for along_mm in [*np.arange(-130, 200, 13.13), loop.length_mm - 1e-9, -1e-18]:
        fresh = render(loop.roll, loop.look, along_mm, (384, 256))
        assert cv2.absdiff(loop.pixels(along_mm), fresh.pixels)[3:-3, 3:-3].max() < 25
        assert [t.box_px for t in loop.truths(along_mm)] == [t.box_px for t in fresh.truths]
        seen += len(fresh.truths)
    assert seen
