"""Measures wire diameter and blur from the wires' mean cross-section.

A lit round wire is darker at its flanks, and a saturated backlight eats into it, so the width at half height
is too small. The cross-section is matched against modelled ones of known diameter and blur instead.
"""

import math
from dataclasses import dataclass

import numpy as np

from models.compiled import Doubles, Greys, Ints, compiled
from models.gauge.lattice import Family
from models.gauge.light import SATURATED
from models.gauge.ranks import median
from models.gauge.wire_shapes import BINS, BLURS, DIAMETERS, lit_likelihood, shadow_likelihood
from models.gauge.wires import Floats

SAMPLES = 240
FAR_BINS = 20.0 * BINS  # from a wire; only a senseless fit of the lens puts a pixel further
NOMINAL_DOUBT = 0.12  # how far wire may well be from the recipe's diameter, as a share of it
USUAL_BLUR_PX, USUAL_BLUR, BLUR_DOUBT = (
    0.9,
    0.025,
    0.3,
)  # likewise for a focused lens; the second is of the pitch


@dataclass(frozen=True)
class Section:
    diameter: float  # in pixels, as are the rest
    blur: float  # a standard deviation
    foot: float  # the width that shows at all


def measure_section(family: Family, crossing: Family, bright: bool, nominal: float) -> Section | None:
    profile = _mean_profile(family, crossing)
    if profile is None:
        return None
    depth = np.abs(profile - profile[-1])
    waist, foot = (np.count_nonzero(depth > share * depth.max()) / BINS for share in (0.5, 0.05))
    # A wire ends at its foot, but for a dim flank or what a saturated backlight eats of its shadow.
    thinnest = min(0.6 * waist, 0.7 * nominal / family.pitch)
    first, last = np.searchsorted(DIAMETERS, [thinnest, foot + (0.025 if bright else 0.07)])
    tried = slice(first, last + 1)
    if bright:
        likelihood = lit_likelihood(profile, tried, family.pitch)
    else:
        likelihood = shadow_likelihood(
            profile, tried, family.pitch, saturated=bool(profile[-1] > SATURATED - 10)
        )
    # A thin matte wire and a thick glossy one can blur to the same profile. The recipe settles only that.
    diameters = DIAMETERS[tried] * family.pitch
    belief = likelihood + _prior(diameters, nominal, NOMINAL_DOUBT)[:, None]
    belief += _prior(BLURS, max(USUAL_BLUR_PX / family.pitch, USUAL_BLUR), BLUR_DOUBT)
    weights = np.exp((belief - belief.max()).clip(-30))
    weights /= weights.sum()
    blur = float(weights.sum(axis=0) @ BLURS) * family.pitch
    return Section(float(weights.sum(axis=1) @ diameters), blur, foot * family.pitch)


def _prior(values: Floats, usual: float, doubt: float) -> Floats:
    """Student's t in logarithms: its heavy tails let a clear picture overrule it."""
    return np.asarray(-2.5 * np.log1p((np.log(values / usual) / doubt) ** 2 / 4))


def _mean_profile(family: Family, crossing: Family) -> Floats | None:
    """Cuts through wires midway between crossing wires, and lines the cuts up to a fraction of a pixel."""
    wires, gaps = family.wires, np.flatnonzero(crossing.regular)
    gaps = gaps[np.arange(SAMPLES) * len(gaps) // SAMPLES]
    rows = ((crossing.wires.u[gaps] + crossing.wires.u[gaps + 1]) / 2).astype(int)
    strips = wires.strip_at(rows + 0.5)
    index = wires.nearest(strips, crossing.wires.v[gaps]).clip(1, len(family.regular) - 1)
    plain = family.regular[index] & family.regular[index - 1] & (wires.strip[index] == strips)
    if not plain.any():
        return None
    index, rows = index[plain], rows[plain]
    middle = wires.u[index] + family.slope * (rows + 0.5 - wires.v[index])
    pitch = family.pitch * np.hypot(1, family.slope) * family.magnification(middle, wires.v[index])
    at, grey = _bin_cuts(family.image, rows, middle, 2 * BINS / pitch, int(family.pitch / 2) + 1)
    # Light from one side moves the highlight off the wire's middle; the wire's foot stays where it is.
    offsets = np.arange(-BINS, BINS) + 0.5
    depth = np.abs(np.interp(offsets, at, grey) - (grey[0] + grey[-1]) / 2)
    foot = (depth / (depth.max() + 1e-6) - 0.06).clip(0, 0.12) + 1e-9
    both = np.interp(offsets + foot @ offsets / foot.sum(), at, grey)
    profile: Floats = (both[BINS:] + both[BINS - 1 :: -1]) / 2
    return profile


@compiled
def _bin_cuts(
    image: Greys, rows: Ints, middles: Doubles, bins_per_px: Doubles, reach: int
) -> tuple[Floats, Floats]:
    """The mean place and grey of the pixels in each bin that has any."""
    last_row, last = len(image) - 1, image.shape[1] - 1
    places, greys = np.empty((len(rows), 2 * reach + 1)), np.empty((len(rows), 2 * reach + 1))
    levels, level, low, high = np.zeros(len(rows)), 0.0, 0.0, 0.0
    for cut in range(len(rows)):
        levels[cut] = 1
        for pixel in range(2 * reach + 1):
            x = min(max(int(middles[cut]) + pixel - reach, 0), last)
            place = places[cut, pixel] = (x + 0.5 - middles[cut]) * bins_per_px[cut]
            greys[cut, pixel] = image[min(max(rows[cut], 0), last_row), x]
            levels[cut] += greys[cut, pixel] / (2 * reach + 1)
            low, high = min(low, max(place, -FAR_BINS)), max(high, min(place, FAR_BINS))
        level += levels[cut] / len(rows)
    bins = int(high - low) + 1
    counts, at, grey = np.zeros(bins), np.zeros(bins), np.zeros(bins)
    for cut in range(len(rows)):
        for pixel in range(2 * reach + 1):
            place = places[cut, pixel]
            if low <= place <= high:
                counts[int(place - low)] += 1
                at[int(place - low)] += place
                # Each cut's own level is taken out, or uneven light would make bins with few cuts noisy.
                grey[int(place - low)] += greys[cut, pixel] * (level / levels[cut])
    filled = 0
    for index in range(len(counts)):
        if counts[index]:
            at[filled], grey[filled] = at[index] / counts[index], grey[index] / counts[index]
            filled += 1
    return at[:filled], grey[:filled]


def worst_blur(family: Family, section: Section) -> float:
    """The mean blur, plus what the softest zone of eight pitches square has over the usual one."""
    wires = family.wires
    side, plain = 8 * family.pitch, family.plain
    zone = ((wires.strip >> 4) * math.ceil(wires.size[0] / side) + (wires.u * (1 / side)).astype(int))[plain]
    count = np.bincount(zone)
    full = count >= 48
    if not full.any():
        return section.blur
    softness = np.bincount(zone, wires.softness[plain].clip(max=family.pitch))[full] / count[full]
    # A blurred step rises over 2.5 standard deviations; a ridge, whose foot the top-hat cuts, over about 2.
    extra = (softness.max() ** 2 - median(softness) ** 2) / 4
    return float(np.sqrt(section.blur**2 + extra))
