"""Position from the pictures themselves, for a line with no encoder.

A few narrow lanes of each frame are matched against a key frame. The key is replaced only after real travel,
so a standing line does not drift. Mesh looks alike every pitch, so a step is trusted only while the line
cannot have moved half a pitch, and only if the weave's own irregularity does not match far better elsewhere.
"""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.frame import Frame
from models.findings import Inspection, Pixels
from service.settings.position import SAFE_PITCHES

LANES = 8
LANE_PX = 16  # narrow, so that a skewed weft wire stays sharp in the lane's mean
BLUR_PX = 1.5
KEY_TRAVEL = 1 / 32  # of the view; further, and lens distortion spoils the match
MIN_MATCH = 0.5  # correlation
ALIAS_RATIO = (
    2.5  # a distant match whose mismatch is this many times smaller shows that the line was too fast
)
MISMATCH_FLOOR = 0.002  # below this, mismatches differ by rounding alone

Lanes = NDArray[np.float32]


class ImageMotion:
    def __init__(self, mm_per_px: float, pitch_mm: float | None, max_mm_per_s: float) -> None:
        self.use(mm_per_px, pitch_mm)
        self._max_mm_per_s = max_mm_per_s
        self._key: Lanes | None = None
        self._shift_px = 0.0  # of the last usable frame, from the key
        self._last_s: float | None = None  # when that frame was exposed
        self._mm_per_s = 0.0

    def use(self, mm_per_px: float, pitch_mm: float | None) -> None:
        """`pitch_mm` is None where the material does not repeat."""
        self._mm_per_px, self._pitch_mm = mm_per_px, pitch_mm

    def step(self, frame: Frame, usable: Inspection | None) -> float | None:
        first = self._last_s is None
        elapsed_s = 0.0 if self._last_s is None else frame.exposed_s - self._last_s
        reach_mm = max(self._max_mm_per_s, abs(self._mm_per_s)) * elapsed_s
        if elapsed_s <= 0 or reach_mm > SAFE_PITCHES * (self._pitch_mm or math.inf):
            self._key, self._mm_per_s = None, 0.0
        if frame.pixels is None or not usable:
            self._last_s = frame.exposed_s if first else self._last_s
            return None if self._key is None else 0.0  # the next usable frame answers for this one
        lanes = read_lanes(frame.pixels)
        self._last_s = frame.exposed_s
        shift_px = self._measure(lanes)
        if shift_px is None:
            self._key, self._shift_px = lanes, 0.0
            return 0.0 if first else None
        step_mm = (shift_px - self._shift_px) * self._mm_per_px
        self._mm_per_s = step_mm / elapsed_s
        self._shift_px = shift_px
        if abs(shift_px) > KEY_TRAVEL * lanes.shape[1]:
            self._key, self._shift_px = lanes, 0.0
        return step_mm

    def _measure(self, lanes: Lanes) -> float | None:
        """How many rows the mesh has risen since the key, or None where that would be a guess."""
        third = lanes.shape[1] // 3
        if self._key is None or self._key.shape != lanes.shape or third < 8:
            return None
        pitch_px = self._pitch_mm / self._mm_per_px if self._pitch_mm else 2 * third
        # match[third + n] is the correlation for a rise of n rows.
        match = cv2.matchTemplate(lanes, self._key[:, third:-third], cv2.TM_CCOEFF_NORMED)[0, ::-1]
        low = max(1, round(third + self._shift_px - pitch_px / 2))
        high = min(2 * third - 1, round(third + self._shift_px + pitch_px / 2))
        peak = low + int(match[low : high + 1].argmax())
        row, height = _summit(match, peak)
        peaks = 1 + np.flatnonzero((match[1:-1] > match[:-2]) & (match[1:-1] >= match[2:]))
        best = max((_summit(match, other)[1] for other in peaks.tolist()), default=height)
        if peak in (low, high) or height < MIN_MATCH:
            return None
        if 1 - height > ALIAS_RATIO * max(1 - best, MISMATCH_FLOOR):
            return None
        return float(row - third)


def lane_starts(width: int, lane_px: int) -> NDArray[np.int64]:
    return (0.15 * width + max(0.7 * width - lane_px, 0) / (LANES - 1) * np.arange(LANES)).astype(np.int64)


def read_lanes(pixels: Pixels, lane_px: int = LANE_PX, blur_px: float = BLUR_PX) -> Lanes:
    """Each lane's brightness from row to row, differenced so that the lamp's fixed falloff drops out."""
    starts = lane_starts(pixels.shape[1], lane_px).tolist()
    sums = [cv2.reduce(pixels[:, x : x + lane_px], 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S) for x in starts]
    greys = np.concatenate(sums, dtype=np.float32).reshape(LANES, -1)
    bell = cv2.getGaussianKernel(2 * round(2.5 * blur_px) + 1, blur_px).ravel()
    return np.asarray(cv2.filter2D(greys, -1, np.convolve(bell, (-1, 0, 1))[None]), np.float32)


def _summit(values: np.ndarray, at: int) -> tuple[float, float]:
    """Place and height of the parabola through a peak and its neighbours."""
    before, top, after = values[at - 1 : at + 2].tolist()
    bend = before - 2 * top + after
    if bend >= 0 or top < max(before, after):
        return at, top
    offset = (before - after) / (2 * bend)
    return at + offset, top - (before - after) * offset / 4
