"""What a station's lens and lamp do to every picture, and how to undo it."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from models.findings import Pixels

Floats = NDArray[np.floating[Any]]
Size = tuple[int, int]  # width and height

MAX_GAIN = 3.0
LIGHT_TERMS = 8


@dataclass(frozen=True, slots=True)
class Optics:
    """The default knows nothing, and changes nothing."""

    size_px: Size | None = None  # of the pictures that the rest is true of
    distortion_pct: float | None = None  # how far a corner shows outward of its place; barrel is negative
    light: tuple[float, ...] = ()  # the weights of `light_terms` in the logarithm of the light

    def fits(self, shape: tuple[int, ...]) -> bool:
        return self.size_px in (None, shape[::-1])

    def turned(self, quarters: int) -> "Optics":
        """For the picture turned clockwise."""
        if not (quarters and self.size_px):
            return self
        light = self.light
        if light:
            x, y, xx, xy, yy, xrr, yrr, r4 = light
            light = -y, x, yy, -xy, xx, -yrr, xrr, r4
        return Optics(self.size_px[::-1], self.distortion_pct, light).turned(quarters - 1)

    @property
    def bulge(self) -> float | None:
        """k: a point at radius r shows at r(1 + kr²)."""
        if self.size_px is None or self.distortion_pct is None:
            return None
        return self.distortion_pct / 100 / (math.hypot(*self.size_px) / 2) ** 2

    def straighten(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Where a lens without distortion would show these places."""
        if not (self.size_px and self.bulge):
            return x, y
        half_x, half_y = self.size_px[0] / 2, self.size_px[1] / 2
        x, y = undistort(self.bulge, x - half_x, y - half_y)
        return x + half_x, y + half_y

    @property
    def flat_field(self) -> "FlatField | None":
        return _flat_field(self.size_px, self.light) if self.size_px and self.light else None

    @property
    def falloff_pct(self) -> float:
        """Of the brightest place's light, lost at the dimmest."""
        return (
            100 * (1 - float(light_map(self.size_px, self.light).min())) if self.size_px and self.light else 0
        )

    def flatten(self, pixels: Pixels) -> Pixels:
        """As if all of it were lit like its brightest place. Nothing dims, so what is saturated stays so."""
        if (flat := self.flat_field) is None:
            return pixels
        return np.asarray(cv2.multiply(pixels, flat.steps, scale=flat.step), np.uint8)


PLAIN = Optics()


@dataclass(frozen=True, slots=True)
class FlatField:
    steps: Pixels  # each pixel's gain, in bytes because they multiply fastest
    step: float

    def turned(self) -> "FlatField":
        """Transposed, as the gauge holds the weft."""
        return FlatField(self.steps.T, self.step)

    def gain_at(self, x: Floats, y: Floats) -> Floats:
        return np.asarray(self.steps[y.astype(int), x.astype(int)] * np.float32(self.step))


def undistort(bulge: float, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Places count from the picture's centre."""
    shown = bulge * (x * x + y * y)
    swell = 1 + shown
    for _ in range(3):
        swell = 1 + shown / (swell * swell)
    return x / swell, y / swell


def light_terms(size_px: Size, x: Floats, y: Floats) -> Floats:
    """x, y, x², xy, y², xr², yr² and r⁴ along a new last axis; from the centre, in half diagonals."""
    reach = math.hypot(*size_px) / 2
    x, y = np.broadcast_arrays((x - size_px[0] / 2) / reach, (y - size_px[1] / 2) / reach)
    rr = x * x + y * y
    return np.stack([x, y, x * x, x * y, y * y, x * rr, y * rr, rr * rr], axis=-1)


def light_map(size_px: Size, light: tuple[float, ...]) -> Floats:
    """On a coarse grid over the picture, as a share of the brightest place's."""
    middles = (np.arange(256) + 0.5) / 256
    logarithm = light_terms(size_px, middles * size_px[0], middles[:, None] * size_px[1]) @ np.array(light)
    return np.asarray(np.exp(logarithm - logarithm.max()))


@lru_cache(maxsize=32)  # a station's cameras take turns, and none may wait for its field
def _flat_field(size_px: Size, light: tuple[float, ...]) -> FlatField:
    gain = 1 / np.maximum(light_map(size_px, light), 1 / MAX_GAIN)
    per_unit = math.floor(255 / gain.max())  # whole, so that a gain of 1 is exact
    steps = cv2.convertScaleAbs(cv2.resize(gain.astype(np.float32), size_px), alpha=per_unit)
    return FlatField(np.asarray(steps, np.uint8), 1 / per_unit)
