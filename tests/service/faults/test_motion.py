"""Faults of motion, from the encoder's pulses to the API. One step is 20 mm, and the first pulse shows 0."""

import numpy as np
import pytest

from acquisition.simulator import Defect, Roll
from tests.rig.namespace import isolated
from tests.rig.station import running_station
from tests.service.roll.passing import SIZE_PX, VIEW_MM, looped
from tests.service.running import alarms, cleared, everything, raised, stretches, unknown_gaps

STEP_MM, LOOP_MM = 20, 700
HOLES = [Defect("hole", (along_mm, along_mm + 8), (18, 26)) for along_mm in (120, 330)]
LAMP_OFF = 1000  # steps: no line gets so far by itself


def scene():
    picture = looped(Roll(defects=HOLES), LOOP_MM)
    return lambda position: picture(position * STEP_MM) * np.uint8(position < LAMP_OFF / 2)


def stop_and_reverse():
    """Each exposure is a step: forward for 100 mm, a stop, and back to 40 mm."""
    picture = looped(Roll(defects=HOLES[:1]), 300)
    return lambda position: picture(np.interp(position, [0, 10, 15, 21], [0, 100, 100, 40]))


def station():
    return running_station(None, None, STEP_MM, scene=scene, size_px=SIZE_PX)


def state(service, *names):
    return service.wait_for(lambda status: status["state"] in names)


def pulse(mako, service, *steps):
    """One at a time, so that a loaded machine loses none. Gives the books' position."""
    status = service.get("/api/v1/status")
    for step in steps:
        before = status["frames"]["inspected"]
        mako.pulse(steps=step)
        status = service.wait_for(lambda status, before=before: status["frames"]["inspected"] > before)
    return status["position_mm"]


def glanced(mako, service, count=1):
    before = mako.state()["glances"]
    service.wait_for(lambda _: mako.state()["glances"] >= before + count)


def holes_mm(service):
    return sorted(defect["along_mm"] for defect in everything(service, "/defects"))


def motion_alarms(service):
    return [one["kind"] for one in alarms(service) if one["kind"] in ("encoder_slip", "no_frames")]


def all_inspected(service, length_mm):
    service.wait_for(lambda _: stretches(service)[-1]["along_to_mm"] > length_mm - 1)
    items = stretches(service)
    assert items[-1]["along_to_mm"] == pytest.approx(length_mm, abs=1)
    return all(item["inspected"] for item in items)


@isolated
def test_jog_reverse_slip_and_ignored_pulses():
    with station() as (mako, service):
        assert pulse(mako, service, *[1] * 6) == 100
        assert pulse(mako, service, 0, -1, -1, -1) == pytest.approx(40, abs=0.5)
        assert pulse(mako, service, 0.4, 1, -0.7, 1, 1, 0.3) == pytest.approx(100, abs=0.5)
        assert all_inspected(service, 100 + VIEW_MM)
        assert (holes_mm(service), motion_alarms(service)) == (pytest.approx([124], abs=2), [])

        assert pulse(mako, service, 1.5, 1.5) == pytest.approx(160, abs=0.5)  # the wheel slips
        assert "for a count of 20.0 mm" in raised(service, "encoder_slip")["message"]
        pulse(mako, service, 1, 1, 1)
        cleared(service, "encoder_slip")

        mako.spoil("ignored")
        mako.pulse()
        service.wait_for(lambda _: mako.state()["ignored"])
        assert pulse(mako, service, 1) == pytest.approx(260, abs=0.5)
        service.wait_for(lambda _: alarms(service, "encoder_slip")[0]["active"])
        assert pulse(mako, service, 0, 0, 0, 1) == pytest.approx(280, abs=0.5)  # it chatters
        assert all_inspected(service, 280 + VIEW_MM)
        assert holes_mm(service) == pytest.approx([124, 334], abs=2)

        pulse(mako, service, 9, 1, 1, 1)  # further than the view
        service.wait_for(lambda _: unknown_gaps(service) == ["encoder_slip"])
        cleared(service, "encoder_slip")
        assert stretches(service)[-1]["inspected"]
        assert service.get("/api/v1/status")["approximate"]


@isolated
def test_a_standstill_a_silent_reverse_and_motion_with_no_frames():
    with station() as (mako, service):
        pulse(mako, service, *[1] * 5)
        for tremor in 0.02, -0.02, -1.5, 1.5:  # and then back and forth
            mako.move(tremor)
            glanced(mako, service)
        state(service, "idle")
        assert not [one for one in alarms(service) if one["severity"] == "fault"]
        mako.move(LAMP_OFF)
        assert state(service, "uninspectable")["reason"] == "dark"
        mako.move(-LAMP_OFF)
        state(service, "idle")
        assert pulse(mako, service, 1) == pytest.approx(100, abs=0.5)
        assert all_inspected(service, 100 + VIEW_MM)
        assert (holes_mm(service), motion_alarms(service)) == (pytest.approx([124], abs=2), [])

        for _ in range(3):
            glanced(mako, service)
            mako.move(1.5)
        assert "no pulse comes" in state(service, "fault")["reason"]
        assert raised(service, "no_frames")["severity"] == "fault"
        assert unknown_gaps(service) == ["no_frames"]
        state(service, "idle")  # the line has stopped, and may start again
        assert pulse(mako, service, 1, 1) == pytest.approx(230, abs=1)
        cleared(service, "no_frames")
        assert (unknown_gaps(service), stretches(service)[-1]["inspected"]) == (["no_frames"], True)
        assert holes_mm(service) == pytest.approx([124], abs=2)


@isolated
def test_a_set_speed_stops_and_reverses_with_the_line():
    position = 'kind = "speed"\nm_per_min = 3'  # 10 mm a frame
    source = 'trigger = "fixed"\nfps = 5'
    with running_station(
        None, None, 10, scene=stop_and_reverse, size_px=SIZE_PX, position=position, source=source, ready=False
    ) as (_, service):
        service.wait_for(lambda status: status["state"] == "idle" and status["frames"]["inspected"] > 10)
        start_mm = 40 - service.get("/api/v1/status")["position_mm"]  # where the roll's first frame lay
        assert all_inspected(service, 100 - start_mm + VIEW_MM)
        assert (holes_mm(service), motion_alarms(service)) == (pytest.approx([124 - start_mm], abs=2), [])
