"""The pictures are measured here with no help from the simulator's own geometry."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acquisition.simulator import LABELS, Camera, Defect, Look, Roll, Weave, random_defect, render

QUIET = Look(shot_noise=0, read_noise=0, falloff=0)
SILHOUETTE = replace(QUIET, light="back", backlight_level=1, silhouette_level=0, blur_px=0, dust_per_cm2=0)
PERFECT = Weave(jitter=0, wiggle=0, waviness=0)
seeds = st.integers(0, 2**32)


def wires(line):
    """Centre and width of each whole wire on a line of backlit pixels."""
    cover = 1 - line / 255
    runs = np.split(np.arange(len(line)), np.flatnonzero(np.diff(cover > 0)) + 1)[1:-1]
    runs = [run for run in runs if cover[run[0]] > 0]
    return np.array([(np.average(run + 0.5, weights=cover[run]), cover[run].sum()) for run in runs]).T


def apertures(pixels):
    """The label image, and the label, area and centre of each opening that the border does not cut."""
    _, labels, stats, centres = cv2.connectedComponentsWithStats(
        (pixels > 127).astype(np.uint8), connectivity=4
    )
    cut = {0, *labels[[0, -1]].ravel(), *labels[:, [0, -1]].ravel()}
    return labels, [(n, stats[n, cv2.CC_STAT_AREA], centres[n]) for n in range(len(stats)) if n not in cut]


def whole_mask(view):
    mask = np.zeros(view.pixels.shape, bool)
    for truth in view.truths:
        x0, y0, x1, y1 = truth.box_px
        mask[y0:y1, x0:x1] |= truth.mask == 255
    return mask


@pytest.mark.parametrize(("warp_px", "weft_px"), [(10.3, 13.1), (29.53, 29.53), (119.7, 87.2)])
def test_pitch_and_wire_are_exact_to_a_fraction_of_a_pixel(warp_px, weft_px):
    weave = replace(PERFECT, warp_pitch_mm=warp_px / 10, weft_pitch_mm=weft_px / 10, wire_mm=warp_px / 47)
    weave = replace(weave, first_warp_mm=0)
    pixels = render(Roll(weave, defects=[]), replace(SILHOUETTE, mm_per_px=0.1), 0, (700, 700)).pixels
    for line, pitch_px in ((pixels[int(weft_px / 2)], warp_px), (pixels[:, int(warp_px / 2)], weft_px)):
        centres, widths = wires(line)
        assert centres == pytest.approx(pitch_px * np.arange(1, len(centres) + 1), abs=0.08)
        assert widths == pytest.approx(warp_px / 4.7, abs=0.01)


def test_skew_turns_both_families_clockwise_and_shear_only_the_weft():
    look = replace(SILHOUETTE, skew_deg=4, shear_deg=-7)
    centres = np.array(
        [c for _, _, c in apertures(render(Roll(PERFECT, defects=[]), look, 0, (400, 400)).pixels)[1]]
    )
    steps = (centres[:, None] - centres).reshape(-1, 2)
    right, down = (steps[np.hypot(*(steps - towards).T) < 8].mean(0) for towards in ((30, 0), (0, 30)))
    assert math.degrees(math.atan2(right[1], right[0])) == pytest.approx(-3, abs=0.1)
    assert math.degrees(math.atan2(-down[0], down[1])) == pytest.approx(4, abs=0.1)


def test_barrel_distortion_keeps_the_scale_at_the_centre_only():
    pixels = render(Roll(PERFECT, defects=[]), replace(SILHOUETTE, distortion=-0.02), 0.4, (2048, 20)).pixels
    centres, widths = wires(pixels[10])
    pitches = np.diff(centres) * 0.086
    assert pitches[len(pitches) // 2] == pytest.approx(2.54, abs=0.005)
    assert pitches[0] < 2.54 * 0.97
    assert widths[0] * 0.086 / pitches[0] == pytest.approx(0.5 / 2.54, rel=0.01)


def test_wires_go_over_and_under_in_turn():
    weave = replace(PERFECT, warp_pitch_mm=4, weft_pitch_mm=4, wire_mm=1.2, first_warp_mm=0)
    look = replace(QUIET, mm_per_px=0.1, crimp=0, shadow=0, wire_spread=0, weft_level=0.4, dust_per_cm2=0)
    pixels = render(Roll(weave, defects=[]), look, 0, (240, 240)).pixels
    assert np.array_equal(pixels[40::40, 40::40] > 130, np.indices((5, 5)).sum(0) % 2 == 0)


@settings(max_examples=30)
@given(seeds)
def test_clean_mesh_is_well_inside_the_spacing_limit(seed):
    rng = np.random.default_rng(seed)
    weave = Weave.random(rng)
    view = render(Roll(weave, seed, []), SILHOUETTE, rng.uniform(-1e6, 1e6), (500, 500))
    centres = np.array([centre for _, _, centre in apertures(view.pixels)[1]])
    steps = (centres[:, None] - centres).reshape(-1, 2) * 0.086 / weave.pitches_mm
    for axis in (0, 1):
        spacings = steps[np.hypot(*(steps - np.eye(2)[axis]).T) < 0.5, axis]
        assert spacings == pytest.approx(1, abs=0.09)
    assert view.truths == ()


@pytest.mark.parametrize("label", LABELS)
@settings(max_examples=40)
@given(seed=seeds)
def test_truth_holds_every_bad_aperture_and_no_good_one(label, seed):
    rng = np.random.default_rng(seed)
    weave, along_mm = Weave.random(rng), rng.uniform(-1e6, 1e6)
    look = replace(SILHOUETTE, skew_deg=rng.uniform(-5, 5), shear_deg=rng.uniform(-3, 3), distortion=-0.02)
    defect = random_defect(rng, label, weave, along_mm + 30, 30)
    view = render(Roll(weave, seed, [defect]), look, along_mm, (700, 700))
    (truth,) = view.truths
    assert (truth.label, truth.defect) == (label, defect)
    assert all(side.any() for side in (truth.mask[0], truth.mask[-1], truth.mask[:, 0], truth.mask[:, -1]))

    mask = whole_mask(view)
    labels, found = apertures(view.pixels)
    found = [opening for opening in found if opening[1] > 4]  # not the pinholes where two wires part
    good_area = math.prod((pitch_mm - weave.wire_mm) / 0.086 for pitch_mm in weave.pitches_mm)
    covered = np.bincount(labels.ravel(), mask.ravel())
    inside = [area / good_area for n, area, _ in found if covered[n] > 0.5 * area]
    outside = [area / good_area for n, area, _ in found if covered[n] <= 0.5 * area]
    assert outside == pytest.approx([1] * len(outside), abs=0.27)
    if label.startswith("dense"):
        assert np.median(inside) < 0.8
    else:
        assert (max if label == "hole" else min)(inside) > 1.7  # bent ends may close off a hole's corner
        assert all(covered[n] > 0.8 * area for n, area, _ in found if area > 1.7 * good_area)


def test_a_box_reaches_from_intact_wire_to_intact_wire_and_is_clipped():
    weave = replace(PERFECT, warp_pitch_mm=3, weft_pitch_mm=3, wire_mm=0.6, first_warp_mm=0)
    roll = Roll(weave, defects=[Defect("missing_warp", (6, math.inf), (12, 12))])
    look = replace(SILHOUETTE, mm_per_px=0.1)
    assert render(roll, look, 0, (200, 200)).truths[0].box_px == pytest.approx((93, 63, 147, 200), abs=1)
    assert render(roll, look, 1e6, (200, 200)).truths[0].box_px == pytest.approx((93, 0, 147, 200), abs=1)
    assert render(roll, look, -14, (200, 200)).truths == ()


@settings(max_examples=40)
@given(seeds, st.sampled_from(LABELS), st.integers(-150, 150), st.integers(-150, 150))
def test_a_spot_looks_the_same_wherever_it_is_in_view(seed, label, right, down):
    rng = np.random.default_rng(seed)
    weave, along_mm = replace(Weave.random(rng), left_edge_mm=2), rng.uniform(-1e6, 1e6)
    roll = Roll(weave, seed, [random_defect(rng, label, weave, along_mm + 14, 14)])
    look = replace(QUIET, dust_per_cm2=2)
    big = render(roll, look, along_mm - 150 * 0.086, (600, 600), across_mm=-150 * 0.086)
    small = render(roll, look, along_mm + down * 0.086, (300, 300), across_mm=right * 0.086)
    window = np.s_[150 + down : 450 + down, 150 + right : 450 + right]
    assert cv2.absdiff(big.pixels[window], small.pixels)[3:-3, 3:-3].max() <= 8
    assert (whole_mask(big)[window] != whole_mask(small)).mean() < 0.003


def test_views_are_repeatable_in_any_order_and_the_seed_draws_only_the_noise():
    def view(along_mm, seed=0):
        return render(Roll(seed=3, defects_per_m=30), Look(skew_deg=2), along_mm, (200, 150), seed).pixels

    places = [-5e5, -3.3, 0, 71.7, 2e6]
    forward = [view(place) for place in places]
    assert np.array_equal(forward[::-1], [view(place) for place in places[::-1]])
    assert 0.5 < cv2.absdiff(view(0, seed=1), view(0)).mean() < 4


def test_beyond_an_edge_there_is_a_short_fringe_and_then_nothing():
    weave = Weave(left_edge_mm=10, right_edge_mm=40)
    roll = Roll(weave, defects=[Defect("missing_weft", (10, 15), (-math.inf, math.inf))])
    view = render(roll, SILHOUETTE, 0, (600, 300))
    wire_mm = np.flatnonzero(view.pixels.min(0) < 127) * 0.086
    assert 11.43 - 0.65 * 2.54 < wire_mm[0] < 11.43 - 0.5
    assert 39.37 + 0.5 < wire_mm[-1] < 39.37 + 0.65 * 2.54
    assert np.multiply(view.truths[0].box_px[::2], 0.086) == pytest.approx((11.68, 39.12), abs=0.3)


@settings(max_examples=60)
@given(seeds, st.booleans(), st.floats(10, 120))
def test_random_looks_show_the_wire_and_held_out_ones_stand_apart(seed, held_out, pitch_px):
    look = Look.random(np.random.default_rng(seed), 2.54 / pitch_px, held_out)
    dark, bright = np.percentile(render(Roll(defects=[]), look, 0, (256, 256)).pixels, (3, 99.5))
    assert bright > max(40, dark + 25)
    assert max(abs(look.skew_deg), abs(look.skew_deg + look.shear_deg)) <= 5 + 1e-9
    assert (look.highlight == "twin") == held_out
    assert (0.71 < look.gamma < 0.81 or 1.09 < look.gamma < 1.19) == held_out


@given(seeds)
def test_pixels_map_to_the_roll_and_back(seed):
    rng = np.random.default_rng(seed)
    camera = Camera(Look.random(rng), rng.uniform(-1e6, 1e6))
    x, y = rng.uniform(0, 2048), rng.uniform(0, 1088)
    assert camera.to_px(*camera.to_mm(x, y)) == pytest.approx((x, y), abs=0.01)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Weave(wire_mm=3), "wire_mm"),
        (lambda: Weave(left_edge_mm=50, right_edge_mm=10), "right_edge_mm"),
        (lambda: Look(light="side"), "'front' or 'back'"),
        (lambda: Look(skew_deg=15, shear_deg=15), "20°"),
        (lambda: Defect("tear", (0, 1), (0, 1)), "missing_warp"),
        (lambda: Defect("hole", (0, math.inf), (0, 1)), "endless"),
        (lambda: Defect("hole", (5, 1), (0, 1)), "low to high"),
        (lambda: Roll(defects_per_m=500), "0 to 32"),
        (lambda: render(Roll(), Look(), size_px=(0, 10)), "size_px"),
        (lambda: render(Roll(), Look(mm_per_px=5)), "pitch"),
    ],
)
def test_bad_values_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
