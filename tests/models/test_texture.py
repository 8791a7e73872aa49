"""The taught texture's compiled loops against OpenCV, with which stored recipes' values were measured."""

import cv2
import numpy as np
import pytest

from models.anomaly.texture.cues import Layout
from models.anomaly.texture.layers import CROWDING, UNIT, layers
from models.anomaly.texture.shifts import find_shifts
from models.anomaly.texture.windows import FINER, window_means
from models.compiled import compiled_if_used
from tests.materials import picture

SIZES = [(64, 64), (65, 127), (190, 67), (158, 131)]


def overlap(tile, x, y):
    (rows, columns), left, right = tile.shape, max(-x, 0), max(x, 0)
    return np.s_[0 : rows - y, left : columns - right], np.s_[y:, right : columns - left]


def differences(tile, shifts):
    total = np.zeros(tile.shape, np.uint16)
    for x, y in shifts.tolist():
        difference = cv2.absdiff(*(tile[part] for part in overlap(tile, x, y)))
        border = y // 2, y - y // 2, abs(x) // 2, abs(x) - abs(x) // 2
        total += cv2.copyMakeBorder(difference, *border, cv2.BORDER_REFLECT)
    return cv2.pyrDown(total)


def best_match(tile, repeats):
    shape = cv2.pyrDown(tile).shape
    best, fits, partners = np.full(shape, 255.0**2), np.full(shape, np.inf), np.zeros(shape)
    for x, y, dx, dy in repeats.tolist():
        here, there = overlap(tile, int(x), int(y))
        height, width = tile[here].shape
        middle = there[1].start + (width - 1) / 2 + dx, y + (height - 1) / 2 + dy
        difference = cv2.absdiff(tile[here], cv2.getRectSubPix(tile, (width, height), middle))
        distance = cv2.pyrDown(np.square(difference, dtype=np.uint16))
        for rows, columns in (here, there):
            top, left = rows.start // 2, columns.start // 2
            at = np.s_[top : top + len(distance), left : left + distance.shape[1]]
            best[at], fits[at] = np.minimum(best[at], distance), np.minimum(fits[at], distance.mean() + 1)
            partners[at] += 1
    return np.sqrt(best * fits.min() / fits) * (partners / (2 * len(repeats))) ** CROWDING


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(("material", "kind"), [("diamond_mesh", "lattice"), ("twill_fabric", "cloth")])
def test_layers(material, kind, size):
    tile, layout = picture(material, 1, size, angle_deg=size[0]), Layout(kind=kind)
    shifts, found = find_shifts(tile, layout), layers(tile, layout)
    tone, grain, slip, repeat = found.planes[:4] / UNIT
    assert (tone == cv2.pyrDown(tile)).all()
    assert (grain == differences(tile, shifts.halves)).all()
    assert (slip == differences(tile, shifts.steps)).all()
    # A grey between pixels may round the other way.
    error = np.abs(repeat - best_match(tile, shifts.repeats))
    assert error.max() < 1
    assert error.mean() < (0.03 if kind == "lattice" else 0.001)
    assert found.means["repeat"] == pytest.approx(repeat.mean() / tile.mean())


@pytest.mark.parametrize("shape", [(32, 32), (33, 300), (300, 45)])
def test_window_means_hold_though_the_sums_wrap_round(shape):
    planes = np.random.default_rng(0).integers(0, 5 * 255 * UNIT, (2, *shape), np.int32)
    windows = np.array([(0, 0, 1, 1), (0, 0, 21, 21), (0, 1, 3, 31), (0, 1, 9, 9), (1, 1, 31, 3)])
    maps, ranges = window_means(planes, windows)
    for (layer, detail, *window), means, extremes in zip(windows.tolist(), maps, ranges, strict=True):
        plane = planes[layer].astype(float)
        expected = cv2.blur(plane, window)
        if detail:
            sums, counts = (
                cv2.boxFilter(values, -1, window, normalize=False, borderType=cv2.BORDER_CONSTANT)
                for values in (plane - cv2.blur(plane, (41, 41)), np.ones(shape))
            )
            expected = sums / np.sqrt(counts * np.prod(window))
        assert np.abs(means / FINER - expected).max() < 1
        assert extremes.tolist() == [means.min(), means.max()]


def test_shifts_are_the_repeat_to_a_fraction_of_a_pixel_and_half_of_it():
    y, x = np.mgrid[:128, :128]
    tile = (128 + 50 * (np.cos(2 * np.pi * x / 10.3) + np.cos(2 * np.pi * y / 8.8))).astype(np.uint8)
    repeats, _, halves = find_shifts(tile, Layout(kind="lattice"))
    for shifts, offset, within in (repeats[:, :2] + repeats[:, 2:], 0, 0.01), (halves, 0.5, 0.1):
        cells = shifts / (10.3, 8.8) - offset
        assert np.abs(cells - np.rint(cells)).max() < within


def test_a_mesh_recipe_does_not_wait_for_these_loops(monkeypatch):
    monkeypatch.setattr("models.compiled._loops", loops := [])
    compiled_if_used(overlap)
    assert not loops
