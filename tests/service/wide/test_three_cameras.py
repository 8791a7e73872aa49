"""The whole service with three small cameras."""

import cv2
import pytest

from acquisition.simulator import Defect, Look, Roll, render
from service.launch import launch
from tests.service.running import alarms, child, client, finished, raised, station, stretches

SIZE_PX, VIEW_MM = (640, 384), (55.04, 33.024)
ACROSS_MM = {"left": 0, "middle": 40, "right": 80}


def cameras(**own):
    return "".join(
        f'\n[[cameras]]\nname = "{name}"\nacross_mm = {across_mm}\n{own.get(name, "")}'
        for name, across_mm in ACROSS_MM.items()
    )


def test_folders_in_step_give_one_record_for_a_defect_in_an_overlap_or_across_all_views(tmp_path):
    defects = [Defect("hole", (40, 50), (42, 53)), Defect("missing_weft", (95, 100), (-50, 200))]
    roll, scales = Roll(defects=defects), {"left": 0.086, "middle": 0.086, "right": 0.09}
    for name, across_mm in ACROSS_MM.items():
        (tmp_path / name).mkdir()
        for step in range(12):
            along_mm, look = 12 * step + 25 * (name == "middle"), Look(mm_per_px=scales[name])
            pixels = render(roll, look, along_mm, SIZE_PX, step, across_mm).pixels
            cv2.imwrite(
                str(tmp_path / name / f"{step}.png"), pixels[::-1, ::-1] if name == "left" else pixels
            )
    text = '[source]\nkind = "folder"\nfps = 100\n[position]\nkind = "trigger"\nmm_per_frame = 12' + cameras(
        left='path = "left"\nmesh_moves = "down"',
        middle='path = "middle"\nalong_mm = 25',
        right='path = "right"\ncalibration = { mm_per_px = 0.09, date = 2027-01-01 }',
    )
    with launch(*station(tmp_path, text)) as service, client(service) as api:
        status = finished(service)
        assert [(one["name"], one["frames"]["inspected"]) for one in status["cameras"]] == [
            (name, 12) for name in ACROSS_MM
        ]
        hole, weft = sorted(service.get("/api/v1/defects")["items"], key=lambda one: one["along_mm"])
        assert (hole["class"], weft["class"]) == ("hole", "missing_weft")
        assert (hole["along_mm"], hole["across_mm"]) == pytest.approx((45, 47.5), abs=2.5)
        assert (weft["along_mm"], weft["width_mm"]) == pytest.approx((97.5, 80 + 640 * 0.09), abs=4)
        found = stretches(service)
        assert not any(one["reason"] for one in found)
        assert found[-1]["along_to_mm"] == pytest.approx(11 * 12 + VIEW_MM[1])

        picture = api.get("/live", params={"camera": "right"}).json()
        assert (picture["camera"], picture["mm_per_px"], picture["along_mm"]) == ("right", 0.09, 132)
        assert (api.get("/live").json()["camera"], api.get("/live").json()["along_mm"]) == ("middle", 157)
        assert "left, middle, right" in api.get("/live/image", params={"camera": "top"}).text
        assert (
            'wiresight_camera_frames_inspected_total{camera="left"} 12'
            in api.get(f"{service.url}/metrics").text
        )


def test_a_narrow_roll_passes_and_a_killed_camera_costs_only_its_lane(tmp_path):
    source = f"size_px = {list(SIZE_PX)}\nloop_mm = 60\nfps = 5\nm_per_min = 4.5\ndefects_per_m = 0"
    text = f'[modbus]\nport = 0\n[source]\nkind = "simulator"\n{source}\nedges_mm = [6, 72]{cameras()}'
    with launch(*station(tmp_path, text)) as service, client(service) as api:

        def run_on():
            from_mm = service.wait_for(lambda status: status["plc"]["ok"])["position_mm"] or 0
            return service.wait_for(lambda status: (status["position_mm"] or 0) > from_mm + 45)

        status = run_on()
        assert [one["state"] for one in status["cameras"]] == ["inspecting", "inspecting", "outside"]
        assert (status["state"], status["verdict"]) == ("inspecting", "pass")
        api.post("/rolls", json={}).raise_for_status()
        assert not any(one["reason"] for one in stretches(service, 1))
        assert not [one for one in alarms(service) if one["severity"] == "fault"]
        run_on()

        child(service, "source-1").kill()
        status = service.wait_for(lambda status: status["state"] == "fault" and not status["plc"]["ready"])
        assert status["reason"].startswith("camera left: ")
        assert [one["state"] for one in status["cameras"][:2]] == ["fault", "inspecting"]
        assert raised(service, "source_down")["subject"] == "left"
        run_on()
        api.post("/rolls", json={}).raise_for_status()
        found = stretches(service, 2)
        assert all(one["length_known"] for one in found)
        assert (found[0]["reason"], found[-1]["reason"]) == (None, None)
        missed = {
            (lane["camera"], lane["reason"]) for one in found for lane in one["lanes"] if lane["reason"]
        }
        assert missed == {("left", "source_down")}

        run_on()
        sheet = 'name = "finer"\nmm_per_px = 0.087\n[mesh]\ncount = 10\nwire_mm = 0.5'
        number = api.post("/recipes", content=sheet).raise_for_status().json()["number"]
        api.post(f"/recipes/{number}/activate").raise_for_status()
        run_on()
        assert api.get("/live", params={"camera": "left"}).json()["mm_per_px"] == 0.087
        child(service, "inspection").kill()
        service.wait_for(lambda status: status["restarts"]["inspection"])
        run_on()
        assert not stretches(service, 3)[-1]["reason"]
        assert service.get("/api/v1/defects")["items"] == []
