"""Has the segmenter redraw the gauge's coarse outline of each region."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import cv2
import numpy as np

from models.bundle import Bundle
from models.crops import cut
from models.findings import Box, Finding, Pixels
from models.runtime import Probabilities, Runtime

LEEWAY_PITCHES = 0.75  # how far the segmenter may go beyond the gauge's outline
MIN_AGREEMENT = 0.4  # a segmenter that confirms less of the gauge's outline has missed the defect


class Outlining:
    """Asks at once; `findings` waits for the answers. Where tiles run out, the gauge's outline stays."""

    def __init__(
        self,
        runtime: Runtime,
        segmenter: Bundle,
        pixels: Pixels,
        pitch_px: tuple[float, float],
        regions: list[Finding],
        max_tiles: int,
    ) -> None:
        scales = segmenter.scales(pitch_px)
        side_px = segmenter.input_px / scales[0], segmenter.input_px / scales[1]
        self._canvases = [_Canvas(region, pixels.shape, pitch_px, scales) for region in regions]
        # Each region gets its first tile before any gets its second.
        wanted = sorted(
            (turn, number, centre)
            for number, canvas in enumerate(self._canvases)
            for turn, centre in enumerate(islice(canvas.tile_centres(side_px), max_tiles))
        )[:max_tiles]
        cuts = [cut(pixels, centre, side_px, segmenter.input_px) for _, _, centre in wanted]
        self.tiles = len(cuts)
        self._places = [(number, box) for (_, number, _), (_, box) in zip(wanted, cuts, strict=True)]
        self._answers = runtime.submit(segmenter, [crop for crop, _ in cuts]) if cuts else None

    def findings(self) -> list[Finding]:
        answers = self._answers.result() if self._answers else ()
        for (number, box), answer in zip(self._places, answers, strict=True):
            self._canvases[number].draw(box, answer[0])
        return [canvas.finding() for canvas in self._canvases]


class _Canvas:
    """A region and its leeway, at the segmenter's scale."""

    def __init__(
        self,
        region: Finding,
        shape: tuple[int, ...],
        pitch_px: tuple[float, float],
        scales: tuple[float, float],
    ) -> None:
        self.region, self.scales = region, scales
        x0, y0, x1, y1 = region.box_px
        dx, dy = (round(LEEWAY_PITCHES * pitch) for pitch in pitch_px)
        self.box = max(x0 - dx, 0), max(y0 - dy, 0), min(x1 + dx, shape[1]), min(y1 + dy, shape[0])
        _, _, width, height = self._inside(self.box)
        self.coarse = np.zeros((height, width), np.uint8)
        left, top, right, bottom = self._inside(region.box_px)
        self.coarse[top:bottom, left:right] = (
            255 if region.mask is None else cv2.resize(region.mask, (right - left, bottom - top))
        )
        leeway = np.ones((2 * round(dy * scales[1]) + 1, 2 * round(dx * scales[0]) + 1), np.uint8)
        self.allowed = cv2.dilate(self.coarse, leeway) > 127
        self.fine = self.coarse > 127

    def tile_centres(self, side_px: tuple[float, float]) -> Iterator[tuple[float, float]]:
        """Tiles that hold some of the region, the outermost first: that is where the gauge is least exact."""
        x0, y0, x1, y1 = self.box
        width, height = side_px
        centres = [(x, y) for y in _centres(y0, y1, height) for x in _centres(x0, x1, width)]
        for x, y in sorted(centres, key=lambda centre: -math.dist(centre, ((x0 + x1) / 2, (y0 + y1) / 2))):
            tile = round(x - width / 2), round(y - height / 2), round(x + width / 2), round(y + height / 2)
            left, top, right, bottom = self._inside(tile)
            if self.coarse[max(top, 0) : bottom, max(left, 0) : right].any():
                yield x, y

    def draw(self, tile: Box, background: Probabilities) -> None:
        left, top, right, bottom = self._inside(tile)
        defect = cv2.resize(background, (right - left, bottom - top)) < 0.5
        on_canvas = np.s_[max(top, 0) : bottom, max(left, 0) : right]
        coarse = self.coarse[on_canvas] > 127
        defect = defect[max(-top, 0) :, max(-left, 0) :][: coarse.shape[0], : coarse.shape[1]]
        if np.count_nonzero(defect & coarse) >= max(MIN_AGREEMENT * np.count_nonzero(coarse), 1):
            self.fine[on_canvas] = defect & self.allowed[on_canvas]

    def finding(self) -> Finding:
        mask = self.fine.view(np.uint8) * np.uint8(255)
        x, y, width, height = cv2.boundingRect(mask)
        if not width:
            return self.region
        x0, y0, x1, y1 = self.box
        per_x, per_y = (x1 - x0) / mask.shape[1], (y1 - y0) / mask.shape[0]
        box = (
            x0 + round(x * per_x),
            y0 + round(y * per_y),
            x0 + round((x + width) * per_x),
            y0 + round((y + height) * per_y),
        )
        return replace(self.region, box_px=box, mask=mask[y : y + height, x : x + width])

    def _inside(self, box: Box) -> Box:
        """From frame pixels to the canvas's."""
        origin, scales = self.box[:2] * 2, self.scales * 2
        x0, y0, x1, y1 = (round((edge - o) * s) for edge, o, s in zip(box, origin, scales, strict=True))
        return x0, y0, max(x1, x0 + 1), max(y1, y0 + 1)


def _centres(start: int, end: int, side: float) -> list[float]:
    count = math.ceil((end - start) / side)
    if count == 1:
        return [(start + end) / 2]
    return [start + side / 2 + (end - start - side) * step / (count - 1) for step in range(count)]
