from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest

from acquisition.simulator import ANOMALY_KINDS, Look, Roll, Weave, random_defect, render
from benchmarks.unknown import on_defect
from models.anomaly.mesh import begin_on_mesh
from models.cascade import Cascade
from models.findings import ANOMALY, HEAT_AT_LIMIT, MESH_CLASSES
from models.gauge import survey
from models.gauge.cells import MAX_PATCHES
from models.recipe import DEFAULT_RECIPE, Anomaly
from service.roll.tracking import Tracker
from tests import scenes
from tests.drawn_mesh import MM_PER_PX, Drawing

SIZE = (640, 420)
LIGHTS = ("front", "back")


@pytest.fixture(scope="module")
def cascade():
    with closing(Cascade(DEFAULT_RECIPE, "cpu")) as cascade:
        yield cascade


def find(pixels, recipe=DEFAULT_RECIPE, **settings):
    surveyed = survey(pixels, recipe.mesh, recipe.limits, recipe.mm_per_px)
    found = begin_on_mesh(pixels, surveyed, Anomaly(**settings))()
    assert bool(found.findings) == (found.score > 1)
    return found


def mesh(light="front", size=SIZE, **more):
    return Drawing(size, light=light, skew_deg=2, **more).pixels()


def stained(pixels, x, y, size_mm, factor=0.45):
    rows, columns = np.indices(pixels.shape)
    radius = np.hypot(columns - x, rows - y) * MM_PER_PX / (size_mm / 2)
    return (pixels * (1 + (factor - 1) * np.exp(-0.7 * radius**4))).clip(0, 255).astype(np.uint8)


def holds(finding, x, y):
    x0, y0, x1, y1 = finding.box_px
    return x0 <= x < x1 and y0 <= y < y1


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("any_mesh", [False, True])
def test_clean_mesh_passes(seed, any_mesh):
    scene = scenes.simulated(seed, size=SIZE, any_mesh=any_mesh)
    assert 0 < find(scene.pixels, scene.recipe).score < 1


def test_a_shadow_along_the_border_is_no_mark():
    weave, look = Weave(jitter=0.025), Look(light="back", shear_deg=1.7, blur_px=0.4)
    roll = Roll(weave, defects=[])
    assert max(find(render(roll, look, 3.7 * n, (800, 200)).pixels).score for n in range(12)) < 0.6


def test_thick_dust_passes():
    pixels = render(Roll(defects=[]), Look(dust_per_cm2=1.6), size_px=(1024, 640)).pixels
    assert not find(pixels).findings
    assert find(pixels, min_mm=0.3).findings


@pytest.mark.parametrize("kind", ANOMALY_KINDS)
@pytest.mark.parametrize("draw", [scenes.simulated, scenes.drawn])
def test_each_kind_is_found(cascade, draw, kind):
    scene = draw(1, kind, size=(900, 600))
    result = cascade.inspect(scene.pixels)
    assert result.verdict == "fail"
    assert on_defect(result.findings, scene) == list(result.findings)


