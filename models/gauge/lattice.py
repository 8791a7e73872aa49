"""Fits the lattice to the wires that were found: pitch, skew, lens distortion, and every spacing."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from models.beside import beside
from models.calibration.optics import PLAIN, FlatField, Optics, undistort
from models.findings import Pixels
from models.gauge.fits import robust_fit
from models.gauge.light import wires_are_bright
from models.gauge.ranks import median, sample, sampled
from models.gauge.ridges import find_wires
from models.gauge.wires import LINK_STRIPS, Flags, Floats, Indices, Wires
from models.recipe import PITCH_RANGE_PX

MIN_PITCHES = 4  # each way; a smaller picture shows no neighbourhood
REGULAR = 0.12  # spacings this close to the median shape the fit


@dataclass(frozen=True)
class Family:
    """The warp or the weft. Spacing i lies between sightings i and i + 1."""

    image: Pixels  # turned so that these wires run down it
    wires: Wires
    slope: float  # du/dv at the image's centre
    link: tuple[float, float]  # how far a wire drifts in `LINK_STRIPS`, and by how much that may be off
    bulge: float  # radial distortion k: a point at radius r shows at r(1 + kr²)
    ratio: Floats  # each spacing over its neighbourhood's; NaN where a strip ends
    regular: Flags
    pitch: float  # square to the wires, at the scale of the image's centre
    flat_field: FlatField | None = None  # that `image` has been brightened by

    @cached_property
    def width(self) -> float:
        return median(sampled(self.wires.width))

    @cached_property
    def linked(self) -> Flags:
        """Sightings that go on for two more pitches."""
        return self.wires.follow(slice(None), *self.link)[1]

    @property
    def blind_border(self) -> float:
        """A wire whose middle is this close to the border may be cut by it, and is then not sighted."""
        return 0.75 * self.width + 2

    @cached_property
    def plain(self) -> Indices:
        """Sightings with a regular spacing on both sides."""
        return np.flatnonzero(self.regular[1:] & self.regular[:-1]) + 1

    def slope_at(self, u: Floats, v: Floats) -> Floats:
        u, v = _centred(self.wires, u, v)
        return self.slope + 2 * self.bulge * u * v

    def magnification(self, u: Floats, v: Floats) -> Floats:
        return 1 + self.bulge * _swell(*_centred(self.wires, u, v))

    def straighten(self, u: Floats, v: Floats) -> Floats:
        """A coordinate that stays the same along a wire."""
        u, v = _centred(self.wires, u, v)
        return (u - self.slope * v) / (1 + self.bulge * (u * u + v * v))


@dataclass(frozen=True)
class Lattice:
    warp: Family
    weft: Family
    bright: bool  # the wires are brighter than the apertures: front light

    @property
    def pitch_px(self) -> tuple[float, float]:
        return self.warp.pitch, self.weft.pitch


def find_lattice(
    pixels: Pixels, warp_pitch: float, weft_pitch: float, wire: float, optics: Optics = PLAIN
) -> Lattice | None:
    """Starts from the nominal sizes, in pixels, and finds any other mesh too. It does not flatten."""
    pixels = np.ascontiguousarray(pixels)
    turned = beside(lambda: np.asarray(cv2.transpose(pixels), np.uint8))
    lattice = _fit(pixels, turned, warp_pitch, weft_pitch, wire, optics)
    if (
        lattice
        and abs(np.log([lattice.warp.pitch / warp_pitch, lattice.weft.pitch / weft_pitch])).max() < 0.2
    ):
        return lattice
    periods = period(pixels), period(turned())
    if periods[0] and periods[1]:
        for fill in (wire / min(warp_pitch, weft_pitch), 0.4):
            if other := _fit(
                pixels, turned, periods[0], periods[1], fill * min(periods[0], periods[1]), optics
            ):
                return other
    return lattice


def period(image: Pixels) -> float | None:
    """The shortest strong repeat along the rows, from their autocorrelation."""
    rows, columns = image.shape
    low, high = PITCH_RANGE_PX[0] // 2, min(PITCH_RANGE_PX[1], columns // MIN_PITCHES)
    if rows < 8 or high <= low + 2:
        return None
    bands = (
        image[: rows // 8 * 8].reshape(-1, 8, columns)[:: max(1, rows // 256)].sum(axis=1, dtype=np.float32)
    )
    bands -= cv2.blur(bands, (high, 1))
    power = (np.abs(np.fft.rfft(bands)) ** 2).sum(axis=0)
    match = np.fft.irfft(power, columns)[: high + 2]
    # A smooth picture also matches itself at short lags: a repeat has to climb out of a trough.
    climb = (match - np.minimum.accumulate(match)) / max(match[0], 1)
    lags = np.arange(low, high + 1)
    peaks = lags[(match[lags] >= match[lags - 1]) & (match[lags] > match[lags + 1])]
    peaks = peaks[climb[peaks] > max(0.3, 0.6 * climb.max())]
    return float(peaks[0]) if len(peaks) else None


def _fit(
    pixels: Pixels,
    turned: Callable[[], Pixels],
    warp_pitch: float,
    weft_pitch: float,
    wire: float,
    optics: Optics,
) -> Lattice | None:
    if pixels.shape[1] < MIN_PITCHES * warp_pitch or pixels.shape[0] < MIN_PITCHES * weft_pitch:
        return None
    bright = wires_are_bright(pixels, warp_pitch, weft_pitch, wire)
    first = _fit_as(bright, pixels, turned, warp_pitch, weft_pitch, wire, optics)
    if first and first.warp.width < max(warp_pitch / 2, 1.3 * wire):
        return first
    # Those "wires" are as wide as apertures, or there are none: the light may be the other kind.
    second = _fit_as(not bright, pixels, turned, warp_pitch, weft_pitch, wire, optics)
    return second if second and (not first or second.warp.width < first.warp.width) else first


def _fit_as(
    bright: bool,
    pixels: Pixels,
    turned: Callable[[], Pixels],
    warp_pitch: float,
    weft_pitch: float,
    wire: float,
    optics: Optics,
) -> Lattice | None:
    finding_wefts = beside(lambda: find_wires(turned(), weft_pitch, warp_pitch, wire, bright))
    warps = find_wires(pixels, warp_pitch, weft_pitch, wire, bright)
    warp_spacing = _usual_spacing(warps, warp_pitch)
    if warp_spacing is None:
        return None
    warp_run = _follow(warps, warp_spacing)
    wefts = finding_wefts()
    weft_spacing = _usual_spacing(wefts, weft_pitch)
    if weft_spacing is None:
        return None
    weft_run = _follow(wefts, weft_spacing)
    if warp_run is None or weft_run is None:
        return None
    known, flat = optics.bulge is not None, optics.flat_field
    bulge = _apparent_bulge(warp_run, weft_run) if optics.bulge is None else optics.bulge
    warp = _family(pixels, warps, warp_run, bulge, known, flat)
    weft = _family(turned(), wefts, weft_run, bulge, known, flat.turned() if flat else None)
    return Lattice(warp, weft, bright) if warp and weft else None


def _usual_spacing(wires: Wires, expected: float) -> float | None:
    """None where the ridges are too few or too scattered to be a lattice."""
    chosen = sampled(wires.spacings)
    spacings = chosen[chosen > 0]
    if len(spacings) < 12:
        return None
    # A dense band may hold most of the wires in view, and is still no neighbourhood to judge others by.
    near = spacings[np.abs(spacings / expected - 1) < REGULAR]
    usual = median(near if near.sum() > 0.35 * spacings.sum() else spacings)
    regular = spacings[np.abs(spacings / usual - 1) < REGULAR].sum()
    sighted = spacings[spacings < 2 * usual].sum()
    view = len(wires.strip_v) * wires.size[0] * len(chosen) / len(wires.spacings)
    return usual if regular > max(0.35 * sighted, 0.05 * view) else None


@dataclass(frozen=True)
class _Run:
    slope: float
    link: tuple[float, float]
    expected: Floats  # each spacing's neighbourhood: a smooth surface through the regular ones
    swell: Floats  # of each spacing
    bulge: float
    certainty: float  # one over the variance of `bulge`


def _follow(wires: Wires, spacing: float) -> _Run | None:
    """Follows each wire down the image. Distortion shows twice: it bends wires, and changes their spacing."""
    some = slice(None, None, max(1, len(wires.u) // 300))
    below = wires.nearest(wires.strip[some] + 1, wires.u[some])
    link = median(wires.u[below] - wires.u[some]) * LINK_STRIPS, 0.15 * spacing
    chosen = sample(len(wires.u))
    below, linked = wires.follow(chosen, *link)
    above = np.flatnonzero(linked)
    if len(above) < max(8, 0.2 * len(linked)):
        return None
    above = _some(above)
    u, v, below = wires.u[chosen][above], wires.v[chosen][above], below[above]
    slopes = (wires.u[below] - u) / (wires.v[below] - v)
    u, v = _centred(wires, u, (v + wires.v[below]) / 2)
    # The terms in u and v take up a tilted camera and a bowed weft.
    (slope, _, _, by_bend), bend_variance = robust_fit([u, v, 2 * u * v], slopes)

    spacings = sampled(wires.spacings) / spacing
    near = _some(np.flatnonzero(np.abs(spacings - 1) < REGULAR))
    u, v = _centred(wires, (wires.u[1:] + wires.u[:-1]) / 2, wires.v[1:])
    terms = u, v, _swell(u, v)
    some_terms = [sampled(term)[near] for term in terms]
    (level, by_u, by_v, by_size), size_variance = robust_fit(some_terms, spacings[near])
    expected = spacing * (level + by_u * u + by_v * v + by_size * terms[2]).clip(1 - REGULAR, 1 + REGULAR)
    # Samples overlap, and wavy wires mimic a bend more readily than a change of size.
    weights = 1 / (bend_variance * 2 * LINK_STRIPS), 1 / (size_variance * 2)
    bulge = (by_bend * weights[0] + by_size * weights[1]) / sum(weights)
    return _Run(slope, link, expected, terms[2], bulge, sum(weights))


def _apparent_bulge(warp: _Run, weft: _Run) -> float:
    certainty = warp.certainty + weft.certainty
    bulge = (warp.bulge * warp.certainty + weft.bulge * weft.certainty) / certainty
    return bulge * max(0.0, 1 - 4 / (bulge**2 * certainty + 1e-9))  # less what wavy wires could explain


def _family(
    image: Pixels, wires: Wires, run: _Run, bulge: float, known: bool, flat_field: FlatField | None
) -> Family | None:
    """A `known` distortion is undone exactly, and an estimate by the model that it was fitted to."""
    ratio = wires.spacings / run.expected
    regular = np.abs(ratio - 1) < REGULAR
    if np.count_nonzero(regular) < 8:
        return None
    if known:
        u, v = undistort(bulge, *_centred(wires, wires.u, wires.v))
        spacings = np.diff(u - run.slope * v)
    else:
        spacings = wires.spacings / (1 + bulge * run.swell)
    pitch = float(spacings[regular].mean() / np.hypot(1, run.slope))
    if not 0.5 < pitch / run.expected[0] < 2:  # the distortion is senseless, and all sizes would be
        return None
    return Family(image, wires, run.slope, run.link, bulge, ratio, regular, pitch, flat_field)


def _some(index: Indices) -> Indices:
    """Enough for a fit. An odd step samples both halves of the crimp."""
    return index[:: 2 * (len(index) // 2500) + 1]


def _centred(wires: Wires, u: Floats, v: Floats) -> tuple[Floats, Floats]:
    return u - wires.size[0] / 2, v - wires.size[1] / 2


def _swell(u: Floats, v: Floats) -> Floats:
    """By how much a spacing at this place from the centre grows with the bulge."""
    return 3 * u * u + v * v
