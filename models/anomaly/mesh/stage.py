"""One surveyed frame to its anomalies."""

from collections.abc import Callable

import cv2
import numpy as np

from models.anomaly.mesh.marks import FULL, Departed, depart, mark
from models.anomaly.mesh.pieces import gather
from models.anomaly.mesh.repeats import expected_range
from models.anomaly.mesh.swatch import Swatch
from models.anomaly.mesh.tone import Plane, shade, tones
from models.anomaly.outcome import Anomalies
from models.beside import beside
from models.crops import halve
from models.findings import HEAT_AT_LIMIT, Pixels
from models.gauge import Survey
from models.recipe import Anomaly

# A window's side, and the marked area in it that is the limit; in `min_mm` and its square.
SPOT = 1.4, 0.41
SCATTERS = (2.1, 0.44), (4.1, 0.58)  # a thread, or a stain that shows only on the wires


def begin_on_mesh(pixels: Pixels, surveyed: Survey, settings: Anomaly) -> Callable[[], Anomalies]:
    """For a survey without a fault. What needs none of its regions starts at once; calling the result
    does the rest, once.
    """

    def compare() -> tuple[Swatch, Departed, Plane]:
        swatch = Swatch.of(pixels, surveyed, settings.min_mm)
        return swatch, depart(swatch, expected_range(swatch, surveyed.lattice)), tones(swatch)

    compared = beside(compare)
    return lambda: _judge(pixels.shape[1], surveyed, settings, *compared())


def _judge(
    width_px: int, surveyed: Survey, settings: Anomaly, swatch: Swatch, departed: Departed, tone: Plane
) -> Anomalies:
    swatch = swatch.naming(surveyed.regions.findings)
    marks = mark(swatch, departed)
    if swatch.named is not None:
        marks &= ~swatch.named_at(marks.shape)
    tone = shade(swatch, tone) / settings.limit
    crowding = _crowding(marks, swatch.min_size / 2) / settings.limit
    rows, columns = crowding.shape
    tone = np.asarray(cv2.resize(tone, (columns, rows)), np.float32)
    scores = np.maximum(crowding, tone)
    findings = gather(swatch, marks, crowding, tone, scores) if scores.max() > 1 else ()

    cell_px = 4 * swatch.step
    heat = np.zeros((rows, max(width_px // cell_px, columns)), np.uint8)
    left = min(round(swatch.left_px / cell_px), heat.shape[1] - columns)
    heat[:, left : left + columns] = cv2.convertScaleAbs(scores, alpha=HEAT_AT_LIMIT)
    return Anomalies(float(scores.max()), heat, findings)


def _crowding(marks: Pixels, min_size: float) -> Plane:
    """At half the size of `marks`: how much is marked round each cell, as a multiple of the limit."""

    def within(cells: Pixels, size: float, side: float, limit: float) -> Plane:
        window = (min(max(round(side * size), 1), max(cells.shape)),) * 2
        total = cv2.boxFilter(cells, cv2.CV_32F, window, normalize=False, borderType=cv2.BORDER_CONSTANT)
        return np.asarray(total / (FULL * limit * size * size), np.float32)

    coarse = halve(marks)
    scatter = np.maximum(*(within(coarse, min_size / 2, *window) for window in SCATTERS))
    rows, columns = scatter.shape
    spot = cv2.dilate(within(marks, min_size, *SPOT), np.ones((2, 2), np.uint8))
    return np.asarray(np.maximum(scatter, spot[1::2, 1::2][:rows, :columns]), np.float32)
