"""Floors for the shipped nets, on looks like those they were trained on. The benchmarks hold the figures."""

from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from models.bundle import SHIPPED_CLASSIFIER, SHIPPED_SEGMENTER, load_bundle
from models.crops import cut
from models.findings import MESH_CLASSES, NORMAL
from models.providers import self_test
from models.runtime import Runtime
from models.sessions import BoundSession, CpuSession
from models.tiling import paint, scan
from models.training.evaluate import evaluate
from tests import scenes

CLASSES = (NORMAL, *MESH_CLASSES)
PITCH_PX = scenes.PITCH_MM / scenes.MM_PER_PX
SIZE = (512, 512)


def test_they_fit_in_25_mb():
    assert sum(path.stat().st_size for path in SHIPPED_CLASSIFIER.parent.glob("*/*")) < 25e6


@pytest.mark.parametrize("path", [SHIPPED_CLASSIFIER, SHIPPED_SEGMENTER])
def test_their_fp16_graphs_pass_the_self_test_that_a_gpu_would_run(path):
    bundle = load_bundle(path)
    self_test(bundle, BoundSession(bundle, "cpu"), CpuSession(bundle))
    assert (bundle.classes, bundle.manifest.provenance["data"]) == (CLASSES, "simulator")


@pytest.mark.parametrize("renderer", [scenes.simulated, scenes.drawn])
def test_the_classifier_names_every_class(renderer):
    bundle, labels = load_bundle(SHIPPED_CLASSIFIER), list(CLASSES * 3)
    side_px = (bundle.input_px * PITCH_PX / bundle.pitch_px,) * 2
    frames = [renderer(seed, label, SIZE) for seed, label in enumerate(labels)]
    crops = [cut(frame.pixels, frame.centre_px, side_px, bundle.input_px)[0] for frame in frames]
    with closing(Runtime([bundle], "cpu")) as runtime:
        assert [bundle.classes[row.argmax()] for row in runtime.submit(bundle, crops).result()] == labels


def test_the_segmenter_alone_finds_outlines_and_names_every_class():
    bundle, overlaps = load_bundle(SHIPPED_SEGMENTER), []
    with closing(Runtime([bundle], "cpu")) as runtime:
        for seed, label in enumerate(CLASSES * 2):
            frame = scenes.simulated(seed, label, SIZE)
            findings = scan(runtime, bundle, frame.pixels, bundle.scales((PITCH_PX, PITCH_PX))).findings
            assert {finding.label for finding in findings} == {label} - {NORMAL}
            if frame.truth:
                true, found = (paint(some, SIZE) > 0 for some in ((frame.truth,), findings))
                overlaps.append((true & found).sum() / (true | found).sum())
    assert np.mean(overlaps) > 0.8


def test_evaluate_measures_the_pitch_of_mesh_pictures(tmp_path):
    for seed, label in enumerate(CLASSES):
        (tmp_path / label).mkdir()
        Image.fromarray(scenes.drawn(seed, label, SIZE).pixels).save(tmp_path / label / "frame.png")
    assert evaluate(load_bundle(SHIPPED_CLASSIFIER), tmp_path)["accuracy"] == 1
