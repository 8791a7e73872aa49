import random
import statistics
from dataclasses import replace
from datetime import timedelta
from itertools import pairwise

import pytest

from models.recipe import DEFAULT_RECIPE, load_recipe
from service.records import RollDetails, Setup
from service.statistics import control
from tests.service.entries import MESH, START, entry, stretch

pytestmark = pytest.mark.both_databases

TEN = Setup("10-mesh", DEFAULT_RECIPE.version, "m1", 0.086, True)


def measure(store, pitches_mm, setup=TEN, first=0, roll_id=1):
    tiles = [
        stretch(
            number,
            mesh=replace(MESH, warp_pitch_mm=pitch_mm),
            setup=setup,
            started=START + timedelta(seconds=number),
            ended=START + timedelta(seconds=number + 1),
        )
        for number, pitch_mm in enumerate(pitches_mm, first)
    ]
    store.commit(entry(roll_id, stretches=tiles), {})


def warp_pitch(client, query=""):
    answer = client.get(f"/statistics/control?{query}").json()
    return answer, answer["charts"][0]


def test_the_limits_are_those_of_nists_example(client, store):
    """NIST/SEMATECH e-Handbook, 6.3.2.2. Each value is a subgroup's mean, after one that fills none."""
    values = [49.6, 47.6, 49.9, 51.3, 47.8, 51.2, 52.6, 52.4, 53.6, 52.1]
    measure(store, [99] + [value + offset for value in values for offset in (-1, 0, 1)])
    answer, chart = warp_pitch(client, "points=11")
    assert (answer["subgroup_size"], answer["subgroups"][0]["along_mm"], chart["max_mm"]) == (3, 100, 99)
    assert chart["values_mm"] == values
    limits = chart["lower_limit_mm"], chart["centre_mm"], chart["upper_limit_mm"]
    assert limits == pytest.approx((45.8159, 50.81, 55.8041), abs=1e-4)


def test_capability_tells_the_short_term_from_a_step_between_rolls(client, store):
    measure(store, first := [2.54, 2.54, 2.55, 2.55] * 5)
    store.open_roll(RollDetails())
    measure(store, second := [2.60, 2.60, 2.61, 2.61] * 5, first=20, roll_id=2)
    answer, chart = warp_pitch(client)
    within, overall = 0.01 / 1.128, statistics.stdev(first + second)
    assert chart["specification"] == {"nominal_mm": 2.54, "low_mm": 2.413, "high_mm": 2.667, "derived": False}
    expected = {"cp": 0.254 / 6 / within, "cpk": 0.092 / 3 / within}
    expected |= {"pp": 0.254 / 6 / overall, "ppk": 0.092 / 3 / overall}
    assert chart["capability"] == pytest.approx(expected, abs=1e-4)
    aperture = answer["charts"][2]
    assert (aperture["no_capability"], aperture["out_of_control"]) == ("no_variation", [])
    assert aperture["specification"]["derived"]


def test_shared_frames_do_not_flatter_the_sigma_and_a_spike_is_marked(client, store):
    chance = random.Random(1)
    noise = [chance.gauss(0, 0.01) for _ in range(1001)]
    measure(store, [2.54 + (one + other) / 2**0.5 for one, other in pairwise(noise)])
    assert warp_pitch(client)[1]["sigma_within_mm"] == pytest.approx(0.01, rel=0.07)
    measure(store, [2.9], first=502)
    _, chart = warp_pitch(client)
    assert (len(chart["values_mm"]), chart["out_of_specification"]) == (200, 1)
    assert 100 in chart["out_of_control"]


@pytest.mark.parametrize(
    ("setup", "count", "reason"),
    [
        (replace(TEN, calibrated=False), 30, "uncalibrated"),
        (replace(TEN, recipe_version="gone"), 30, "no_limits"),
        (TEN, 24, "too_few"),
        (TEN, 1, "too_few"),
    ],
)
def test_no_capability_comes_with_its_reason(client, store, setup, count, reason):
    measure(store, [2.54 + number % 3 / 100 for number in range(count)], setup)
    _, chart = warp_pitch(client)
    assert (chart["capability"], chart["no_capability"]) == (None, reason)
    assert (chart["upper_limit_mm"] is None) == (count == 1)


