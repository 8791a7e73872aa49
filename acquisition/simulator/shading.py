"""Paints wires: a cylinder's shading across each, the crimp's along it, over and under at crossings."""

import math
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from acquisition.simulator.camera import Camera
from acquisition.simulator.look import Look
from acquisition.simulator.weave import WARP, WEFT, Weave
from acquisition.simulator.wires import Plane, Wires

SUBPIXELS = 32  # a wire's centre is placed to one part in this many of a pixel
CRIMP_STEPS = 256  # over two pitches
MAGNIFICATION_STEP = 0.005
# Where a highlight lies across the wire, in radii.
HIGHLIGHT_AT = {"ridge": (0.0,), "twin": (-0.45, 0.45), "offset": (-0.35,)}


def margin_px(weave: Weave, look: Look) -> int:
    """The border that a canvas needs, for wires that are partly in view."""
    return math.ceil(1.5 * weave.wire_mm / look.mm_per_px) + 3


def paint(canvas: Plane, camera: Camera, weave: Weave, warp: Wires, weft: Wires) -> None:
    look, margin = camera.look, margin_px(weave, camera.look)
    # The warp's cover, negative for odd wires: a weft wire dives under those of its own sign.
    warp_cover = np.zeros(canvas.shape, np.float32)
    for wires in (warp, weft):
        family = wires.family
        slant = math.radians(look.skew_deg + family * look.shear_deg)
        width_px = weave.wire_mm / look.mm_per_px / math.cos(slant)
        sizes = math.ceil(3 * abs(look.distortion) / MAGNIFICATION_STEP)
        covers, sections = _across(look, width_px, sizes)
        finish = _along(look, weave.wire_mm / weave.pitches_mm[1 - family], family)
        pixels = covers.shape[1]
        side_stride, ahead_stride = (1, canvas.shape[1]) if family == WARP else (canvas.shape[1], 1)
        strips, under = (_strips(plane, pixels, side_stride) for plane in (canvas, warp_cover))
        side_px, ahead_px = camera.size_px[family], camera.size_px[1 - family]
        ahead = np.arange(ahead_px)
        ahead_bulge = (camera.radial_per_px2 * (ahead - ahead_px / 2) ** 2).astype(np.float32)

        for rows in _batches(wires, pixels):
            centre = wires.centre_px[rows]
            fine = np.rint((centre + (1.5 - pixels / 2)) * SUBPIXELS).astype(np.int32)
            first = fine // SUBPIXELS - 1
            shape = fine % SUBPIXELS
            if sizes:
                bulge = 3 * camera.radial_per_px2 * (centre - side_px / 2) ** 2 + ahead_bulge
                size = np.minimum(np.abs(bulge) / MAGNIFICATION_STEP + 0.5, sizes)
                shape += size.astype(np.int32) * SUBPIXELS
            presence = wires.presence[rows]
            drawn = (presence > 0) & (first > -pixels) & (first < side_px)
            start = ((first + margin) * side_stride + (ahead + margin) * ahead_stride)[drawn]
            shape, presence = shape[drawn], presence[drawn]
            parity = (wires.numbers[rows, None] % 2).astype(np.float32)
            phase = ((wires.crimp[rows] + (parity + family)) * (CRIMP_STEPS / 2))[drawn].astype(np.int32)
            gain = (1 + look.wire_spread * wires.tone[rows])[drawn]
            weights = finish.take(phase % CRIMP_STEPS, axis=0) * gain[:, None]
            sign = np.broadcast_to(1 - 2 * parity, drawn.shape)[drawn, None]

            cover = covers.take(shape, axis=0)
            behind = strips[start]
            change = np.einsum("nc,nck->nk", weights, sections.take(shape, axis=0))
            change -= cover * behind
            ends = np.flatnonzero(presence < 1)
            change[ends] *= presence[ends, None]
            if family == WARP:
                cover[ends] *= presence[ends, None]
                under[start] += cover * sign
            else:
                change *= 1 - np.clip(under[start] * sign, 0, 1)
            strips[start] = behind + change


def _strips(plane: Plane, pixels: int, stride: int) -> Plane:
    """A writable view whose row n is the short run of pixels that starts at flat index n."""
    shape = (plane.size - (pixels - 1) * stride, pixels)
    return as_strided(plane, shape, (plane.itemsize, stride * plane.itemsize))


def _batches(wires: Wires, pixels: int) -> list[NDArray[np.int64]]:
    """Sets of wires that cannot overlap each other, each small enough to stay in the CPU's cache."""
    most = max(1, 80_000 // (wires.place.shape[1] * pixels))
    rows = np.arange(len(wires.numbers))
    odd, regular = wires.numbers % 2 == 1, rows < wires.regular
    groups = (rows[~regular], rows[regular & odd], rows[regular & ~odd])
    return [group[n : n + most] for group in groups for n in range(0, len(group), most)]


@lru_cache(maxsize=8)
def _across(look: Look, width_px: float, sizes: int) -> tuple[Plane, Plane]:
    """Per magnification and subpixel: each pixel's exact cover, and its matte and its glossy light."""
    widths = width_px * (1 + math.copysign(MAGNIFICATION_STEP, look.distortion) * np.arange(sizes + 1))
    pixels = math.ceil(widths.max()) + 1
    bounds = np.linspace(-1, 1, 129)
    at = (bounds[1:] + bounds[:-1]) / 2
    matte = 1 - look.roundness * (1 - np.sqrt(1 - at**2))
    lines = HIGHLIGHT_AT[look.highlight]
    glossy = sum(np.exp(-0.5 * ((at - line) * len(lines) / look.gloss_width) ** 2) for line in lines)
    centres = pixels / 2 - 0.5 + np.arange(SUBPIXELS) / SUBPIXELS
    radii = widths[:, None, None] / 2
    edges = (np.arange(pixels + 1) - centres[:, None]) / radii
    tables = []
    for profile in (np.ones_like(at), matte, glossy):
        integral = np.concatenate([[0], np.cumsum(profile)]) * (bounds[1] - bounds[0])
        table = np.diff(np.interp(edges, bounds, integral)) * radii
        tables.append(table.reshape(-1, pixels).astype(np.float32))
    return tables[0], np.stack(tables[1:], axis=1)


def _along(look: Look, fill: float, family: int) -> Plane:
    """Matte and glossy brightness from one knuckle, down under the next wire, to the following knuckle."""
    place = (np.arange(CRIMP_STEPS) + 0.5) * 2 / CRIMP_STEPS
    height = (1 + np.cos(np.pi * place)) / 2
    level = np.cos(np.pi * place) ** 2  # a ring light glints where the wire lies level
    shade = 1 - look.shadow * np.exp(-(((place - 1) / (0.9 * fill)) ** 2))
    matte = (1 - look.gloss) * (1 - look.crimp * (1 - height ** (look.knuckle / 2)))
    glint = level**look.knuckle * (0.35 + 0.65 * height)
    glossy = look.gloss * (1 - min(1, 1.6 * look.crimp) * (1 - glint))
    brightness = look.wire_level if look.light == "front" else look.silhouette_level
    brightness *= look.weft_level if family == WEFT else 1
    return np.asarray(np.stack([matte, glossy], axis=1) * (brightness * shade[:, None]), np.float32)
