"""For a machine with an NVIDIA card: `make test-gpu`."""

import ctypes.util
from contextlib import closing

import numpy as np
import pytest

from acquisition.simulator import Defect, Look, Roll, render
from models.bundle import SHIPPED_CLASSIFIER, SHIPPED_SEGMENTER, load_bundle
from models.providers import nvidia_card_present
from models.runtime import Runtime
from models.tiling import scan

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not nvidia_card_present(), reason="needs an NVIDIA card"),
    pytest.mark.timeout(1800),  # TensorRT builds its engines
]
with_tensorrt = pytest.mark.skipif(not ctypes.util.find_library("nvinfer"), reason="needs TensorRT")


@pytest.mark.parametrize("provider", ["auto", "cuda", pytest.param("tensorrt", marks=with_tensorrt)])
def test_changing_frames_get_the_cpus_findings(provider):
    bundles = [load_bundle(SHIPPED_CLASSIFIER), load_bundle(SHIPPED_SEGMENTER)]
    with closing(Runtime(bundles, provider)) as gpu, closing(Runtime(bundles, "cpu")) as cpu:
        assert (gpu.provider, gpu.warnings) == (provider.replace("auto", "cuda"), ())
        for defects in ([], [Defect("hole", (30, 40), (50, 60))], [Defect("hole", (60, 70), (120, 130))], []):
            pixels = render(Roll(defects=defects), Look()).pixels
            for bundle in bundles:
                scales = bundle.scales((2.54 / 0.086,) * 2)
                found, expected = (scan(runtime, bundle, pixels, scales).findings for runtime in (gpu, cpu))
                assert bool(found) == bool(defects)
                assert [f.label for f in found] == [f.label for f in expected]
                np.testing.assert_allclose([f.box_px for f in found], [f.box_px for f in expected], atol=8)
