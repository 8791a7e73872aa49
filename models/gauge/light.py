"""Reads the lighting: its polarity, whether the exposure is usable, and what is mere background."""

from dataclasses import dataclass

import cv2
import numpy as np

from models.findings import Pixels
from models.gauge.ranks import quantile, quantiles

SATURATED = 250
ZONE_PX, ZONE_ROWS = 128, 16  # the least side of a zone that is judged dark, and the rows read in it
CORNER_PITCHES = 1.3  # always holds a crossing and an aperture


@dataclass(frozen=True)
class Exposure:
    darkest: int  # grey levels of the darkest tenth, and of the brightest half percent
    brightest: int
    saturated: float  # share of the pixels

    @classmethod
    def of(cls, pixels: Pixels) -> "Exposure":
        step = 17 if pixels.size > 250_000 else 1
        sample = np.ascontiguousarray(pixels[::step])
        below = cv2.calcHist([sample], [0], None, [256], [0, 256]).ravel().cumsum() / sample.size
        darkest, brightest = np.searchsorted(below, [0.1, 0.995])
        return cls(int(darkest), int(brightest), float(1 - below[SATURATED - 1]))

    def fault(self, min_brightness: int) -> str | None:
        """What is wrong with a picture of any material."""
        if self.brightest < min_brightness:
            return "dark"
        return "blinded" if self.saturated > 0.97 else None

    def blinds(self, bright_wires: bool, wire_share: float) -> bool:
        """Saturated highlights or backlit apertures are fine until the light spills over what is dark."""
        lit = wire_share if bright_wires else 1 - wire_share
        return self.saturated > lit + 0.5 * (1 - lit) or (self.saturated > lit / 2 and self.darkest > 150)


def dimmest_zone(pixels: Pixels, seen_px: tuple[float, float], pitch_px: float) -> int:
    """The brightest grey level of the darkest part of the view. A pitch of 0 stands for no lattice."""
    seen, side = pixels[:, int(seen_px[0]) : int(seen_px[1])], max(ZONE_PX, round(3 * pitch_px))
    bands = np.array_split(seen[:: side // ZONE_ROWS | 1], max(len(seen) // side, 1))
    starts = np.linspace(0, seen.shape[1], max(seen.shape[1] // side, 1), endpoint=False).astype(int)
    zones = np.maximum.reduceat([band.max(axis=0) for band in bands], starts, axis=1)
    reach = round(CORNER_PITCHES * pitch_px) or side
    ends = slice(reach), slice(-reach, None)
    return int(min(zones.min(), *(seen[rows, columns].max() for rows in ends for columns in ends)))


def wires_are_bright(pixels: Pixels, warp_pitch: float, weft_pitch: float, wire: float) -> bool:
    """Wires are the part that runs on: a line one pitch long fits inside a wire but not in an aperture."""
    step = max(1, int(wire / 2.5))
    tall = round(3 * weft_pitch)
    tops = (len(pixels) - tall) // 4, (len(pixels) - tall) * 3 // 4
    sample = np.vstack([pixels[top : top + tall : step, ::step] for top in tops])
    across = np.ones((1, round(warp_pitch / step) | 1), np.uint8)
    along = np.ones((round(weft_pitch / step) | 1, 1), np.uint8)

    def lost_to_lines(image: Pixels) -> float:
        kept = cv2.max(*(cv2.morphologyEx(image, cv2.MORPH_OPEN, line) for line in (across, along)))
        return float(cv2.norm(image, kept, cv2.NORM_L1))

    # Glossy wire can be so dim between its knuckles that it does not run on; the glints then tell.
    deviations = sample[::2].astype(np.float32)
    deviations -= deviations.mean()
    squares = deviations * deviations
    shaded = 1 - (1 - 1.2 * wire / warp_pitch) * (1 - 1.2 * wire / weft_pitch)  # if it were backlit, amply
    backlit_skewness = (2 * shaded - 1) / (shaded * (1 - shaded)) ** 0.5
    glints = (squares * deviations).mean() > (max(backlit_skewness, 0) + 0.4) * squares.mean() ** 1.5
    return bool(glints) or lost_to_lines(sample) < lost_to_lines(~sample)


def wire_likeness(inside: Pixels, mesh: Pixels, bright_wires: bool) -> float:
    """How much more wire the pixels `inside` hold than good `mesh`, as a share of the mesh's contrast."""
    low, high = quantiles(mesh, (0.05, 0.95))
    return float((inside.mean() - mesh.mean()) / max(high - low, 1) * (1 if bright_wires else -1))


def is_bare(inside: Pixels, mesh: Pixels, bright_wires: bool) -> bool:
    """Whether the pixels `inside` hold under half as much wire as good `mesh`."""
    aperture = quantile(mesh, 0.2 if bright_wires else 0.8)
    return bool((inside.mean() - aperture) / (mesh.mean() - aperture or 1) < 0.5)


def shows_background(inside: Pixels, mesh: Pixels, bright_wires: bool) -> bool:
    """Whether the pixels `inside` show what the apertures of the `mesh` beside them show."""
    aperture, wire = quantiles(mesh, (0.25, 0.9) if bright_wires else (0.82, 0.1))
    low, level, high = quantiles(inside, (0.05, 0.5, 0.95))
    flat = low == high and 5 < aperture < SATURATED - 15
    if flat and mesh[mesh <= aperture if bright_wires else mesh >= aperture].std() > 0.8:
        return False  # it has no sensor noise, and the background has
    if bright_wires:
        # Mesh shades the belt under it, and its glare lifts the apertures.
        return 0.4 * aperture - 1 < level < aperture + min(0.7 * aperture + 8, 0.3 * (wire - aperture))
    return -0.18 < (aperture - level) / max(aperture - wire, 1) < 0.16
