"""Scores the cascade on simulated defects outside the five classes, and on clean frames.

python -m benchmarks.unknown [--renderer simulator|plain|linear|any-mesh|drawn] [--frames N] [--clean N]
"""

import time
from bisect import bisect
from collections import Counter, defaultdict
from contextlib import closing

import cv2
import numpy as np

from acquisition.simulator import ANOMALY_KINDS
from benchmarks.accuracy import cascade_class, run
from models.anomaly.mesh import begin_on_mesh
from models.cascade import Cascade
from models.findings import NORMAL, Finding
from models.gauge import survey
from models.tiling import paint
from tests import scenes

FIRST_SEED = 20_000_000  # no test, no tuning and no training draws from here on
SIZES_MM = (1, 1.5, 2.5, 5, 10)
NEAR_PX = 3  # a finding is on a defect if its mask comes this near to the truth's


def on_defect(findings, scene):
    shape, truth = scene.pixels.shape, scene.truth
    true = paint((Finding(scene.label, 1.0, truth.box_px, truth.mask),), shape)
    near = cv2.dilate(true, np.ones((2 * NEAR_PX + 1,) * 2, np.uint8))
    return [finding for finding in findings if (paint((finding,), shape) & near).any()]


def stage_ms(scene):
    """CPU time of both threads, straight after the gauge as in the cascade."""
    recipe = scene.recipe
    surveyed = survey(scene.pixels, recipe.mesh, recipe.limits, recipe.mm_per_px)
    _ = surveyed.regions
    started = time.process_time()
    begin_on_mesh(scene.pixels, surveyed, recipe.anomaly)()
    return (time.process_time() - started) * 1000


def ranks(values):
    if not values:
        return None
    figures = np.quantile(values, [0.5, 0.99, 1]).round(2).tolist()
    return dict(zip(("p50", "p99", "max"), figures, strict=True))


def score_defects(cascade, draw, seeds):
    found, counts, missed, times = defaultdict(list), Counter(), [], []
    for seed in seeds:
        kind = ANOMALY_KINDS[seed % len(ANOMALY_KINDS)]
        scene = draw(seed, kind)
        cascade.recipe = scene.recipe  # only the mesh differs, so the loaded nets still serve
        result = cascade.inspect(scene.pixels)
        hits, size_mm = on_defect(result.findings, scene), scene.truth.defect.size_mm
        from_mm = SIZES_MM[max(bisect(SIZES_MM, size_mm) - 1, 0)]
        for group in ("all", kind, f"from {from_mm:4.1f} mm", f"{scene.light} light"):
            found[group].append(bool(hits))
        counts["found_by_gauge"] += any(hit.gauge_label for hit in hits)
        counts["found_more_than_once"] += len(hits) > 1
        counts["findings_elsewhere"] += len(result.findings) - len(hits)
        if not hits:
            missed.append(f"{seed} {kind} {size_mm:.1f} mm: {cascade_class(result)}")
        if result.heat is not None:
            times.append(stage_ms(scene))
    recall = {group: f"{np.mean(hits):.1%} of {len(hits)}" for group, hits in sorted(found.items())}
    return {"recall": recall, **counts, "stage_ms": ranks(times), "missed": missed}


def score_clean(cascade, draw, seeds):
    alarms, scores, times = [], [], []
    for seed in seeds:
        scene = draw(seed, NORMAL)
        cascade.recipe = scene.recipe
        result = cascade.inspect(scene.pixels)
        if result.verdict != "pass":
            alarms.append(f"{seed}: {cascade_class(result)}")
        if result.anomaly_score is not None:
            scores.append(result.anomaly_score)
            times.append(stage_ms(scene))
    return {
        "frames": len(seeds),
        "false_alarms": len(alarms),
        "anomaly_score": ranks(scores),
        "stage_ms": ranks(times),
        "wrong": alarms,
    }


def score(draw, frames, clean, first_seed):
    seeds = range(first_seed, first_seed + frames + clean)
    with closing(Cascade(scenes.recipe_for(), "cpu")) as cascade:
        return {
            "defects": score_defects(cascade, draw, seeds[:frames]),
            "clean": score_clean(cascade, draw, seeds[frames:]),
        }


if __name__ == "__main__":
    run(score, __doc__, FIRST_SEED, frames=1200)
