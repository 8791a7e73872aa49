"""Two emulated cameras on one encoder, through UDP to REST."""

import json
from contextlib import ExitStack
from functools import partial

import pytest

from acquisition.simulator import Defect, Roll
from service.launch import launch
from tests.rig import producer, scenes
from tests.rig.mako import emulated_mako, serial
from tests.rig.namespace import isolated
from tests.service.running import child, station, stretches

SIZE_PX, VIEW_MM, STEP_MM, ACROSS_MM = (640, 512), 44.032, 10, (0, 40)
ROLL = Roll(defects=[Defect("hole", (60, 70), (42, 52)), Defect("missing_weft", (225, 230), (-50, 150))])


@isolated
def test_a_camera_that_misses_pulses_and_is_restarted_rejoins_at_the_right_place(tmp_path):
    cti = json.dumps(str(producer.build()))
    text = f"""
        position = {{ kind = "trigger", mm_per_frame = {STEP_MM} }}
        source = {{ kind = "genicam", cti = {cti}, region_px = {[0, 0, *SIZE_PX]} }}
        cameras = [
            {{ name = "left", across_mm = {ACROSS_MM[0]}, camera = "{serial(1)}" }},
            {{ name = "right", across_mm = {ACROSS_MM[1]}, camera = "{serial(2)}" }},
        ]"""
    with ExitStack() as stack:
        left, right = (
            stack.enter_context(
                emulated_mako(
                    scene=partial(scenes.mesh, ROLL, 300, STEP_MM, SIZE_PX, across_mm), number=number
                )
            )
            for number, across_mm in enumerate(ACROSS_MM, 1)
        )
        service = stack.enter_context(launch(*station(tmp_path, text)))

        def pulse(count):
            wanted = left.state()["pulses"] + count
            left.pulse(count, 0.4)
            right.pulse(count, 0.4)
            return service.wait_for(lambda status: status["cameras"][0]["frames"]["inspected"] == wanted)

        service.wait_for(lambda status: status["state"] == "idle" and left.armed() and right.armed())
        right.spoil("sent", "sent", "ignored", "sent", "sent", "lost")
        pulse(9)
        service.wait_for(lambda status: status["cameras"][1]["frames"]["inspected"] == 7)
        right.plug(False)
        child(service, "source-2").kill()
        status = pulse(8)
        assert (status["state"], [one["state"] for one in status["cameras"]]) == (
            "fault",
            ["inspecting", "fault"],
        )
        right.miss_heartbeat()
        right.plug(True)
        service.wait_for(lambda status: status["state"] != "fault" and right.armed())
        pulse(7)
        service.wait_for(lambda _: service.get("/api/v1/rolls/1")["length_mm"] > 230 + VIEW_MM - 1)

        found = stretches(service)
        assert all(one["length_known"] for one in found)
        missed = [one for one in found if one["reason"]]
        assert (missed[0]["along_from_mm"], missed[-1]["along_to_mm"]) == pytest.approx((80 + VIEW_MM, 170))
        assert {tuple(lane["reason"] for lane in one["lanes"]) for one in missed} == {(None, "source_down")}
        defects = sorted(service.get("/api/v1/defects")["items"], key=lambda defect: defect["along_mm"])
        assert [defect["class"] for defect in defects] == ["hole", "missing_weft"]
        assert defects[1]["length_mm"] < 8 < 90 < defects[1]["width_mm"]
