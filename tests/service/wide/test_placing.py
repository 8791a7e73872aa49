"""Cameras with their own clocks, counts and mishaps over one moving roll, held to its true position."""

import random
from dataclasses import dataclass, replace

import pytest

from acquisition.frame import Frame
from acquisition.simulator import Look, Loop, Roll
from models.findings import Inspection
from service.line.wide.inspector import TIE_S
from service.line.wide.placing import Placing
from service.line.wide.pulses import NEAR_MM
from service.roll.motion import ImageMotion
from service.roll.position import Encoder, SetSpeed, Told
from service.station import Station

GOOD = Inspection("pass", 0.0)


def station(count, position, **source):
    cameras = [{"name": f"c{n}", "across_mm": 150 * n, "camera": f"{n}"} for n in range(count)]
    modbus = {"writers": ["127.0.0.1"]}
    return Station(source={"kind": "genicam", **source}, position=position, cameras=cameras, modbus=modbus)


@dataclass
class Shot:
    lane: int
    frame: Frame
    true_mm: float
    turn_s: float  # a camera's first frame lets the others' go before it
    first: bool
    steady: bool  # the camera's last few frames had no mishap


def shots(rng, lane, exposures, skew_s, mishaps):
    """`exposures` are times and true places. Lane 0 has no mishap in the first half, nor lane 1 later."""
    lag_s, zero_s, rate = rng.uniform(0, skew_s), rng.uniform(-1e4, 1e4), 1 + rng.uniform(-5e-5, 5e-5)
    index, away, calm, first, arrived_s, turn_s = -1, rng.randrange(6) * bool(lane), 0, True, 0.0, 0.0
    for number, (at_s, true_mm) in enumerate(exposures):
        half = (number - len(exposures) / 2) * (1 if lane == 0 else -1)
        fate = rng.choice(mishaps) if (lane > 1 or half > 8) and rng.random() < 0.1 else None
        calm = 0 if fate or away else calm + 1
        if fate == "restart":
            index, away, first, zero_s = -1, rng.randrange(1, 8), True, rng.uniform(-1e4, 1e4)
        if away or fate == "deaf":
            away = max(away - 1, 0)
            continue
        index += 1
        if fate != "lost":
            late_s = rng.uniform(0, 3 * skew_s) * (fate == "late" and index > 2) + rng.uniform(0, skew_s / 20)
            arrived_s = max(arrived_s, at_s + lag_s + late_s)
            turn_s = max(turn_s, arrived_s + TIE_S * first * (number > 0 or lane > 0))
            yield Shot(
                lane, Frame(None, index, zero_s + at_s * rate, arrived_s), true_mm, turn_s, first, calm > 3
            )
            first = False


def errors_mm(placing, new_odometer, all_shots):
    """Of the frames that were placed. Track is never lost, and a camera that has settled is always placed."""
    found = []
    for shot in sorted(all_shots, key=lambda shot: shot.turn_s):
        if shot.first:
            placing.forget(shot.lane, new_odometer())
        point, gap, lost = placing.place(shot.lane, shot.frame, GOOD)
        assert (gap, lost) == (None, False)
        assert point or not shot.steady
        found += [point.travel_mm - shot.true_mm] if point else []
    return [error_mm - found[0] for error_mm in found]


@pytest.mark.parametrize(
    ("step_mm", "least_s", "skew_s"), [(20, 2.0, 0.2), (20, 0.1, 0.025), (0.13, 0.02, 0.02)]
)
def test_cameras_that_count_their_own_frames_agree_on_the_pulse(step_mm, least_s, skew_s):
    def encoder():
        return Encoder(step_mm, 0.086, 94)

    settings = station(4, {"kind": "trigger", "mm_per_frame": step_mm})
    for seed in range(25):
        rng, at_s, slow_s, pulses = random.Random(seed), 0.0, 0.0, []
        for pulse in range(120):
            stops = rng.random() < 0.03 and step_mm > 1
            slow_s = 2.0 if stops else 0.6 * slow_s  # it takes some pulses to gather speed
            at_s += max(least_s * rng.uniform(1, 1.5), slow_s) + stops * rng.uniform(0, 60)
            pulses.append((at_s, pulse * step_mm))
        mishaps = "lost", "deaf", "restart", "late"
        taken = [shot for lane in range(4) for shot in shots(rng, lane, pulses, skew_s, mishaps)]
        errors = errors_mm(Placing(settings, [encoder() for _ in range(4)], 2.54), encoder, taken)
        assert max(map(abs, errors)) <= (2 * NEAR_MM if step_mm < NEAR_MM else 1e-6), seed


def test_cameras_on_their_own_clocks_share_a_set_speed():
    settings = station(3, {"kind": "speed", "m_per_min": 3}, trigger="fixed", fps=5)
    for seed in range(25):
        rng, taken = random.Random(seed), []
        for lane, phase_s in enumerate(rng.uniform(0, 0.2) for _ in range(3)):
            exposures = [(at_s := phase_s + n / 5, 50 * at_s) for n in range(150)]
            taken += shots(rng, lane, exposures, 0.01, ("lost", "restart", "late"))
        errors = errors_mm(
            Placing(settings, [SetSpeed(50) for _ in range(3)], 2.54), lambda: SetSpeed(50), taken
        )
        assert max(map(abs, errors)) < 1.5, seed


def test_image_motion_goes_on_when_its_leader_falls_silent_and_cameras_do_not_drift_apart():
    settings = station(2, {"kind": "image", "max_m_per_min": 0.5}, trigger="fixed", fps=20)
    loop = Loop(Roll(defects=()), Look(), 60, (256, 384))
    scales = 0.086, 0.086 * 1.02  # the second is badly calibrated
    placing, places = Placing(settings, [ImageMotion(mm, 2.54, 8.3) for mm in scales], 2.54), {}
    for number in range(400):
        lane, at_s = number % 2, number / 40
        if lane or not 200 < number < 240:
            frame = Frame(loop.pixels(7 * at_s), number // 2, at_s, at_s)
            point, _, lost = placing.place(lane, frame, GOOD)
            assert not lost
            places[number] = point and point.travel_mm
    assert places[199] == pytest.approx(7 * 199 / 40, abs=0.2)
    assert places[399] == pytest.approx(7 * 399 / 40, abs=1)
    assert places[399] - places[398] == pytest.approx(7 / 40, abs=0.1)


def test_the_plcs_reading_places_every_camera_and_a_stale_one_places_none():
    placing = Placing(station(2, {"kind": "plc_speed"}, trigger="fixed", fps=5), [Told(), Told()], 2.54)
    frame = Frame(None, 0, 0, 0)
    found = [
        placing.place(n % 2, replace(frame, travel_mm=mm), GOOD)
        for n, mm in enumerate((70, 72, 71, 90, None))
    ]
    assert [place.point and place.point.travel_mm for place in found] == [0, 2, 1, 20, None]
    assert [place.lost for place in found] == [False] * 4 + [True]


def test_a_camera_that_nobody_can_place_takes_over_only_after_a_gap():
    def encoder():
        return Encoder(20, 0.086, 94)

    placing = Placing(station(2, {"kind": "trigger", "mm_per_frame": 20}), [encoder(), encoder()], 2.54)
    assert placing.place(0, Frame(None, 0, 0, 0), GOOD).point
    later = [placing.place(1, Frame(None, n, 3 * n, 30 + 3 * n), GOOD) for n in range(2)]
    assert [(place.point, place.lost) for place in later] == [(None, False), (None, True)]
