import subprocess
import sys
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest

from models.bundle import SHIPPED_SEGMENTER, BundleError
from models.cascade import Cascade
from models.findings import MESH_CLASSES
from models.recipe import DEFAULT_RECIPE, Models, Recipe, load_recipe
from models.tiling import paint
from tests import scenes
from tests.drawn_mesh import Drawing
from tests.toy_nets import SCRATCH, STAIN, toy_bundle

RECIPES = Path(__file__).parents[2] / "deploy" / "recipes"


@pytest.fixture(scope="module")
def cascade():
    with closing(Cascade(DEFAULT_RECIPE, "cpu")) as cascade:
        yield cascade


def inspect(recipe, pixels):
    with closing(Cascade(recipe, "cpu")) as cascade:
        return cascade.inspect(pixels)


def holed():
    return Drawing().add("hole", 500, 300, wires=3).pixels()


def test_clean_mesh_needs_no_net(cascade):
    result = cascade.inspect(Drawing().pixels())
    assert (result.verdict, result.findings, result.net_runs) == ("pass", (), 0)
    assert 0 < result.score < 1


@pytest.mark.parametrize("label", MESH_CLASSES)
@pytest.mark.parametrize("draw", [scenes.simulated, scenes.drawn])
def test_gauge_and_classifier_agree(cascade, draw, label):
    result = cascade.inspect(draw(3, label, size=(1024, 640)).pixels)
    (finding,) = result.findings
    assert (finding.label, finding.gauge_label, finding.net_label) == (label, label, label)
    assert finding.confidence > 0.7
    assert result.net_runs >= 2


def test_the_segmenter_outlines_better_than_the_gauge(cascade):
    def overlap(inspector, scene):
        found = paint(inspector.inspect(scene.pixels).findings, scene.pixels.shape) > 0
        true = np.zeros_like(found)
        x0, y0, x1, y1 = scene.truth.box_px
        true[y0:y1, x0:x1] = scene.truth.mask > 0
        return (found & true).sum() / (found | true).sum()

    samples = [scenes.simulated(seed, MESH_CLASSES[seed % 5], size=(800, 500)) for seed in range(20)]
    with closing(Cascade(scenes.recipe_for(models=Models(max_tiles=0)), "cpu")) as coarse:
        by_gauge, by_net = (np.mean([overlap(each, s) for s in samples]) for each in (coarse, cascade))
    assert by_net > max(by_gauge, 0.8)


def test_crossing_defects_are_each_named_away_from_the_other(cascade):
    pixels = Drawing().add("missing_warp", 512, 320).add("dense_weft", 512, 320, wires=2).pixels()
    named = {finding.label: finding.net_label for finding in cascade.inspect(pixels).findings}
    assert named == {"missing_warp": "missing_warp", "dense_weft": "dense_weft"}


def test_regions_past_the_cap_still_fail(cascade):
    drawing = Drawing()
    for x in range(100, 1000, 200):
        drawing.add("hole", x, 150).add("hole", x, 450)
    result = cascade.inspect(drawing.pixels())
    assert [finding.label for finding in result.findings] == ["hole"] * 10
    assert sum(finding.net_label is not None for finding in result.findings) == Models().max_regions


@pytest.mark.parametrize("class_from", ["gauge", "classifier"])
def test_no_net_turns_a_measurement_into_a_pass(tmp_path, class_from):
    blind = toy_bundle(tmp_path / "c", "classifier", classes=("stain", "normal", "scratch"), pitch_px=4)
    models = Models(classifier=blind.path, class_from=class_from)
    result = inspect(scenes.recipe_for(models=models), (holed() * 0.7).astype(np.uint8))
    (finding,) = result.findings
    assert (result.verdict, finding.label, finding.net_label) == ("fail", "hole", "normal")
    assert finding.needs_review


@pytest.mark.parametrize(("class_from", "label"), [("gauge", "hole"), ("classifier", "stain")])
def test_the_recipe_says_whose_class_stands(tmp_path, class_from, label):
    models = Models(
        classifier=toy_bundle(tmp_path / "c", "classifier", pitch_px=4).path, class_from=class_from
    )
    (finding,) = inspect(scenes.recipe_for(models=models), (holed() * 0.7).astype(np.uint8)).findings
    assert (finding.label, finding.gauge_label, finding.net_label) == (label, "hole", "stain")


def test_a_segmenter_that_sees_nothing_leaves_the_gauges_outline(tmp_path):
    dim = (holed() * 0.25).astype(np.uint8)
    models = Models(segmenter=toy_bundle(tmp_path / "s").path)
    (outlined,) = inspect(scenes.recipe_for(models=models), dim).findings
    (coarse,) = inspect(scenes.recipe_for(models=Models(max_regions=0)), dim).findings
    assert outlined.box_px == pytest.approx(coarse.box_px, abs=2)


def test_whole_frame_without_a_gauge(tmp_path):
    recipe = Recipe(models=Models(segmenter=toy_bundle(tmp_path / "s").path, whole_frame=True))
    plate = np.random.default_rng(0).integers(35, 50, (200, 300), np.uint8)
    with closing(Cascade(recipe, "cpu")) as cascade:
        assert cascade.inspect(plate).verdict == "pass"
        assert cascade.inspect(plate // 4).reason == "dark"
        assert cascade.inspect(np.full_like(plate, 45)).reason == "blank"
        plate[20:40, 30:90], plate[150:160, 200:280] = STAIN, SCRATCH
        result = cascade.inspect(plate)
    found = {finding.label: finding.box_px for finding in result.findings}
    assert found == {"stain": (30, 20, 90, 40), "scratch": (200, 150, 280, 160)}
    assert (result.verdict, result.mesh) == ("fail", None)


def test_the_gpu_recipe_tiles_the_frame_and_reports_a_defect_once():
    with closing(Cascade(load_recipe(RECIPES / "10-mesh-gpu.toml"), "cpu")) as cascade:
        clean, edged, faulty = map(
            cascade.inspect, (Drawing().pixels(), Drawing(edges=(300, 2000)).pixels(), holed())
        )
    assert (clean.verdict, edged.verdict) == ("pass", "pass")
    assert clean.net_runs > 10
    assert [finding.label for finding in faulty.findings] == ["hole"]


def test_a_plants_own_class_stands_even_where_it_crosses_a_gauge_defect(tmp_path):
    pixels = (Drawing().add("missing_warp", 500, 300).pixels() * 0.25).astype(np.uint8)
    cv2.line(pixels, (380, 180), (620, 420), SCRATCH, 2)  # diagonal, so the gauge does not see it
    models = Models(segmenter=toy_bundle(tmp_path / "s").path, whole_frame=True)
    found = {
        finding.label: finding.box_px
        for finding in inspect(scenes.recipe_for(models=models), pixels).findings
    }
    assert found["scratch"] == pytest.approx((380, 180, 620, 420), abs=2)
    assert "missing_warp" in found


def test_onnx_runtime_leaves_no_telemetry(tmp_path):
    script = (
        "from models.cascade import *; Cascade(Recipe(mesh={'count': 10, 'wire_mm': 0.5}), 'cpu').close()"
    )
    subprocess.run(
        [sys.executable, "-c", script], env={"HOME": str(tmp_path)}, cwd=RECIPES.parents[1], check=True
    )
    assert not list(tmp_path.rglob("*"))


def test_a_mesh_net_is_refused_without_a_mesh():
    with pytest.raises(BundleError, match=r"add \[mesh\]"):
        Cascade(Recipe(models=Models(segmenter=SHIPPED_SEGMENTER, whole_frame=True)), "cpu")
