"""The whole path: encoder pulses, camera, UDP, ring, inspection, database, REST."""

import pytest

from acquisition.simulator import Defect, Roll
from tests.rig.namespace import isolated
from tests.rig.station import running_station

MM_PER_FRAME = 20
VIEW_MM = 1088 * 0.086
ROLL = Roll(defects=[Defect("hole", (110, 122), (60, 75)), Defect("missing_weft", (170, 175), (40, 140))])


def settled(service, inspected):
    return service.wait_for(lambda status: status["frames"]["inspected"] == inspected)


def eventually(service, path, reached):
    service.wait_for(lambda _: reached(service.get(path)), timeout_s=30)
    return service.get(path)


@isolated
def test_pulses_become_defects_losses_are_booked_and_a_dead_camera_comes_back():
    with running_station(ROLL, 500, MM_PER_FRAME, first_block_id=65530) as (mako, service):
        mako.spoil(*["sent"] * 11, *["lost"] * 6, "torn")
        mako.pulse(20, 0.1)
        assert settled(service, 13)["frames"]["lost"] == 7

        length_mm = 19 * MM_PER_FRAME + VIEW_MM
        rolls = eventually(
            service, "/api/v1/rolls", lambda page: page["items"][0]["length_mm"] > length_mm - 1
        )
        assert rolls["items"][0]["length_mm"] == pytest.approx(length_mm, abs=1)
        assert rolls["items"][0]["uninspected_mm"] == pytest.approx(8 * MM_PER_FRAME - VIEW_MM, abs=10)

        found = sorted(service.get("/api/v1/defects")["items"], key=lambda defect: defect["along_mm"])
        truths = ROLL.defects_between(0, length_mm)
        assert [defect["class"] for defect in found] == [truth.label for truth in truths]
        for defect, truth in zip(found, truths, strict=True):
            centre_mm = sum(truth.along_mm) / 2, sum(truth.across_mm) / 2
            assert (defect["along_mm"], defect["across_mm"]) == pytest.approx(centre_mm, abs=3)

        mako.plug(False)
        assert "does not answer" in service.wait_for(lambda status: status["state"] == "fault")["reason"]
        mako.reboot()
        mako.plug(True)
        service.wait_for(lambda _: mako.state()["acquiring"])
        mako.pulse(2, 0.1)
        assert settled(service, 15)["state"] in ("inspecting", "idle")