def test_products_and_scales_are_never_mixed(client, store):
    rescaled = Setup("10-mesh", load_recipe(None, 0.09).version, "m1", 0.09, True)
    measure(store, [1.0] * 2, None)
    measure(store, [2.0] * 3, replace(TEN, calibrated=False), first=2)
    measure(store, [3.0] * 4, TEN, first=5)
    measure(store, [4.0] * 5, rescaled, first=9)
    answer, chart = warp_pitch(client)
    assert ([one["stretches"] for one in answer["products"]], answer["unattributed"]) == ([5, 4, 3], 2)
    assert (chart["values_mm"], chart["specification"]["nominal_mm"]) == ([4] * 5, 2.54)
    assert warp_pitch(client, f"recipe_version={TEN.recipe_version}")[1]["values_mm"] == [3] * 4
    assert warp_pitch(client, "calibrated=false")[1]["values_mm"] == [2] * 3
    assert warp_pitch(client, "along_to_mm=700")[1]["values_mm"] == [3] * 2
    listed = client.get("/rolls/1/stretches").json()["items"]
    assert [(one["recipe"], one["calibrated"]) for one in listed[1:3]] == [(None, None), ("10-mesh", False)]
    assert store.resume().stretches[-1].setup == rescaled


def test_past_the_limit_all_is_charted_and_the_latest_make_the_figures(client, store, monkeypatch):
    monkeypatch.setattr(control, "MAX_STRETCHES", 2)
    for first, pitches_mm in (0, [1.0]), (900, [2.0] * 3), (3600, [3.0] * 15), (7200, [4.0, 5.0, 9.0]):
        measure(store, pitches_mm, first=first)
    answer, chart = warp_pitch(client, "points=10")
    assert (answer["charted"], answer["stretches"], answer["subgroup_size"]) == (22, 2, 3)
    assert (chart["values_mm"], chart["min_mm"], chart["mean_mm"]) == ([1.75, 3, 6], 5, 7)
    assert [one["along_mm"] for one in answer["subgroups"]] == [0, 360_000, 720_000]
    assert answer["subgroups"][-1]["until"] == answer["product"]["until"] == "2026-03-01T08:00:03Z"
    assert answer["figures_since"] == "2026-03-01T08:00:01Z"
    assert warp_pitch(client, f"until={answer['figures_since']}")[1]["mean_mm"] == 3.5


def test_short_stretches_that_pass_the_limit_are_not_said_to_be_charted(client, store, monkeypatch):
    monkeypatch.setattr(control, "MAX_STRETCHES", 2)
    tiles = [stretch(n, along_mm=(50.0 * n, 50.0 * n + 50), setup=TEN) for n in range(4)]
    store.commit(entry(1, stretches=tiles), {})
    assert client.get("/statistics/control").json()["charted"] == 0
    measure(store, [2.5], first=4)
    answer, chart = warp_pitch(client)
    assert (answer["charted"], answer["figures_since"], chart["values_mm"]) == (1, None, [2.5])


def test_rolls_that_run_side_by_side_keep_their_own_moving_ranges(client, store):
    for roll_id in (1, 2, 3):
        at = [START + timedelta(seconds=second) for second in range(8)]
        meshes = [replace(MESH, warp_pitch_mm=roll_id + second // 2 % 2 / 100) for second in range(8)]
        tiles = [stretch(n, id=f"{roll_id}-{n}", mesh=meshes[n], setup=TEN, started=at[n]) for n in range(8)]
        store.commit(entry(roll_id, stretches=tiles), {})
        store.open_roll(RollDetails())
    assert warp_pitch(client)[1]["sigma_within_mm"] == pytest.approx(0.01 / 1.128)


def test_a_short_stretch_is_left_out_only_at_the_rolls_end(client, store):
    tiles = [stretch(0, along_mm=(70.0, 100.0)), stretch(1), stretch(2, along_mm=(200.0, 214.0))]
    store.commit(entry(1, stretches=[replace(tile, setup=TEN) for tile in tiles]), {})
    assert [one["along_mm"] for one in warp_pitch(client)[0]["subgroups"]] == [70, 100]
