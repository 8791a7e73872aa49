"""Small pictures of simulated mesh with at most one defect, near the middle."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from acquisition.simulator import Look, Roll, Weave, random_defect, render
from models.crops import resample
from models.findings import NORMAL, Pixels

SCENE_PITCHES = 17  # room for the largest window, of 16
KEPT_PITCH_PX = 14  # a finer picture is stored at about this pitch; the nets see less
PITCH_MM = 2.54


@dataclass(frozen=True, slots=True)
class Scene:
    label: str
    pixels: Pixels  # `SCENE_PITCHES` each way, so the two pitches follow from its shape
    mask: Pixels  # 0 or 1


def rendered_scene(rng: np.random.Generator, label: str) -> Scene:
    """From the line simulator, on looks that are not held out, with wider ranges than it draws itself."""
    # Large pitches cost the most to render, and look alike once they are shrunk.
    pitch_px = _log_uniform(rng, 10, 36) if rng.random() < 0.93 else _log_uniform(rng, 36, 120)
    weave = Weave.random(rng, PITCH_MM)
    if rng.random() < 0.3:
        weave = replace(weave, wire_mm=min(weave.pitches_mm) * rng.uniform(0.1, 0.5))
    if rng.random() < 0.2:
        weave = replace(weave, jitter=rng.uniform(0.02, 0.045))
    look = Look.random(rng, min(weave.pitches_mm) / pitch_px)
    across_mm, along_mm = (SCENE_PITCHES * pitch_mm / 2 for pitch_mm in weave.pitches_mm)
    if rng.random() < (0.35 if label == NORMAL else 0.12):
        clear = rng.uniform(-3, 5) if label == NORMAL else rng.uniform(3 + 3 * (label == "hole"), 7)
        weave = replace(weave, left_edge_mm=across_mm - clear * PITCH_MM, fringe=rng.uniform(0, 1.2))

    defects = []
    if label != NORMAL:
        defect = random_defect(rng, label, weave, along_mm, across_mm)
        if label == "hole":
            half = rng.uniform(1, 6.5) if rng.random() < 0.3 else rng.uniform(1, 3)
            half_x, half_y = (min(half * 1.4 ** rng.uniform(-1, 1), 6.5) * p for p in weave.pitches_mm)
            defect = replace(
                defect,
                across_mm=(across_mm - half_x, across_mm + half_x),
                along_mm=(along_mm - half_y, along_mm + half_y),
            )
            if weave.left_edge_mm is not None:  # a hole has mesh all round
                edge_mm = min(weave.left_edge_mm, across_mm - half_x - 2 * PITCH_MM)
                weave = replace(weave, left_edge_mm=edge_mm)
        defects = [defect]

    size_px = round(2 * across_mm / look.mm_per_px), round(2 * along_mm / look.mm_per_px)
    view = render(Roll(weave, int(rng.integers(2**31)), defects), look, 0, size_px, int(rng.integers(2**31)))
    pixels, mask = view.pixels, np.zeros_like(view.pixels)
    for truth in view.truths:
        x0, y0, x1, y1 = truth.box_px
        mask[y0:y1, x0:x1] = truth.mask > 0
    if pitch_px > 1.5 * KEPT_PITCH_PX:
        kept = (SCENE_PITCHES * KEPT_PITCH_PX,) * 2
        pixels = resample(pixels, kept)
        mask = np.asarray(cv2.resize(mask, kept, interpolation=cv2.INTER_NEAREST_EXACT), np.uint8)
    return Scene(label, pixels, mask)


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))
