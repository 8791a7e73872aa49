"""The part of a frame that this stage looks at, no finer than it needs to be."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from models.crops import halve, resample
from models.findings import Box, Finding, Pixels
from models.gauge import Survey
from models.gauge.cells import grow

MIN_SIDE_PX = 16
MIN_PITCH_PX = 9.5
MIN_SIZE_PX = 3.5  # of the smallest defect
LENS_PX, LENS_PITCHES = 2, 1 / 15  # what blur adds to a speck's size: the larger of these
CELLS_PER_PITCH = 4
NAMED_PITCHES = 1.5  # round the gauge's regions, where cut ends and swerving wires lie


@dataclass(frozen=True)
class Swatch:
    """The view less belt and selvedge. Lengths are in its own pixels."""

    image: Pixels  # wire is bright, in either light
    backlit: bool
    step: int  # frame pixels to one of these
    left_px: int  # in the frame
    pitch: tuple[float, float]  # across and along
    wire: float
    min_size: float
    mm_per_px: float
    named: Pixels | None = None  # 255 in and round the gauge's regions; it covers the image at a coarser size

    @classmethod
    def of(cls, pixels: Pixels, surveyed: Survey, min_mm: float) -> Self:
        lattice, right = surveyed.lattice, max(int(surveyed.seen_px[1]), MIN_SIDE_PX)
        left = min(math.ceil(surveyed.seen_px[0]), right - MIN_SIDE_PX)
        pitch, min_size = lattice.pitch_px, min_mm / surveyed.mm_per_px
        image, step = pixels[:, left:right], 1
        min_side = min(image.shape)
        while min(min(pitch) / MIN_PITCH_PX, min_size / MIN_SIZE_PX, min_side / MIN_SIDE_PX) >= 2 * step:
            image, step = halve(image), 2 * step
        if step == 1 and not lattice.bright:  # a shadow as sharp as a pixel makes the least shift a mark
            image = np.asarray(cv2.GaussianBlur(image, (3, 3), 0), np.uint8)
        min_size = math.hypot(min_size, max(LENS_PX, LENS_PITCHES * min(pitch)))
        pitch = pitch[0] / step, pitch[1] / step
        return cls(
            np.ascontiguousarray(image) if lattice.bright else ~image,
            not lattice.bright,
            step,
            left,
            pitch,
            surveyed.mesh.wire_mm / surveyed.mm_per_px / step,
            max(min_size / step, MIN_SIZE_PX),
            surveyed.mm_per_px * step,
        )

    def naming(self, regions: Sequence[Finding]) -> Self:
        return replace(self, named=_named(regions, self)) if regions else self

    def named_at(self, shape: tuple[int, ...], further_pitches: float = 0) -> Pixels:
        """`named` at another size."""
        if self.named is None:
            return np.zeros(shape, np.uint8)
        reach = round(further_pitches * CELLS_PER_PITCH)
        grown = grow(self.named, reach, reach) if reach else self.named
        return np.asarray(cv2.resize(grown, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT), np.uint8)

    def box_px(self, box: Box) -> Box:
        x0, y0, x1, y1 = (at * self.step for at in box)
        return self.left_px + x0, y0, self.left_px + x1, y1


def _named(regions: Sequence[Finding], swatch: Swatch) -> Pixels:
    (height, width), left, step, pitch = swatch.image.shape, swatch.left_px, swatch.step, swatch.pitch
    columns, rows = (math.ceil(side * CELLS_PER_PITCH) for side in (width / pitch[0], height / pitch[1]))
    cells = np.zeros((rows, columns), np.uint8)
    scale = np.array([cells.shape[1] / width, cells.shape[0] / height] * 2) / step
    for finding in regions:
        x0, y0, x1, y1 = (np.subtract(finding.box_px, [left, 0, left, 0]) * scale).round().astype(int)
        window = cells[y0 : y1 + 1, max(x0, 0) : max(x1 + 1, 0)]
        if window.size:
            window |= 255 if finding.mask is None else resample(finding.mask, window.shape[::-1])
    reach = round(NAMED_PITCHES * CELLS_PER_PITCH)
    return grow((cells > 0) * np.uint8(255), reach, reach)
