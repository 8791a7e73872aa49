"""Finds stains that are larger than the weave's repeat, and so look like their own repeats."""

from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from models.anomaly.mesh.swatch import Swatch
from models.crops import halve
from models.findings import Pixels
from models.gauge.ranks import median

Plane = NDArray[np.float32]

ZONE_PITCHES = 7  # what the median of 5 × 5 such zones follows is the light
LEAST, SPREADS = 0.10, 7.3  # the limit: as a logarithm, and in the frame's own standard deviations
CORNER = 0.4  # less counts in the very corners, where a lens's falloff is steeper than any fit
SIZES = 8  # of grids whose constants are kept
FITTED = 600  # apertures that shape the fit of the light


def shade(swatch: Swatch, tone: Plane) -> Plane:
    """For each aperture, how far its tone lies from its surroundings', as a multiple of the limit."""
    good = swatch.named_at(tone.shape) == 0
    if np.count_nonzero(good) < 16:
        return np.zeros_like(tone)
    tone = (tone - _light(tone, good)) * good
    if min(tone.shape) >= 3 * ZONE_PITCHES:
        wide = cv2.resize(
            tone, [side // ZONE_PITCHES for side in tone.shape[::-1]], interpolation=cv2.INTER_AREA
        )
        tone = (tone - cv2.resize(cv2.medianBlur(wide, 5), tone.shape[::-1])) * good
    # The knuckles lie in a chequer. At the border the light is least sure, and so counts for less.
    tone = np.asarray(cv2.GaussianBlur(tone, (3, 3), 0, borderType=cv2.BORDER_CONSTANT), np.float32)
    tone = np.abs(tone)
    tone /= max(SPREADS * 1.48 * median(tone[good]), LEAST)
    tone *= _trust(*tone.shape)
    if (side := int(0.7 * swatch.min_size / max(swatch.pitch)) | 1) > 1:  # on fine mesh, dust fills apertures
        square = np.ones((min(side, max(tone.shape)),) * 2, np.uint8)
        tone = np.asarray(cv2.morphologyEx(tone, cv2.MORPH_OPEN, square), np.float32)
    return tone


def tones(swatch: Swatch) -> Plane:
    """The logarithm of the mean grey round each aperture."""
    image, pitch = swatch.image, np.array(swatch.pitch)
    counts = np.maximum(np.divide(image.shape[::-1], pitch).round().astype(int), 1)
    while pitch.min() >= 6 and min(image.shape) >= 8:
        image, pitch = halve(image), pitch / 2
    light: Pixels = ~image if swatch.backlit else image
    smooth = cv2.sepFilter2D(light, cv2.CV_32F, _triangle(pitch[0]), _triangle(pitch[1]))
    # Nearer the border than a pitch, the filter would take in mirrored wires.
    x, y = (
        ((np.arange(count) + 0.5) * length / count).clip(
            min(side, length / 2), max(length - side, length / 2)
        )
        for count, length, side in zip(counts, image.shape[::-1], pitch, strict=True)
    )
    return np.asarray(np.log(smooth[y.astype(int)][:, x.astype(int)] + 2), np.float32)


def _triangle(pitch: float) -> Plane:
    """Two pitches wide, it passes neither the pitch nor its harmonics."""
    kernel = pitch - np.abs(np.arange(-int(pitch), int(pitch) + 1))
    return np.asarray(kernel / kernel.sum(), np.float32)


def _light(tone: Plane, good: NDArray[np.bool_]) -> Plane:
    """A slope and a lens's falloff, fitted without outliers."""
    basis = _light_terms(*tone.shape)
    chosen = np.flatnonzero(good)
    chosen = chosen[:: len(chosen) // FITTED | 1]
    terms, values = basis[:, chosen].astype(float), tone.ravel()[chosen]
    kept = terms
    for _ in range(3):
        weights = cv2.invert(kept @ terms.T + 1e-4 * np.eye(len(terms)))[1] @ (kept @ values)
        misfit = np.abs(values - weights @ terms)
        kept = terms * (misfit <= 4.5 * median(misfit) + 0.015)
    return np.asarray(weights.astype(np.float32) @ basis, np.float32).reshape(tone.shape)


@lru_cache(SIZES)
def _light_terms(rows: int, columns: int) -> Plane:
    row, column = np.indices((rows, columns), np.float32).reshape(2, -1)
    x, y = (2 * column + 1 - columns) / max(rows, columns), (2 * row + 1 - rows) / max(rows, columns)
    r2 = x * x + y * y
    return np.array([np.ones_like(x), x, y, x * x, y * y, x * y, r2 * x, r2 * y, r2 * r2, r2 * r2 * r2])


@lru_cache(SIZES)
def _trust(rows: int, columns: int) -> Plane:
    y, x = (np.abs(np.linspace(-1, 1, side, dtype=np.float32)) ** 4 for side in (rows, columns))
    return np.asarray(1 - CORNER * y[:, None] * x, np.float32)
