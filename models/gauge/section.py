"""Measures wire diameter and blur from the wires' mean cross-section.

A lit round wire is darker at its flanks, and a saturated backlight eats into it, so the width at half height
is too small. The cross-section is matched against modelled ones of known diameter and blur instead.
"""

import functools
import itertools
from dataclasses import dataclass

import numpy as np

from models.gauge.lattice import Family
from models.gauge.light import SATURATED
from models.gauge.wires import Floats

SAMPLES = 300
BINS = 48  # from a wire's middle to the aperture's; all lengths in the models are shares of the pitch
DIAMETERS = np.geomspace(0.04, 0.75, 148)
BLURS = np.geomspace(0.004, 0.26, 20)
OVEREXPOSURES = (1.0, 1.05, 1.12, 1.2, 1.3, 1.45, 1.6, 1.8, 2.1, 2.5, 3.0, 4.0)


@dataclass(frozen=True)
class Section:
    diameter: float  # in pixels, as is the blur's standard deviation
    blur: float


def measure_section(family: Family, crossing: Family, bright: bool) -> Section | None:
    profile = _mean_profile(family, crossing)
    if profile is None:
        return None
    saturated = bool(profile[-1] > SATURATED - 5)
    profile = profile if bright else -profile
    half_width = np.count_nonzero(profile > (profile.max() + profile[-1]) / 2) / BINS
    first, last = np.searchsorted(DIAMETERS, [0.4 * half_width, 2.4 * half_width + 0.05])
    models = _models(bright, saturated and not bright)[first : last + 1]
    match = (models.reshape(-1, BINS) @ _unit(profile)).reshape(len(models), -1, len(BLURS))
    misfit = 1 - match
    best = max(float(misfit.min()), 0.0)
    # Several shadings can explain one blurred profile: average all that fit about as well as the best.
    good = np.flatnonzero(misfit < 2.5 * best + 3e-4)
    weights = np.exp((best - misfit.ravel()[good]) / (0.4 * best + 6e-5))
    diameter, _, blur = np.unravel_index(good, misfit.shape)
    return Section(
        float(np.average(DIAMETERS[first + diameter], weights=weights)) * family.pitch,
        float(np.average(BLURS[blur], weights=weights)) * family.pitch,
    )


def warm_gauge() -> None:
    """Builds the models, which the first frame would otherwise wait for."""
    for bright, saturated in ((True, False), (False, False), (False, True)):
        _models(bright, saturated)


def _mean_profile(family: Family, crossing: Family) -> Floats | None:
    """Cuts through wires midway between crossing wires, and lines the cuts up to a fraction of a pixel."""
    wires, gaps = family.wires, np.flatnonzero(crossing.regular)
    gaps = gaps[np.linspace(0, len(gaps) - 1, SAMPLES).astype(int)]
    rows = ((crossing.wires.u[gaps] + crossing.wires.u[gaps + 1]) / 2).astype(int)
    strips = wires.strip_at(rows + 0.5)
    index = wires.nearest(strips, crossing.wires.v[gaps]).clip(1, len(family.regular) - 1)
    plain = family.regular[index] & family.regular[index - 1] & (wires.strip[index] == strips)
    if not plain.any():
        return None
    index, rows = index[plain], rows[plain]
    middle = wires.u[index] + family.slope * (rows + 0.5 - wires.v[index])
    reach = int(family.pitch / 2) + 1
    columns = (middle.astype(int)[:, None] + np.arange(-reach, reach + 1)).clip(0, wires.size[0] - 1)
    pitch = family.pitch * np.hypot(1, family.slope) * family.magnification(middle, wires.v[index])
    place = (np.abs(columns + 0.5 - middle[:, None]) * (2 * BINS / pitch[:, None])).ravel()
    bins = place.astype(int)
    greys = family.image[rows[:, None], columns]
    # Each cut's own level is taken out, or uneven light would make bins with few cuts noisy.
    levels = greys.mean(axis=1, keepdims=True) + 1
    count = np.bincount(bins)
    filled = np.flatnonzero(count)
    at, grey = (
        np.bincount(bins, values.ravel())[filled] / count[filled]
        for values in (place, greys * (levels.mean() / levels))
    )
    profile: Floats = np.interp(np.arange(BINS) + 0.5, at, grey)
    return profile


@functools.cache
def _models(bright: bool, saturated: bool) -> Floats:
    """Unit vectors, by diameter, shading and blur."""
    fine = (np.arange(8 * BINS) + 0.5) / (16 * BINS)
    radius = DIAMETERS[:, None] / 2
    covered = ((radius - fine) * 16 * BINS + 0.5).clip(0, 1)
    facing = np.sqrt((1 - (fine / radius) ** 2).clip(0))  # cosine of the surface's tilt
    shadings = [covered]
    if bright:
        glints = (0, 0.5 * facing**6, 1.5 * facing**6, 0.5 * facing**30, 1.5 * facing**30)
        for ambient, glint in itertools.product((0.1, 0.3, 0.5, 0.75), glints):
            shadings.append(covered * (ambient + (1 - ambient) * facing + glint))
    centres = (np.arange(BINS)[:, None] + 0.5) / (2 * BINS)
    distances = np.array([centres - fine, centres + fine, 1 - centres - fine])  # mirrored at both ends
    kernels = np.exp(-0.5 * (distances / BLURS[:, None, None, None]) ** 2).sum(axis=1)
    kernels = (kernels / kernels.sum(axis=2, keepdims=True)).reshape(-1, len(fine))
    kernels[kernels < 1e-9] = 0  # denormal numbers are slow
    sharp = np.stack(shadings, axis=1, dtype=np.float32).reshape(-1, len(fine))
    models = (sharp @ kernels.T.astype(np.float32)).reshape(len(DIAMETERS), -1, len(BLURS), BINS)
    if saturated:
        models = np.concatenate([np.maximum(gain * (models - 1), -1) for gain in OVEREXPOSURES], axis=1)
    return _unit(models)


def _unit(profiles: Floats) -> Floats:
    centred = (profiles - profiles.mean(axis=-1, keepdims=True)).astype(np.float32, copy=False)
    centred /= np.sqrt(np.einsum("...i,...i", centred, centred))[..., None] + 1e-9
    return centred
