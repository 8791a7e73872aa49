"""Findings placed on the roll, and the geometry that tells whether two of them show the same thing."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np

from models.calibration.optics import Optics
from models.crops import window
from models.findings import ANOMALY, Box, Finding, Pixels
from models.recipe import Recipe
from service.heat import HeatCut
from service.records import Evidence

# Mesh around a defect, so that its picture can be judged again.
PICTURE_MARGIN_PX = 64
PICTURE_MARGIN_PITCHES = 4
PICTURE_MARGIN_SIDES = 2.6  # of a foreign object: the gauge refuses a picture that it hides over 3% of
WARP_CLASSES = ("missing_warp", "dense_warp")  # these run along the roll


class Area(NamedTuple):
    """Millimetres: left to right across the roll, start to end along it."""

    left: float
    start: float
    right: float
    end: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def length(self) -> float:
        return self.end - self.start

    @property
    def size(self) -> float:
        return max(self.width, 0.0) * max(self.length, 0.0)

    def shared(self, other: "Area") -> "Area":
        """Its width or length is negative, by their distance, where the two lie apart."""
        return Area(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def joined(self, other: "Area") -> "Area":
        return Area(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def grown(self, by_mm: float) -> "Area":
        return Area(self.left - by_mm, self.start - by_mm, self.right + by_mm, self.end + by_mm)

    def holds(self, other: "Area", slack_mm: float) -> bool:
        return self.grown(slack_mm).shared(other) == other

    def likeness(self, other: "Area") -> float:
        """Intersection over union."""
        both = self.shared(other).size
        return both / (self.size + other.size - both) if both else 0.0


@dataclass(frozen=True, slots=True)
class View:
    """A finding on the roll. The frame's border may have cut it at either end."""

    finding: Finding
    area: Area
    cut_start: bool
    cut_end: bool
    clarity: int  # 0 where it is cut, 1 where it is whole, 2 where it is also well inside the frame

    @classmethod
    def place(
        cls,
        finding: Finding,
        frame: Area,
        mm_per_px: float,
        border_mm: float,
        skew_deg: float,
        optics: Optics,
    ) -> Self:
        """Mesh travels along its warp, so a turned camera sees it drift sideways.

        The place across is therefore where the finding crosses the frame's middle row.
        """
        left, top, right, bottom = (edge * mm_per_px for edge in _straightened(finding.box_px, optics))
        slope = math.tan(math.radians(skew_deg))
        if finding.label in WARP_CLASSES:  # an upright box round a slanted lane is wider than the lane
            spare_mm = min(abs(slope) * (bottom - top), 0.8 * (right - left)) / 2
            left, right = left + spare_mm, right - spare_mm
        drift_mm = min(max(slope * (top + bottom - frame.length) / 2, -left), frame.width - right)
        left, right = frame.left + left, frame.left + right
        clear_mm = min(top, frame.length - bottom)
        return cls(
            finding,
            Area(left + drift_mm, frame.start + top, right + drift_mm, frame.start + bottom),
            cut_start=top <= border_mm,
            cut_end=frame.length - bottom <= border_mm,
            clarity=(clear_mm > border_mm) + (clear_mm > 4 * border_mm),
        )


def _straightened(box_px: Box, optics: Optics) -> tuple[float, ...]:
    """Less the lens's distortion. It stays within the frame, and at a border that cuts it."""
    if not (optics.size_px and optics.bulge):
        return box_px
    x0, y0, x1, y1 = box_px
    x, y = (x0 + x1) / 2, (y0 + y1) / 2
    across, along = optics.straighten(np.array([x0, x1, x, x]), np.array([y, y, y0, y1]))

    def within(shown: tuple[int, int], true: list[float], side: int) -> tuple[float, float]:
        low, high = true[0] if shown[0] > 0 else 0, true[1] if shown[1] < side else side
        length = min(max(high - low, true[1] - true[0]), side)
        low = side - length if shown[1] >= side else min(max(low, 0), side - length)
        return low, low + length

    left, right = within((x0, x1), across[:2].tolist(), optics.size_px[0])
    top, bottom = within((y0, y1), along[2:].tolist(), optics.size_px[1])
    return left, top, right, bottom


def context_px(recipe: Recipe) -> float:
    """How much material the recipe's stages need to each side of a defect."""
    mesh, texture = recipe.mesh, recipe.taught and recipe.taught.texture
    pitch_px = max(mesh.warp_pitch_mm, mesh.weft_pitch_mm) / recipe.mm_per_px if mesh else 0
    return max(PICTURE_MARGIN_PITCHES * pitch_px, PICTURE_MARGIN_PX * texture.reduce if texture else 0)


def cut_evidence(finding: Finding, pixels: Pixels, around_px: float, heat: Pixels | None = None) -> Evidence:
    """Copies, because the frame's memory is reused."""
    x0, y0, x1, y1 = finding.box_px
    hidden_px = math.sqrt((x1 - x0) * (y1 - y0)) if finding.gauge_label == ANOMALY else 0
    margin = round(max(PICTURE_MARGIN_PX, around_px, PICTURE_MARGIN_SIDES * hidden_px))
    size_px = x1 - x0 + 2 * margin, y1 - y0 + 2 * margin
    left, top, right, bottom = window(pixels.shape, ((x0 + x1) / 2, (y0 + y1) / 2), size_px)
    picture = pixels[top:bottom, left:right].copy()
    mask = np.zeros(picture.shape, np.uint8)
    box = mask[y0 - top : y1 - top, x0 - left : x1 - left]
    if finding.mask is None or not box.size:
        box[:] = 255
    else:
        box[:] = cv2.resize(finding.mask, box.shape[::-1], interpolation=cv2.INTER_NEAREST)
    if heat is None or finding.label != ANOMALY:
        return Evidence(picture, mask)
    return Evidence(picture, mask, HeatCut.of(heat, pixels.shape, (left, top, right, bottom)))
