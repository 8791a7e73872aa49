"""The compiled loops against plain NumPy and OpenCV, and their code on disk."""

import importlib.util

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.anomaly.mesh.departures import departures
from models.anomaly.mesh.repeats import _middle_two
from models.calibration.optics import Optics
from models.compiled import PREPARING, UNKEPT, _say_once
from models.gauge.cells import grow, join
from models.gauge.fits import robust_fit
from models.gauge.lattice import find_lattice
from models.gauge.pieces import greys_at
from models.gauge.ranks import FEW, sampled
from models.gauge.ridges import _sum_strips
from models.gauge.wires import Wires

seeds = st.integers(0, 2**32).map(np.random.default_rng)
sides = st.integers(4, 70)
quick = settings(max_examples=40)


def noise(rng, *shape):
    return rng.integers(0, 256, shape, np.uint8)


@quick
@given(seeds, sides, sides, st.integers(1, 9), st.booleans())
def test_strips_are_sums_over_two_halves(rng, more_rows, columns, half, bright):
    image = noise(rng, 2 * half + more_rows - 4, columns)
    tops = sorted({*range(0, len(image) - 2 * half, half), len(image) - 2 * half})
    sums = np.array([image[top : top + 2 * half].sum(axis=0, dtype=np.uint16) for top in tops])
    assert np.array_equal(_sum_strips(image, half, bright), sums if bright else ~sums)


@quick
@given(seeds, st.integers(2, 200))
def test_the_nearest_sighting_is_found_however_unevenly_they_lie(rng, count):
    places = np.sort(rng.integers(0, 8, count) * 200 + 100 * rng.random(count) ** 3)
    strip, u = (places // 200).astype(int), places % 200
    wires = Wires(strip, u, u, u, u, u, np.arange(8.0), (100, 9))
    asked = rng.integers(0, 12, 50), rng.uniform(-10, 110, 50)
    distances = np.abs(places - (asked[0] * 200 + asked[1])[:, None])
    assert np.array_equal(wires.nearest(*asked), distances.argmin(axis=1))


@quick
@given(seeds)
def test_outliers_do_not_pull_a_fit(rng):
    terms, true = rng.uniform(-1000, 1000, (3, 500)), rng.normal(size=4)
    values = true[0] + true[1:] @ terms + rng.normal(0, 0.01, 500)
    values[:10] += 50
    weights, variance = robust_fit(list(terms), values)
    basis = np.array([np.ones(490), *terms[:, 10:]])
    assert weights == pytest.approx(np.linalg.lstsq(basis.T, values[10:])[0], abs=1e-3)
    assert variance == pytest.approx(0.01**2 * np.linalg.inv(basis @ basis.T)[-1, -1], rel=0.6)


def test_places_outside_the_picture_read_its_border():
    image, places = np.arange(12, dtype=np.uint8).reshape(3, 4), np.array([-1e9, 1, 1e9])
    assert greys_at(image, places, places, np.array([0.0]), np.array([0.0])).tolist() == [[0, 5, 11]]


@quick
@given(seeds, sides, sides)
def test_repeats_beyond_the_picture_may_be_light_or_dark(rng, rows, columns):
    image, shifts = noise(rng, rows, columns), rng.integers(-80, 80, (4, 2)) // rng.integers(1, 40)
    four = [
        np.pad(image, 80, constant_values=grey)[80 + dy :, 80 + dx :][:rows, :columns]
        for (dx, dy), grey in zip(shifts, (255, 0, 255, 0), strict=True)
    ]
    tiles = np.array([[x0, x1, 0, 0, 0, rows, 0, 0] for x0, x1 in ((0, 3), (3, columns))])
    found = _middle_two(image, tiles, np.tile(shifts.ravel(), (2, 1)))
    assert np.array_equal(found, np.sort(four, axis=0)[1:3])


@quick
@given(seeds, sides, sides, st.integers(1, 6), st.integers(1, 6))
def test_departures_are_what_no_shift_within_the_slack_explains(rng, rows, columns, slack_x, slack_y):
    image, low, high = (cv2.resize(noise(rng, 4, 4), (columns, rows)) for _ in range(3))
    slack = np.ones((2 * slack_y + 1, 2 * slack_x + 1), np.uint8)
    pairs = (cv2.erode(low, slack), image), (image, cv2.dilate(high, slack)), (low, cv2.dilate(image, slack))
    outside, sure = departures(image, low, high, slack_x, slack_y)
    assert np.array_equal(outside, np.maximum(cv2.subtract(image, high), cv2.subtract(low, image)))
    assert np.array_equal(sure, np.max([cv2.subtract(*pair) for pair in pairs], axis=0))


@quick
@given(seeds, sides, sides, st.integers(1, 9), st.integers(1, 9))
def test_growing_and_joining_look_only_where_they_matter(rng, rows, columns, by_x, by_y):
    cells = (rng.random((rows, columns)) < 3 / (rows * columns)).view(np.uint8)
    kernel = np.ones((2 * by_y + 1, 2 * by_x + 1), np.uint8)
    assert np.array_equal(grow(cells, by_x, by_y), cv2.dilate(cells, kernel))
    closed = cv2.morphologyEx(np.pad(cells, 20), cv2.MORPH_CLOSE, kernel)
    assert np.array_equal(join(cells, by_x, by_y), closed[20:-20, 20:-20])


@pytest.mark.parametrize("wires", [200, 205, 256])
def test_a_sample_of_many_sightings_has_every_wire(wires):
    sightings = np.tile(np.arange(wires), 220)
    assert len(sampled(sightings)) < FEW
    assert len(set(sampled(sightings))) == wires


@pytest.mark.parametrize("distortion_pct", range(-90, -10, 10))
def test_a_senseless_distortion_gives_no_senseless_pitch(distortion_pct):
    pixels = (np.indices((200, 200)) % 20 < 4).any(axis=0) * np.uint8(200)
    lattice = find_lattice(pixels, 20, 20, 4, Optics((200, 200), distortion_pct))
    assert lattice is None or 10 < lattice.warp.pitch < 40


@pytest.fixture
def start(tmp_path, monkeypatch, caplog):
    """Loads a loop as a new process would, and returns what that says."""
    monkeypatch.setattr("models.compiled._loops", [])
    source = tmp_path / "doubling.py"
    source.write_text("from models.compiled import compiled\n@compiled\ndef twice(n: int): return 2 * n\n")

    def start():
        spec = importlib.util.spec_from_file_location("builtins", source)
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        _say_once.cache_clear()
        caplog.clear()
        assert module.twice(21) == 42
        return caplog.messages

    return start


def test_a_torn_file_of_machine_code_is_written_anew(tmp_path, start):
    assert [start(), start()] == [[PREPARING], []]
    (code,) = tmp_path.rglob("*.nbc")
    code.write_bytes(b"")
    assert [start(), start()] == [[PREPARING], []]
    assert code.stat().st_size


def test_with_no_folder_for_machine_code_every_start_says_what_to_do(tmp_path, monkeypatch, start):
    (tmp_path / "__pycache__").touch()  # a file in a folder's place stops root too
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "__pycache__"))
    assert [start(), start()] == [[UNKEPT], [UNKEPT]]
