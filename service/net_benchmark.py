"""Times the shipped nets alone on full simulated frames, and holds a GPU's answers against the CPU's."""

import itertools
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np

from acquisition.simulator import Defect, Look, Roll, render
from models.agreement import disagreement
from models.bundle import SHIPPED_CLASSIFIER, SHIPPED_SEGMENTER, Bundle, load_bundle
from models.gauge import Survey, survey
from models.naming import Naming
from models.outlining import Outlining
from models.providers import FP16_TOLERANCE
from models.recipe import DEFAULT_RECIPE
from models.runtime import Runtime
from models.tiles import Tiles
from models.tiling import scan

# Together they ask for about as many windows as a frame may have.
DEFECTS = (
    (Defect("hole", (30, 40), (50, 60)), Defect("missing_warp", (0, 90), (120, 120))),
    (Defect("dense_weft", (60, 64), (10, 160)), Defect("hole", (15, 22), (130, 140))),
)


def time_nets(provider: str, seconds: float) -> dict[str, Any]:
    """Each figure takes that long. It runs from pixels in the host's memory to findings."""
    frames = [_surveyed(defects) for defects in DEFECTS]
    classifier, segmenter = bundles = load_bundle(SHIPPED_CLASSIFIER), load_bundle(SHIPPED_SEGMENTER)
    with closing(Runtime(bundles, provider)) as runtime:

        def regions(frame: Survey) -> None:
            found, max_tiles = frame.regions.findings, DEFAULT_RECIPE.models.max_tiles
            naming = Naming(runtime, classifier, frame.pixels, frame.lattice.pitch_px, found)
            outlining = Outlining(runtime, segmenter, frame.pixels, frame.lattice.pitch_px, found, max_tiles)
            naming.findings("gauge")
            outlining.findings()

        figures: dict[str, Any] = {
            "regions_ms": _times(regions, frames, seconds),
            "tiled_classifier_ms": _times(partial(_classes, runtime, classifier), frames, seconds),
            "tiled_segmenter_ms": _times(partial(_classes, runtime, segmenter), frames, seconds),
        }
        return figures | {"parity": None if runtime.provider == "cpu" else parity(runtime, bundles, frames)}


def parity(runtime: Runtime, bundles: Sequence[Bundle], frames: Sequence[Survey]) -> dict[str, Any]:
    """Over every tile of the frames: the worst one's disagreement, and whether the findings are alike."""
    worst, same = 0.0, True
    with closing(Runtime(bundles, "cpu")) as cpu:
        for bundle, frame in itertools.product(bundles, frames):
            tiles = Tiles(bundle, frame.pixels, bundle.scales(frame.lattice.pitch_px))
            for (_, one), (_, other) in zip(tiles.answers(runtime), tiles.answers(cpu), strict=True):
                worst = max(worst, disagreement(bundle.task, one[None], other[None]))
            same &= _classes(runtime, bundle, frame) == _classes(cpu, bundle, frame)
    return {"disagreement": round(worst, 5), "same_classes": same, "holds": same and worst <= FP16_TOLERANCE}


def _surveyed(defects: Sequence[Defect]) -> Survey:
    recipe, pixels = DEFAULT_RECIPE, render(Roll(defects=defects), Look()).pixels
    assert recipe.mesh
    frame = survey(pixels, recipe.mesh, recipe.limits, recipe.mm_per_px)
    assert isinstance(frame, Survey)
    return frame


def _classes(runtime: Runtime, bundle: Bundle, frame: Survey) -> set[str]:
    found = scan(runtime, bundle, frame.pixels, bundle.scales(frame.lattice.pitch_px)).findings
    return {finding.label for finding in found}


def _times(work: Callable[[Survey], object], frames: Sequence[Survey], seconds: float) -> dict[str, float]:
    times_ms: list[float] = []
    work(frames[0])
    deadline_s = time.perf_counter() + seconds
    while not times_ms or time.perf_counter() < deadline_s:
        started_s = time.perf_counter()
        work(frames[len(times_ms) % len(frames)])
        times_ms.append((time.perf_counter() - started_s) * 1000)
    p50, p99 = np.percentile(times_ms, (50, 99)).round(2).tolist()
    return {"p50": p50, "p99": p99, "runs": len(times_ms)}
