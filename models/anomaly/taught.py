"""The anomaly stage of a recipe with a taught texture, and the frames that it cannot judge."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from models.anomaly.outcome import Anomalies, unnamed
from models.anomaly.texture.lattice import View
from models.anomaly.texture.stage import TextureStage
from models.anomaly.texture.tiles import seen_px, too_small, workers
from models.appearance import Appearance
from models.findings import ANOMALY, HEAT_AT_LIMIT, Finding, Inspection, Pixels
from models.gauge import refuse
from models.gauge.cells import patches
from models.gauge.regions import confidence
from models.recipe import Recipe

# Shares of the taught value. The drift alarms come well before.
DARK, BLINDED, DEFOCUSED = 0.35, 2.5, 0.3
UNLIKE_SCORE = 1.5  # of a picture that does not show the taught lattice
BESIDE_PX = 500_000  # a larger picture's lattice is checked while its tiles are, which is worth a thread


def unfit(look: Appearance, taught: Appearance) -> str | None:
    """Why a picture that looks so cannot be judged."""
    if not DARK < look.brightness / taught.brightness < BLINDED:
        return "dark" if look.brightness < taught.brightness else "blinded"
    return "defocused" if look.sharpness < DEFOCUSED * taught.sharpness else None


class TaughtStage:
    def __init__(self, recipe: Recipe) -> None:
        taught = recipe.taught
        assert taught
        assert taught.texture
        self._look, self._texture = Appearance(taught.brightness, taught.sharpness), taught.texture
        self._stage = TextureStage(taught.texture, recipe.anomaly.limit)
        self._cell_pct = recipe.limits.pitch_pct

    def add_to(self, result: Inspection, pixels: Pixels) -> Inspection:
        """For a frame that has not been refused so far."""
        if too_small(pixels.shape, self._texture):
            return refuse("too_small", result.mesh)
        left, right = seen_px(pixels.shape[1], self._texture)
        if reason := unfit(Appearance.of(pixels, (left, right)), self._look):
            return refuse(reason, result.mesh)
        unlike: Callable[[], Anomalies | None] = partial(self._unlike, pixels, left, right)
        if self._texture.cell and pixels.size > BESIDE_PX:
            unlike = workers().submit(unlike).result
        found = self._stage.find(pixels)
        # A large defect hides the lattice too, and is not to be reported twice.
        found = found if found.findings else unlike() or found
        found = replace(found, findings=unnamed(found.findings, result.findings))
        seen = max(result.seen_px[0], left), min(result.seen_px[1], right)
        return found.added_to(replace(result, seen_px=seen))

    def _unlike(self, pixels: Pixels, left: int, right: int) -> Anomalies | None:
        if not (cell := self._texture.cell):
            return None
        view = View(pixels[:, left:right], cell.long_px)
        if not view.large_enough or not (fault := view.fault(cell, self._cell_pct)):
            return None
        words, marks = fault
        step_px = (right - left) / marks.shape[1], len(pixels) / len(marks)
        findings = []
        for patch in patches(marks):
            x0, y0, x1, y1 = (round(at * size) for at, size in zip(patch.cells, step_px * 2, strict=True))
            box, mask = (left + x0, y0, left + x1, y1), np.ascontiguousarray(patch.mask) * np.uint8(255)
            findings.append(Finding(ANOMALY, confidence(UNLIKE_SCORE), box, mask, detail=words))
        sides = round(left / step_px[0]), round((pixels.shape[1] - right) / step_px[0])
        heat = cv2.copyMakeBorder(
            marks * round(UNLIKE_SCORE * HEAT_AT_LIMIT), 0, 0, *sides, cv2.BORDER_CONSTANT
        )
        return Anomalies(UNLIKE_SCORE, np.asarray(heat, np.uint8), tuple(findings))
