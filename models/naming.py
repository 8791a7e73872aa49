"""Asks the classifier what each region is, and weighs its answer against the gauge's."""

from dataclasses import replace

import numpy as np

from models.bundle import Bundle
from models.crops import cut
from models.findings import NORMAL, Box, Finding, Pixels
from models.runtime import Probabilities, Runtime

MAX_ZOOM_OUT = 2.0  # further out, wires are thinner than a pixel
CONTEXT = 1.3  # a window is this much larger than a compact region, to show the mesh around it


class Naming:
    """Asks at once; `findings` waits for the answers."""

    def __init__(
        self,
        runtime: Runtime,
        classifier: Bundle,
        pixels: Pixels,
        pitch_px: tuple[float, float] | None,
        regions: list[Finding],
    ) -> None:
        self._regions, self._classes = regions, classifier.classes
        width, height = (classifier.input_px / scale for scale in classifier.scales(pitch_px))
        crops = []
        for region in regions:
            x0, y0, x1, y1 = region.box_px
            spans = (x1 - x0) / width, (y1 - y0) / height
            # A long band runs through its window; a compact region has to fit inside.
            needed = CONTEXT * (max(spans) if max(spans) < 2 * min(spans) else min(spans))
            zoom = min(max(needed, 1.0), MAX_ZOOM_OUT)
            side_px = width * zoom, height * zoom
            centre = _clearest_place(
                region, [other.box_px for other in regions if other is not region], side_px
            )
            crops.append(cut(pixels, centre, side_px, classifier.input_px)[0])
        self._answers = runtime.submit(classifier, crops) if crops else None

    def findings(self, class_from: str) -> list[Finding]:
        answers = self._answers.result() if self._answers else ()
        return [
            _weigh(region, self._classes, answer, class_from)
            for region, answer in zip(self._regions, answers, strict=True)
        ]


def _clearest_place(region: Finding, others: list[Box], side_px: tuple[float, float]) -> tuple[float, float]:
    """The region's middle, unless it is long enough to be seen away from the defects that cross it."""
    x0, y0, x1, y1 = region.box_px
    places = [((x0 + x1) / 2, (y0 + y1) / 2)]
    if others and region.mask is not None and max((x1 - x0) / side_px[0], (y1 - y0) / side_px[1]) > 2:
        wide, (rows, columns) = x1 - x0 > y1 - y0, region.mask.shape
        marked = (region.mask.T if wide else region.mask) > 0
        cells = np.array(np.divmod(np.flatnonzero(marked), marked.shape[1]))  # in order along the region
        for piece in np.array_split(cells[::-1] if wide else cells, min(5, cells.shape[1]), axis=1):
            row, column = (piece.mean(axis=1) + 0.5).tolist()
            places.append((x0 + column * (x1 - x0) / columns, y0 + row * (y1 - y0) / rows))

    def clutter(place: tuple[float, float]) -> float:
        x, y, dx, dy = *place, side_px[0] / 2, side_px[1] / 2
        return sum(
            max(min(right, x + dx) - max(left, x - dx), 0) * max(min(bottom, y + dy) - max(top, y - dy), 0)
            for left, top, right, bottom in others
        )

    return min(places, key=clutter)


def _weigh(region: Finding, classes: tuple[str, ...], answer: Probabilities, class_from: str) -> Finding:
    """The classifier never passes a region, and overrules the gauge only where the recipe says so."""
    net_label, belief = classes[int(answer.argmax())], float(answer.max())
    if net_label != NORMAL and (class_from == "classifier" or region.gauge_label is None):
        return replace(region, label=net_label, net_label=net_label, confidence=belief)
    if region.label in classes:
        region = replace(
            region, confidence=(region.confidence + float(answer[classes.index(region.label)])) / 2
        )
    return replace(region, net_label=net_label) if region.gauge_label else region
