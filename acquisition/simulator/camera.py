"""Geometry: which place on the roll a pixel sees."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from acquisition.simulator.look import Look
from acquisition.simulator.weave import Floats

FULL_FRAME_PX = (2048, 1088)


@dataclass(frozen=True, slots=True)
class Camera:
    """Pixel (0, 0) covers x and y from 0 to 1. Skew and distortion leave the image's centre in place."""

    look: Look
    along_mm: float = 0.0
    size_px: tuple[int, int] = FULL_FRAME_PX
    across_mm: float = 0.0

    @property
    def radial_per_px2(self) -> float:
        """A view smaller than a full frame is the middle of one."""
        return self.look.distortion / (max(math.hypot(*self.size_px), math.hypot(*FULL_FRAME_PX)) / 2) ** 2

    def to_px(self, across_mm: ArrayLike, along_mm: ArrayLike) -> tuple[Floats, Floats]:
        half_x, half_y = self.size_px[0] / 2, self.size_px[1] / 2
        u = (np.asarray(across_mm) - self.across_mm) / self.look.mm_per_px - half_x
        v = (np.asarray(along_mm) - self.along_mm) / self.look.mm_per_px - half_y
        cos, sin, shear = self._turn()
        v = v + shear * u
        x, y = cos * u - sin * v, sin * u + cos * v
        swell = 1 + self.radial_per_px2 * (x * x + y * y)
        return x * swell + half_x, y * swell + half_y

    def to_mm(self, x_px: ArrayLike, y_px: ArrayLike) -> tuple[Floats, Floats]:
        """Across and along."""
        half_x, half_y = self.size_px[0] / 2, self.size_px[1] / 2
        x, y = np.asarray(x_px) - half_x, np.asarray(y_px) - half_y
        bulge = self.radial_per_px2 * (x * x + y * y)
        swell = 1 + bulge
        for _ in range(4):
            swell = 1 + bulge / swell**2
        cos, sin, shear = self._turn()
        u = (cos * x + sin * y) / swell
        v = (cos * y - sin * x) / swell - shear * u
        scale = self.look.mm_per_px
        return (u + half_x) * scale + self.across_mm, (v + half_y) * scale + self.along_mm

    def reach_mm(self) -> tuple[tuple[float, float], tuple[float, float]]:
        """The range of roll in view, across and along."""
        steps = np.array([0, 0.5, 1])
        across, along = self.to_mm(steps * self.size_px[0], steps[:, None] * self.size_px[1])
        return (across.min(), across.max()), (along.min(), along.max())

    def _turn(self) -> tuple[float, float, float]:
        skew = math.radians(self.look.skew_deg)
        return math.cos(skew), math.sin(skew), math.tan(math.radians(self.look.shear_deg))
