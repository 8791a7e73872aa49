"""Runs a classifier or a segmenter over a whole frame in overlapping tiles."""

import itertools
import math
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from models.bundle import Bundle, BundleError
from models.crops import resample
from models.findings import NORMAL, Finding, Pixels
from models.runtime import Probabilities, Runtime

OVERLAP = 0.25  # of a tile's side, at least
THRESHOLD = 0.5  # the probability of anything but `normal` above which a pixel is defective
MIN_AREA_PX = 12  # at the net's scale; a smaller speck is noise
MIN_CLASS_SHARE = 0.2  # a class with less of a patch than this joins the patch's main class
JOB_PIXELS = 64 * 64 * 64  # bounds the memory in flight, whatever the frame's size


@dataclass(frozen=True, slots=True)
class Scan:
    findings: tuple[Finding, ...]  # the most confident first
    score: float  # 0 to 2; above 1 exactly when there are findings
    tiles: int


@dataclass(frozen=True, slots=True)
class _Span:
    """A tile's place on one axis, and the part of it that is nearer its centre than another tile's."""

    start: int
    own: slice

    @property
    def own_in_tile(self) -> slice:
        return slice(self.own.start - self.start, self.own.stop - self.start)


def require_normal_class(bundle: Bundle) -> None:
    if NORMAL not in bundle.classes:
        raise BundleError(
            f"{bundle.path}: this classifier has no class `{NORMAL}`, so over a whole frame every tile "
            f"would be a defect; train it with good pictures in a folder named {NORMAL}"
        )


def scan(runtime: Runtime, bundle: Bundle, pixels: Pixels, scales: tuple[float, float]) -> Scan:
    """`scales` come from `Bundle.scales`. A side shorter than a tile is stretched, as in `cut`."""
    require_normal_class(bundle)
    side, normal = bundle.input_px, bundle.classes.index(NORMAL)
    width, height = (max(round(n * scale), side) for n, scale in zip(pixels.shape[::-1], scales, strict=True))
    scaled = resample(pixels, (width, height))
    places = list(itertools.product(_spans(height, side), _spans(width, side)))

    defect = np.zeros((height, width), np.float32)
    labels = np.zeros((height, width), np.uint8)
    for (y, x), answer in zip(places, _answers(runtime, bundle, scaled, places), strict=True):
        if bundle.task == "segmenter":
            own = answer[:, y.own_in_tile, x.own_in_tile]
            defect[y.own, x.own] = 1 - own[0]
            if own[0].min() < 1 - THRESHOLD:
                labels[y.own, x.own] = own[1:].argmax(axis=0) + 1
        else:
            # A classifier does not say where in the tile the defect is, so it claims all of it.
            tile = np.s_[y.start : y.start + side, x.start : x.start + side]
            surer = defect[tile] < 1 - answer[normal]
            defect[tile][surer] = 1 - answer[normal]
            labels[tile][surer] = np.where(np.arange(len(answer)) == normal, -1, answer).argmax()

    findings = sorted(_findings(bundle, defect, labels, pixels.shape), key=lambda found: -found.confidence)
    score = float(defect.max()) / THRESHOLD
    return Scan(tuple(findings), score if findings else min(score, 1.0), len(places))


def paint(findings: tuple[Finding, ...], shape: tuple[int, ...]) -> Pixels:
    """All findings as one 0 or 255 mask of the frame's size."""
    canvas = np.zeros(shape, np.uint8)
    for finding in findings:
        x0, y0, x1, y1 = finding.box_px
        canvas[y0:y1, x0:x1][footprint(finding)] = 255
    return canvas


def footprint(finding: Finding) -> NDArray[np.bool_]:
    """The pixels of its box that a finding covers."""
    x0, y0, x1, y1 = finding.box_px
    if finding.mask is None:
        return np.ones((y1 - y0, x1 - x0), bool)
    return resample(finding.mask, (x1 - x0, y1 - y0)) > 127


def _spans(length: int, side: int) -> list[_Span]:
    count = math.ceil((length - side) / (side * (1 - OVERLAP))) + 1
    starts = [round(start) for start in np.linspace(0, length - side, count)]
    seams = [0, *((a + b + side) // 2 for a, b in itertools.pairwise(starts)), length]
    return [_Span(start, slice(*own)) for start, own in zip(starts, itertools.pairwise(seams), strict=True)]


def _answers(
    runtime: Runtime, bundle: Bundle, scaled: Pixels, places: list[tuple[_Span, _Span]]
) -> Iterator[Probabilities]:
    """Keeps one job ahead, so the net runs while the last job's tiles are merged."""
    side = bundle.input_px
    step = max(JOB_PIXELS // side**2, 4)
    pending: deque[Future[Probabilities]] = deque()
    for first in range(0, len(places), step):
        tiles = [scaled[y.start :, x.start :][:side, :side] for y, x in places[first : first + step]]
        pending.append(runtime.submit(bundle, tiles))
        if len(pending) > 1:
            yield from pending.popleft().result()
    yield from pending.popleft().result()


def _findings(
    bundle: Bundle, defect: Probabilities, labels: Pixels, frame_shape: tuple[int, ...]
) -> Iterator[Finding]:
    """One finding for each connected patch; two where, say, a missing warp crosses a missing weft."""
    (frame_height, frame_width), (height, width) = frame_shape, defect.shape
    count, patches, stats, _ = cv2.connectedComponentsWithStats((defect > THRESHOLD).view(np.uint8))
    for patch in range(1, count):
        left, top, across, down, area = stats[patch].tolist()
        if area < MIN_AREA_PX:
            continue
        around = np.s_[top : top + down, left : left + across]
        inside = patches[around] == patch
        shares = np.bincount(labels[around][inside], minlength=len(bundle.classes)) / area
        merged = np.where(shares >= MIN_CLASS_SHARE, np.arange(len(shares)), shares.argmax())
        for label in np.unique(merged).tolist():
            part = inside & (merged[labels[around]] == label)
            mask = part.astype(np.uint8) * np.uint8(255)
            x, y, w, h = cv2.boundingRect(mask)
            box = (
                (left + x) * frame_width // width,
                (top + y) * frame_height // height,
                math.ceil((left + x + w) * frame_width / width),
                math.ceil((top + y + h) * frame_height / height),
            )
            name, confidence = bundle.classes[label], float(defect[around][part].mean())
            yield Finding(name, confidence, box, mask[y : y + h, x : x + w].copy(), net_label=name)
