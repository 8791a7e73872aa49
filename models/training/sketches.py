"""Mesh drawn with no physics, so that the nets learn the defects and not the simulator's way of drawing them.

Here wires end anywhere, a hole is rubbed out, an extra wire lies off centre and a band may shift the
lattice. Only warp defects are drawn; transposing makes the weft ones. Lengths are pitches from the middle.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from models.findings import NORMAL
from models.training.scenes import SCENE_PITCHES, Scene

Plane = NDArray[np.float32]
Places = NDArray[np.float64]

REACH = 12  # wires on either side of the middle
STEPS = 128  # table entries for each pitch


def sketched_scene(rng: np.random.Generator, label: str) -> Scene:
    """`label` is normal, hole or one of the two warp classes."""
    pitch_px, fill = rng.uniform(10, 14), rng.triangular(0.08, 0.2, 0.52)
    axis = np.linspace(
        -SCENE_PITCHES / 2, SCENE_PITCHES / 2, round(SCENE_PITCHES * pitch_px), dtype=np.float32
    )
    skew, shear = (
        np.radians([rng.triangular(-6, 0, 6), rng.triangular(-2, 0, 2)]) * (rng.random() < 0.8)
    ).tolist()
    across, along = axis + skew * axis[:, None], axis[:, None] - (skew + shear) * axis
    warps, wefts = np.arange(-REACH, REACH + 1) + rng.uniform(-0.5, 0.5, (2, 1))
    warps, wefts = (
        places + rng.uniform(-1, 1, len(places)) * rng.uniform(0, 0.04) for places in (warps, wefts)
    )
    profile = rng.uniform(0, 0.9), rng.uniform(0.3, 2)
    warp = _wires(across, warps, fill, pitch_px, profile)
    weft = _wires(along, wefts, min(fill * 1.3 ** rng.triangular(-1, 0, 1), 0.52), pitch_px, profile)

    gone = mask = np.zeros(across.shape, bool)
    if label == "hole":
        gone = mask = _blob(rng, across, along)
    elif label != NORMAL:
        endless = rng.random() < 0.5
        changed, left, right = _fault(rng, label, warps, fill, endless)
        length = np.inf if endless else 1.6 * 12 ** rng.random()
        stretch = np.abs(along - (0 if endless else length * rng.uniform(-0.5, 0.5))) < length / 2
        warp = np.where(stretch, _wires(across, changed, fill, pitch_px, profile), warp)
        mask = stretch & (across > left + fill / 2) & (across < right - fill / 2)
    elif rng.random() < 0.35:
        gone = across < rng.uniform(-5, 3)  # beyond the roll's edge

    crimp = np.cos(np.pi * (across - float(warps[0]))) * np.cos(np.pi * (along - float(wefts[0])))
    crimp *= rng.triangular(0, 0, 0.5) * (rng.random() < 0.7)
    warp, weft = warp * (1 + crimp), weft * (1 - crimp) * 1.4 ** rng.triangular(-1, 0, 1)
    overlap = rng.choice([0, 0, rng.uniform(-0.3, 1)])  # a crossing is darker or brighter than one wire
    wire = (np.maximum(warp, weft) + float(overlap) * np.minimum(warp, weft)) * ~gone
    return Scene(label, _light(rng, wire), mask.astype(np.uint8))


def _wires(place: Plane, wires: Places, fill: float, pitch_px: float, profile: tuple[float, float]) -> Plane:
    """One family's brightness, 0 to 1. `profile` is how deeply and how sharply a wire is shaded."""
    distance = np.abs(np.arange(-REACH, REACH, 1 / STEPS) - wires[:, None]).min(axis=0)
    cover = np.clip((fill / 2 - distance) * pitch_px + 0.5, 0, 1)
    shade = 1 - profile[0] * np.minimum(distance / (fill / 2 + 0.5 / pitch_px), 1) ** (2 * profile[1])
    table: Plane = (cover * shade).astype(np.float32)
    return table.take(((place + REACH) * STEPS).astype(np.int32), mode="clip")


def _fault(
    rng: np.random.Generator, label: str, warps: Places, fill: float, endless: bool
) -> tuple[Places, float, float]:
    """The wires with the fault, and the two intact wires that bound it."""
    missing = label.startswith("missing")
    cells = int(rng.choice([2, 2, 2, 3, 4] if missing else [1, 1, 2, 3, 4, 5]))
    first = REACH - cells // 2
    before, after = warps[: first + 1], warps[first + cells :]
    left, right = before[-1], after[0]
    if missing:
        inside = np.empty(0)
        shifted = left + (right - left) * rng.uniform(0.85, 1.1)
    else:
        spacing = rng.uniform(min(max(0.3, fill + 0.05), 0.7), 0.76)
        gaps = max(cells + 1, int(np.ceil(cells / 0.76)), int(cells / spacing))
        shifted = left + gaps * spacing
    if endless and rng.random() < 0.5:
        after, right = after + shifted - right, shifted
    if not missing:
        inside = np.linspace(left, right, gaps + 1)[1:-1]
        inside += rng.triangular(-1, 0, 1, len(inside)) * (0.22 if gaps == 2 else 0.05) * (1 - fill)
    return np.concatenate([before, inside, after]), left, right


def _blob(rng: np.random.Generator, across: Plane, along: Plane) -> NDArray[np.bool_]:
    """An oval or a box, smooth or ragged, that takes at least one crossing."""
    radius = rng.uniform(0.9, 6) if rng.random() < 0.3 else rng.uniform(0.9, 2.5)
    half_x, half_y = np.clip(radius * 1.4 ** rng.uniform(-1, 1, 2), 0.9, 6.5).tolist()
    power = float(rng.choice([2, 2, 3, 20]))
    reach = (np.abs(across / half_x) ** power + np.abs(along / half_y) ** power) ** (1 / power)
    return np.asarray(reach < 1 + np.abs(_clouds(rng, 14, len(across))) * rng.triangular(0, 0, 0.4))


def _light(rng: np.random.Generator, wire: Plane) -> NDArray[np.uint8]:
    side = len(wire)
    contrast = rng.triangular(35, 170, 230)
    ground = rng.uniform(0, 245 - contrast)
    texture = _clouds(rng, int(rng.integers(8, 80)), side) * rng.triangular(0, 0, 0.1)
    grey = ground + contrast * (wire * (1 + texture * 1.5) + texture.T)
    grey *= 1 + _clouds(rng, int(rng.integers(2, 7)), side) * rng.triangular(0, 0, 0.2)
    for _ in range(int(rng.triangular(0, 0, 12))):  # dust
        x, y = rng.integers(side, size=2).tolist()
        cv2.circle(grey, (x, y), int(rng.integers(2)), ground + contrast * rng.random(), -1)
    blurred = cv2.GaussianBlur(grey, (5, 5), rng.triangular(0.2, 0.4, 1.2))
    noise = rng.standard_normal(wire.shape, np.float32) * (contrast * rng.triangular(0, 0.01, 0.1))
    return np.asarray((blurred + noise).clip(0, 255), np.uint8)


def _clouds(rng: np.random.Generator, knots: int, side_px: int) -> Plane:
    coarse = rng.standard_normal((knots, knots), np.float32)
    return np.asarray(cv2.resize(coarse, (side_px, side_px), interpolation=cv2.INTER_CUBIC), np.float32)
