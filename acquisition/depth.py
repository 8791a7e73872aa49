"""Scales a 16-bit file's samples to 8 bits. Cameras put 10, 12 or 14 bits in such files and do not say so."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

PROBE_SAMPLES = 20_000
# A frame that fills less of 10 or 14 bits than this would be too dark to inspect at the next depth up.
WELL_FILLED = 0.63


def to_8_bits(samples: NDArray[Any], bits: int | None = None) -> NDArray[np.uint8]:
    """`bits` is the depth, where the file states it."""
    if samples.dtype != np.uint16:
        if samples.min() < 0 or samples.max() > 0xFFFF:
            raise ValueError("samples lie outside 0 to 65535")
        samples = samples.astype(np.uint16)
    white = (1 << (bits or _bits_used(samples))) - 1
    return np.asarray(cv2.convertScaleAbs(samples, alpha=255 / white), np.uint8)


def _bits_used(samples: NDArray[np.uint16]) -> int:
    """The least depth that holds the samples and does not make a dark frame look well lit."""
    probe = samples.ravel()[:: samples.size // PROBE_SAMPLES | 1]
    step = int(np.gcd.reduce(probe))
    if step % 257 == 0:  # 8 bits, stretched to 16
        return 16
    peak = int(samples.max())
    bright = np.percentile(probe, 99.5)
    for bits in (10, 12, 14):
        has_256_levels = (step & -step) <= 1 << (bits - 8)
        if peak < 1 << bits and has_256_levels and (bits == 12 or bright >= WELL_FILLED * (1 << bits)):
            return bits
    return 16
