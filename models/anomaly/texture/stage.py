"""Holds a picture's cues against the taught ones, and outlines what stands out."""

import math
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from models.anomaly.outcome import Anomalies
from models.anomaly.texture.cues import CUES, Texture
from models.anomaly.texture.tiles import Tile, load_loops, measure, places, reduced, seen_px, workers
from models.findings import ANOMALY, HEAT_AT_LIMIT, Finding, Pixels
from models.gauge.cells import grow, join, patches
from models.gauge.regions import confidence

TAIL = 0.6  # spreads by which the highest of good material rises with each e-fold of its area
MAX_SCORE = 99.0  # below that of a picture which cannot be judged
RIM = 0.8  # of the limit: how far down a finding's outline reaches
RIM_OF_PEAK = 0.35  # but not below this share of a strong one's height
JOIN_CELLS = 6


class _Verdict(NamedTuple):
    cells: tuple[slice, slice]
    score: float
    words: str
    heat: Pixels
    marks: Pixels | None


class TextureStage:
    def __init__(self, texture: Texture, limit: float) -> None:
        self._texture, self._limit = texture, limit
        self._cues = list(CUES[texture.kind].values())
        self._usual, self._spread = np.array([texture.cues[name] for name in CUES[texture.kind]]).T
        load_loops()

    def find(self, pixels: Pixels) -> Anomalies:
        texture = self._texture
        picture = reduced(pixels, texture)
        threshold = self._limit * (texture.threshold + TAIL * max(math.log(pixels.size / texture.area_px), 0))
        tiles, judge = places(picture.shape), partial(self._judge, picture, threshold)
        verdicts = list(map(judge, tiles) if len(tiles) == 1 else workers().map(judge, tiles))

        heat = np.zeros([(side + 1) // 2 for side in picture.shape], np.uint8)
        marks = np.zeros_like(heat)
        for verdict in verdicts:
            np.maximum(heat[verdict.cells], verdict.heat, out=heat[verdict.cells])
            if verdict.marks is not None:
                marks[verdict.cells] |= verdict.marks
        score = max(verdict.score for verdict in verdicts)
        (left, right), (rows, columns) = seen_px(pixels.shape[1], texture), pixels.shape
        cell_px = (right - left) / heat.shape[1], rows / len(heat)
        findings = _findings(marks, verdicts, left, cell_px) if score > 1 else ()
        sides = round(left / cell_px[0]), round((columns - right) / cell_px[0])
        whole = cv2.copyMakeBorder(heat, 0, 0, *sides, cv2.BORDER_CONSTANT)
        return Anomalies(score, np.asarray(whole, np.uint8), findings)

    def _judge(self, picture: Pixels, threshold: float, place: tuple[slice, slice]) -> _Verdict:
        tile = measure(picture, place, self._texture)
        scores = (tile.peaks - self._usual) / (self._spread * threshold)
        order = np.argsort(-scores).tolist()
        placed = [number for number in order if tile.maps[number]]
        score, shown = float(np.clip(scores[order[0]], 0, MAX_SCORE)), [n for n in placed if scores[n] > 1]
        strongest = {self._cues[number].layer: number for number in reversed(shown or placed[:1])}
        heat = np.maximum.reduce([self._heat(tile, number, threshold) for number in strongest.values()])
        marks, lead = None, order[0]
        if score > 1:
            if shown and (scores[shown[0]] > score / 2):
                marks, lead = self._marks(tile, shown, threshold), shown[0]
            else:
                marks = np.ones_like(heat)
                heat = np.maximum(heat, min(round(score * HEAT_AT_LIMIT), 255))
        return _Verdict(tile.cells, score, self._cues[lead].words, heat, marks)

    def _values(self, tile: Tile, number: int) -> NDArray[np.float32]:
        mapped = tile.maps[number]
        assert mapped
        return mapped.values()

    def _heat(self, tile: Tile, number: int, threshold: float) -> Pixels:
        usual, gain = self._usual[number], HEAT_AT_LIMIT / (self._spread[number] * threshold)
        logs = cv2.log(np.maximum(self._values(tile, number), np.float32(math.exp(usual))))
        return np.asarray(cv2.convertScaleAbs(logs, alpha=gain, beta=-gain * usual), np.uint8)

    def _marks(self, tile: Tile, numbers: list[int], threshold: float) -> Pixels:
        """The strongest cue draws first. Others add only what their windows cannot have taken from that."""
        marks: Pixels | None = None
        for number in numbers:
            if marks is not None and 2 * cv2.countNonZero(marks) > marks.size:
                break
            values, window = self._values(tile, number), self._cues[number].window
            assert window
            limit, rim = np.exp(self._usual[number] + np.array([1, RIM]) * threshold * self._spread[number])
            if marks is None:
                marks = np.zeros(values.shape, np.uint8)
            else:
                values[grow(marks, window[0] // 2 + JOIN_CELLS, window[1] // 2 + JOIN_CELLS) > 0] = 0
            over = values >= min(limit, math.exp(tile.peaks[number]) * 0.999)
            if not over.any():
                continue
            count, labels = cv2.connectedComponents((values > rim).view(np.uint8))
            heights = np.zeros(count, np.float32)
            np.maximum.at(heights, labels[over], values[over])
            heights[heights == 0] = np.inf
            marks |= values > (RIM_OF_PEAK * heights).take(labels)
        assert marks is not None
        return marks


def _findings(
    marks: Pixels, verdicts: list[_Verdict], left: int, cell_px: tuple[float, float]
) -> tuple[Finding, ...]:
    scored = []
    failed = sorted((verdict for verdict in verdicts if verdict.score > 1), key=lambda v: -v.score)
    for patch in patches(join(marks, JOIN_CELLS, JOIN_CELLS)):
        x0, y0, x1, y1 = patch.cells
        verdict = next(
            v
            for v in failed
            if v.cells[0].start < y1
            and y0 < v.cells[0].stop
            and v.cells[1].start < x1
            and x0 < v.cells[1].stop
        )
        x0, y0, x1, y1 = (round(at * size) for at, size in zip(patch.cells, cell_px * 2, strict=True))
        mask = np.ascontiguousarray(patch.mask) * np.uint8(255)
        box = left + x0, y0, left + x1, y1
        scored.append(
            (verdict.score, Finding(ANOMALY, confidence(verdict.score), box, mask, detail=verdict.words))
        )
    return tuple(finding for _, finding in sorted(scored, key=lambda pair: -pair[0]))
