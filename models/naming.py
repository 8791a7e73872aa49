"""Asks the classifier what each region is, and weighs its answer against the gauge's."""

from dataclasses import replace

from models.bundle import Bundle
from models.crops import cut
from models.findings import NORMAL, Finding, Pixels
from models.runtime import Probabilities, Runtime

MAX_ZOOM_OUT = 2.0  # further out, wires are thinner than a pixel
CONTEXT = 1.3  # a window is this much larger than a compact region, to show the mesh around it


def name_regions(
    runtime: Runtime,
    classifier: Bundle,
    pixels: Pixels,
    pitch_px: tuple[float, float] | None,
    regions: list[Finding],
    class_from: str,
) -> list[Finding]:
    if not regions:
        return []
    width, height = (classifier.input_px / scale for scale in classifier.scales(pitch_px))
    crops = []
    for region in regions:
        x0, y0, x1, y1 = region.box_px
        spans = (x1 - x0) / width, (y1 - y0) / height
        # A long band runs through its window; a compact region has to fit inside.
        needed = CONTEXT * (max(spans) if max(spans) < 2 * min(spans) else min(spans))
        zoom = min(max(needed, 1.0), MAX_ZOOM_OUT)
        centre = (x0 + x1) / 2, (y0 + y1) / 2
        crops.append(cut(pixels, centre, (width * zoom, height * zoom), classifier.input_px)[0])
    answers = runtime.submit(classifier, crops).result()
    return [
        _weigh(region, classifier.classes, answer, class_from)
        for region, answer in zip(regions, answers, strict=True)
    ]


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