@pytest.mark.parametrize("light", LIGHTS)
@pytest.mark.parametrize(("size_mm", "factor"), [(3, 0.45), (8, 0.6), (16, 0.7)])
def test_a_stain_is_one_finding_of_its_size(light, size_mm, factor):
    found = find(stained(mesh(light, (900, 640)), 400, 300, size_mm, factor))
    (finding,) = found.findings
    x0, y0, x1, y1 = finding.box_px
    assert (finding.label, finding.gauge_label) == (ANOMALY, None)
    assert holds(finding, 400, 300)
    assert max(x1 - x0, y1 - y0) * MM_PER_PX == pytest.approx(size_mm, rel=0.35, abs=1)
    assert found.heat[300 * len(found.heat) // 640, 400 * found.heat.shape[1] // 900] > HEAT_AT_LIMIT


@pytest.mark.parametrize("light", LIGHTS)
def test_a_thread_across_wires_is_one_finding(light):
    pixels = cv2.line(mesh(light), (150, 100), (450, 330), 170 if light == "front" else 40, 2, cv2.LINE_AA)
    (finding,) = find(pixels).findings
    assert finding.box_px == pytest.approx((150, 100, 450, 330), abs=14)
    assert (finding.mask > 0).mean() < 0.15


@pytest.mark.parametrize("light", LIGHTS)
@pytest.mark.parametrize(("x", "y"), [(14, 14), (626, 406), (320, 12), (12, 200)])
def test_it_looks_right_up_to_the_borders(light, x, y):
    (finding,) = find(stained(mesh(light), x, y, 3, 0.35)).findings
    assert holds(finding, x, y)


def test_belt_and_selvedge_are_left_out():
    pixels = mesh(size=(900, 420), edges=(250, np.inf))
    assert not find(cv2.circle(stained(pixels, 270, 200, 3), (100, 100), 20, 60, -1)).findings
    found = find(stained(pixels, 600, 200, 4))
    assert holds(found.findings[0], 600, 200)
    assert found.heat.max(axis=0).argmax() / found.heat.shape[1] == pytest.approx(600 / 900, abs=0.04)


@pytest.mark.parametrize("label", MESH_CLASSES)
def test_a_named_defect_is_no_anomaly_and_hides_none_elsewhere(cascade, label):
    pixels = Drawing(SIZE).add(label, 170, 150, length=200, wires=2).pixels()
    assert [finding.label for finding in cascade.inspect(pixels).findings] == [label]
    both = cascade.inspect(stained(pixels, 520, 340, 4, 0.6))
    assert [finding.label for finding in both.findings] == [label, ANOMALY]


def test_the_settings():
    pixels = stained(mesh("back"), 300, 200, 2.5)
    score = find(pixels).score
    assert find(pixels, limit=2).score == pytest.approx(score / 2)
    assert not find(pixels, limit=1.1 * score).findings
    assert not find(pixels, min_mm=6).findings
    assert not find(pixels, min_mm=1000).findings
    assert find(pixels, min_mm=0.01, limit=0.1).findings


@pytest.mark.parametrize("size", [(124, 124), (131, 700), (700, 125), (190, 187)])
def test_a_frame_of_few_pitches(size):
    pixels = Drawing(size, light="back", specks=0).pixels()
    assert not find(pixels).findings
    assert find(stained(pixels, 60, 60, 2.5, 0.5)).findings


def test_a_frame_full_of_stains_gives_a_bounded_number():
    pixels = mesh("back", (1600, 1088))
    for x, y in np.ndindex(9, 6):
        pixels[60 + 180 * y : 84 + 180 * y, 60 + 175 * x : 84 + 175 * x] //= 2
    assert MAX_PATCHES / 2 < len(find(pixels).findings) <= MAX_PATCHES + 1


def test_the_cascade_adds_the_stage_unless_it_is_off_or_the_frame_is_refused(cascade):
    pixels = stained(mesh(), 300, 200, 5, 0.6)
    result = cascade.inspect(pixels)
    assert (result.verdict, result.net_runs) == ("fail", 0)
    assert result.score == result.anomaly_score > 1
    blurred = cascade.inspect(cv2.GaussianBlur(pixels, (0, 0), 4))
    assert (blurred.verdict, blurred.findings, blurred.heat) == ("uninspectable", (), None)
    recipe = DEFAULT_RECIPE.model_copy(update={"anomaly": Anomaly(enabled=False)})
    with closing(Cascade(recipe, "cpu")) as without:
        result = without.inspect(pixels)
    assert (result.verdict, result.anomaly_score, result.heat) == ("pass", None, None)


def test_a_moving_stain_is_one_record(cascade):
    stain = random_defect(np.random.default_rng(0), "stain", Weave(), 48, 25)
    roll = Roll(defects=[replace(stain, along_mm=(44, 52), across_mm=(21, 29), strength=0)])
    tracker, records = Tracker(DEFAULT_RECIPE, "", cascade.optics), {}
    for top_mm in np.arange(0, 60, 4.3):
        pixels = render(roll, Look(light="back"), top_mm, SIZE).pixels
        tracker.observe(cascade.inspect(pixels), pixels, top_mm, False, datetime.now(UTC))
        records |= {record.id: record for record in tracker.take_changes()}
    (record,) = (record for record in records.values() if not record.merged_into)
    assert record.label == ANOMALY
    assert record.along_mm == pytest.approx((44, 52), abs=2.5)
