"""Finds out whether the gauge measures a material, and if so its nominal size and its limits."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import cv2
import numpy as np
from pydantic import ValidationError

from models.anomaly.mesh import begin_on_mesh
from models.calibration.optics import Optics
from models.findings import Inspection, Pixels
from models.gauge import Survey, survey
from models.gauge.lattice import find_lattice, period
from models.recipe import MM_PER_INCH, Anomaly, Limits, Mesh, Recipe

SAMPLES = 7  # pictures that settle whether the gauge applies
MOST = 0.55  # of them must pass
SPACINGS_PCT = (15.0, 20.0, 25.0)  # tried in turn; a weave that needs more is no job for the gauge
GUESSED_FILL = 0.25
SMALLEST = 0.4  # of a pitch: the size from which an anomaly counts


@dataclass(frozen=True)
class Square:
    mesh: Mesh
    limits: Limits
    mm_per_px: float
    optics: Optics

    @property
    def anomaly(self) -> Anomaly:
        """On fine mesh a millimetre would be whole apertures."""
        pitch_mm = min(self.mesh.warp_pitch_mm, self.mesh.weft_pitch_mm)
        return Anomaly(min_mm=min(float(f"{max(SMALLEST * pitch_mm, 0.01):.2g}"), Anomaly().min_mm))

    def read(self, pixels: Pixels, anomalies: bool = False) -> Inspection:
        """With `anomalies`, a pass also gets that stage's score, but stays a pass."""
        first = survey(pixels, self.mesh, self.limits, self.mm_per_px, self.optics)
        if not isinstance(first, Survey):
            return first
        result = first.verdict()
        if not anomalies or result.verdict != "pass":
            return result
        score = begin_on_mesh(pixels, first, self.anomaly)().score
        return Inspection("pass", result.score, mesh=result.mesh, seen_px=result.seen_px, anomaly_score=score)


def find_square(
    pictures: Sequence[Pixels], limits: Limits, mm_per_px: float, optics: Optics
) -> Square | None:
    some = pictures[:: -(-len(pictures) // SAMPLES)]
    sizes = [size for pixels in some if (size := _guess_px(pixels))]
    if len(sizes) < MOST * len(some):
        return None
    sizes_mm = [median(values) * mm_per_px for values in zip(*sizes, strict=True)]
    try:
        for _ in range(3):  # the gauge leans toward the nominal wire, so each round comes closer
            square = Square(_mesh(*sizes_mm), limits, mm_per_px, optics)
            Recipe(mm_per_px=mm_per_px, mesh=square.mesh)
            meshes = [found for pixels in some if (found := square.read(pixels).mesh)]
            if len(meshes) < MOST * len(some):
                return None
            sizes = [
                (m.warp_pitch_mm, m.weft_pitch_mm, (m.warp_wire_mm + m.weft_wire_mm) / 2) for m in meshes
            ]
            sizes_mm = [median(values) for values in zip(*sizes, strict=True)]
        mesh = _mesh(*sizes_mm)
        Recipe(mm_per_px=mm_per_px, mesh=mesh)
    except ValidationError:  # too fine, too coarse or too dense for the gauge
        return None
    for spacing_pct in SPACINGS_PCT:
        square = Square(mesh, limits.model_copy(update={"spacing_pct": spacing_pct}), mm_per_px, optics)
        results = [square.read(pixels) for pixels in some]
        # Good mesh that only just passes would fail now and then.
        if sum(result.verdict == "pass" and result.score < 0.85 for result in results) >= MOST * len(some):
            return square
    return None


def _guess_px(pixels: Pixels) -> tuple[float, float, float] | None:
    """Warp pitch, weft pitch and wire."""
    warp, weft = period(pixels), period(np.asarray(cv2.transpose(pixels), np.uint8))
    lattice = find_lattice(pixels, warp, weft, GUESSED_FILL * min(warp, weft)) if warp and weft else None
    return (lattice.warp.pitch, lattice.weft.pitch, lattice.warp.width) if lattice else None


def _mesh(warp_pitch_mm: float, weft_pitch_mm: float, wire_mm: float) -> Mesh:
    warp, weft, wire = (
        float(f"{value:.4g}") for value in (MM_PER_INCH / warp_pitch_mm, MM_PER_INCH / weft_pitch_mm, wire_mm)
    )
    return Mesh(warp_count=warp, weft_count=weft, wire_mm=wire)
