"""How likely a blurred cross-section is for each wire diameter and blur. Lengths are shares of the pitch."""

import functools

import numpy as np

from models.gauge.wires import Floats

BINS = 48  # from a wire's middle to the aperture's
DIAMETERS = np.geomspace(0.04, 0.75, 148)
BLURS = np.geomspace(0.004, 0.26, 28)
CLIPS = np.linspace(0, 0.7, 11)  # the share of a shadow's depth that saturation cuts off
SHADING_MODES = 6
NOISE = 0.002  # per bin of a unit-length profile; it stands for the model's errors more than the sensor's

_FINE = (np.arange(8 * BINS) + 0.5) / (16 * BINS)


def lit_likelihood(profile: Floats, diameters: slice, pitch_px: float) -> Floats:
    """Under front light, over all shadings. Logarithms, by diameter and blur."""
    whiteners, spread = (table[diameters] for table in _lit_wires())
    explained = (whiteners.reshape(-1, BINS) @ _unit(profile)).reshape(*spread.shape, -1)
    return _tempered(1 / NOISE**2 - np.einsum("...i,...i", explained, explained), pitch_px) - spread


def shadow_likelihood(profile: Floats, diameters: slice, pitch_px: float, saturated: bool) -> Floats:
    """Under back light, for the best fitting overexposure. Logarithms, by diameter and blur."""
    shadows = _shadows(saturated)[diameters]
    match = (shadows.reshape(-1, BINS) @ _unit(-profile)).reshape(shadows.shape[:-1]).max(axis=1)
    return _tempered(2 * (1 - match) / NOISE**2, pitch_px)


def warm_gauge() -> None:
    """Builds the tables, which the first frame would otherwise wait for."""
    _lit_wires()
    _shadows(False)
    _shadows(True)
    _kernels.cache_clear()


def _tempered(misfit: Floats, pitch_px: float) -> Floats:
    """Where even the best model fits badly, the differences between models count for less."""
    independent_bins = min((pitch_px / 10) ** 2, 10)  # in fine mesh, most of the detail is aliasing
    return -0.5 * misfit / max(1.0, float(misfit.min()) / independent_bins)


@functools.cache
def _lit_wires() -> tuple[Floats, Floats]:
    """A profile is taken as any multiple of the mean shading, plus Gaussian amounts of its main modes."""
    at = np.linspace(0, 1, 65)  # in wire radii
    modes = [np.interp(_FINE / (DIAMETERS[:, None] / 2), at, mode) for mode in _shading_modes(at)]
    basis = _blurred(np.stack(modes, axis=1)).swapaxes(1, 2).astype(np.float64)
    basis -= basis.mean(axis=-1, keepdims=True)
    basis /= np.linalg.norm(basis[:, :, :1], axis=-1, keepdims=True)
    basis[:, :, 0] *= 10  # the brightness is all but free
    root = np.linalg.cholesky(basis @ basis.swapaxes(-1, -2) / NOISE**2 + np.eye(len(modes)))
    whiteners = np.linalg.inv(root) @ basis / NOISE**2
    return whiteners.astype(np.float32), np.log(np.diagonal(root, axis1=-1, axis2=-2)).sum(axis=-1)


def _shading_modes(at: Floats) -> Floats:
    """The mean and principal modes of round wire, from matte to glossy, with one or two highlights."""
    count = 1000
    roundness, power, twin, offset, breadth, gloss = np.random.default_rng(0).random((6, count, 1))
    matte = 1 - roundness * (1 - np.sqrt(1 - at**2) ** (0.7 + 1.3 * power))
    offset, breadth = 0.55 * offset * (twin < 0.5), 0.12 + 0.43 * breadth
    glint = np.exp(-0.5 * ((at - offset) / breadth) ** 2) + np.exp(-0.5 * ((at + offset) / breadth) ** 2)
    shadings = matte + 2.5 * gloss**2 * glint / glint.max(axis=1, keepdims=True)
    shadings /= shadings.mean(axis=1, keepdims=True)
    variances, modes = np.linalg.eigh(np.cov(shadings.T))
    return np.vstack(
        [shadings.mean(axis=0), (modes[:, -SHADING_MODES:] * variances[-SHADING_MODES:] ** 0.5).T]
    )


@functools.cache
def _shadows(saturated: bool) -> Floats:
    """Unit profiles by diameter, overexposure and blur."""
    shadows = _blurred(np.ones((len(DIAMETERS), 1, len(_FINE))))
    clips = CLIPS.astype(np.float32)[: None if saturated else 1, None, None]
    return _unit(np.maximum(shadows - clips, 0))


def _blurred(shadings: Floats) -> Floats:
    """From shadings by diameter to profiles by diameter, shading and blur."""
    covered = ((DIAMETERS[:, None] / 2 - _FINE) * 16 * BINS + 0.5).clip(0, 1)
    sharp = (shadings * covered[:, None]).astype(np.float32).reshape(-1, len(_FINE))
    return np.reshape(sharp @ _kernels(), (len(DIAMETERS), -1, len(BLURS), BINS))


@functools.cache
def _kernels() -> Floats:
    centres = (np.arange(BINS)[:, None] + 0.5) / (2 * BINS)
    distances = np.array([centres - _FINE, centres + _FINE, 1 - centres - _FINE])  # mirrored at both ends
    sigmas = (distances / BLURS[:, None, None, None]).astype(np.float32).clip(-7, 7)  # denormals are slow
    kernels = np.exp(-0.5 * sigmas**2).sum(axis=1)
    normalised: Floats = (kernels / kernels.sum(axis=2, keepdims=True)).reshape(-1, len(_FINE)).T
    return normalised


def _unit(profiles: Floats) -> Floats:
    centred: Floats = (profiles - profiles.mean(axis=-1, keepdims=True)).astype(np.float32, copy=False)
    centred /= np.sqrt(np.einsum("...i,...i", centred, centred))[..., None] + 1e-9
    return centred
