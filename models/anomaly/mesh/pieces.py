"""Joins the marks of one defect into one finding."""

import math

import cv2
import numpy as np

from models.anomaly.mesh.marks import FULL
from models.anomaly.mesh.swatch import Swatch
from models.anomaly.mesh.tone import Plane
from models.crops import halve
from models.findings import ANOMALY, Finding, Pixels
from models.gauge.cells import Patch, grow, join, patches
from models.gauge.regions import confidence

PART = 0.45  # the score from which a mark or a tone is part of a defect beside it
REACH_PITCHES = 0.75  # of each piece towards the next
ALONG_WIRE = 2.5  # times as far, since a thread vanishes where it runs along a wire
SMEAR_PITCHES = 2.5  # the least that anything covers in the tone, however small it is
FRINGE_PITCHES = 2.5  # beyond the gauge's regions and their surroundings


def gather(swatch: Swatch, marks: Pixels, crowding: Plane, tone: Plane, scores: Plane) -> tuple[Finding, ...]:
    """Worst first. `marks` is twice as fine as the others. Takes what gives no finding out of `scores`."""
    pitch = [max(side, 2 * swatch.min_size) / 4 for side in swatch.pitch]
    reach_x, reach_y = (min(math.ceil(REACH_PITCHES * side), max(scores.shape)) for side in pitch)
    smear = np.ones([round(SMEAR_PITCHES * side / 4) | 1 for side in swatch.pitch[::-1]], np.uint8)
    stained = ((tone > PART) & (2 * tone > cv2.dilate(tone, smear, iterations=2))).view(np.uint8)
    marked, hot = ((halve(marks) > 0) & (crowding > PART)).view(np.uint8), (scores > 1).view(np.uint8)
    far_x, far_y = round(ALONG_WIRE * reach_x), round(ALONG_WIRE * reach_y)
    zones = grow(marked, far_x, reach_y) | grow(marked, reach_x, far_y) | stained | hot
    labels = np.empty(zones.shape, np.int32)
    count, _ = cv2.connectedComponents(zones, labels)
    over_limit = np.zeros(count, np.uint8)
    over_limit[labels[hot > 0]] = 1
    touching, fringe = (swatch.named_at(scores.shape, further) for further in (1, FRINGE_PITCHES))

    scored = []
    for zone in patches(over_limit.take(labels)):
        window, inside = zone.window, zone.mask > 0
        blot = stained[window] & zone.mask
        if crowding[window][inside].max() > 1 and not cv2.erode(blot, smear, borderValue=(0,)).any():
            blot[:] = 0  # the marks show its outline better
        own = (marked[window] & zone.mask) | blot
        own = own if own.any() else hot[window] & zone.mask
        beside = 2 * np.count_nonzero(own & fringe[window]) > np.count_nonzero(own)
        if beside and (own & touching[window]).any():
            scores[window][inside] = 0
            continue
        score = float(scores[window][inside].max())
        scored.append((score, _finding(swatch, _outline(zone, own, blot, marks, (reach_x, reach_y)), score)))
    return tuple(finding for _, finding in sorted(scored, key=lambda pair: -pair[0]))


def _outline(zone: Patch, own: Pixels, blot: Pixels, marks: Pixels, reach: tuple[int, int]) -> Patch:
    """On the grid of `marks`."""
    x0, y0, x1, y1 = (2 * at for at in zone.cells)
    own, blot = (cells.repeat(2, axis=0).repeat(2, axis=1) for cells in (own, blot))
    mask = own & ((marks[y0:y1, x0:x1] > FULL / 16) | blot)
    closed = join(mask if mask.any() else own, *reach)
    x, y, width, height = cv2.boundingRect(closed)
    return Patch((x0 + x, y0 + y, x0 + x + width, y0 + y + height), closed[y : y + height, x : x + width])


def _finding(swatch: Swatch, outline: Patch, score: float) -> Finding:
    x0, y0, x1, y1 = (2 * at for at in outline.cells)
    across_mm, along_mm = (x1 - x0) * swatch.mm_per_px, (y1 - y0) * swatch.mm_per_px
    detail = f"differs from the mesh around it over {across_mm:.1f} × {along_mm:.1f} mm"
    box = swatch.box_px((x0, y0, x1, y1))
    return Finding(ANOMALY, confidence(score), box, outline.mask * np.uint8(255), detail=detail)
