"""The whole service, in its real processes, through its command line and REST."""

import json
import re
import signal
import socket
import subprocess
import sys
import time

import cv2
import httpx2
import numpy as np
import psutil
import pytest

from acquisition.simulator import Defect, Look, Roll, render
from models.providers import nvidia_card_present
from service.launch import launch
from tests.service.running import (
    SIMULATOR,
    child,
    client,
    finished,
    more_frames,
    running,
    station,
    stretches,
    unknown_gaps,
    wiresight,
    write_frames,
)

SIZE_PX = (640, 544)
VIEW_MM = 544 * 0.086
ROLL = Roll(defects=[Defect("hole", (51, 61), (14, 24)), Defect("missing_warp", (71, 132), (34, 39))])
REPLAY = (
    '[source]\nkind = "folder"\npath = "frames"\nfps = 1000\n[position]\nkind = "trigger"\nmm_per_frame = 20'
)


def test_a_folder_goes_to_verdicts_records_and_rest_and_its_roll_survives_a_restart(tmp_path):
    pictures = [render(ROLL, Look(), 20 * n, SIZE_PX, seed=n).pixels for n in range(13)]
    pictures[8:11] = [np.zeros_like(pictures[0])] * 3
    write_frames(tmp_path, (np.rot90(pixels) for pixels in pictures))
    (tmp_path / "frames" / "12.png").write_bytes(b"broken")
    command = station(tmp_path, f'mesh_moves = "left"\n{REPLAY}')
    with launch(*command) as service:
        status = finished(service)
        assert status["frames"].items() >= {"received": 13, "inspected": 12, "lost": 1}.items()
        assert status["nets"]["runs"] > 0
        assert 0 < status["latency_ms"]["p50"] <= status["latency_ms"]["p99"] <= status["latency_ms"]["max"]
        assert "12.png" in service.log

        defects = service.get("/api/v1/defects")["items"]
        places = {d["class"]: [d["along_mm"], d["across_mm"], d["length_mm"]] for d in defects}
        assert len(defects) == 2
        assert places["hole"] == pytest.approx([56, 19, 10], abs=2.6)
        assert places["missing_warp"] == pytest.approx([101.5, 36.5, 61], abs=2.6)
        tiles = stretches(service)
        missed = [(s["reason"], s["along_from_mm"], s["along_to_mm"]) for s in tiles if s["reason"]]
        assert missed == [
            ("dark", pytest.approx(140 + VIEW_MM), 220),
            ("unreadable", pytest.approx(220 + VIEW_MM), pytest.approx(240 + VIEW_MM)),
        ]

        with httpx2.Client(base_url=f"{service.url}/api/v1", trust_env=False, timeout=100) as api:
            assert api.get(f"/defects/{defects[0]['id']}/image").headers["content-type"].startswith("image/")
            upload = api.post("/inspect", content=cv2.imencode(".png", np.rot90(pictures[5]))[1].tobytes())
        assert [defect["class"] for defect in upload.json()["defects"]] == ["missing_weft"]
        assert service.get("/api/v1/status")["frames"] == status["frames"]
        assert service.get("/api/v1/defects")["items"] == defects

        second = wiresight(*command)
        assert (second.returncode, "another Wiresight is using" in second.stderr) == (2, True)
        assert service.stop() == 0

    with launch(*command) as service:
        assert finished(service)["frames"].items() >= {"inspected": 12, "lost": 1}.items()
        assert (service.get("/api/v1/defects")["items"], stretches(service)) == (defects, tiles)

    cv2.imwrite(str(tmp_path / "frames" / "0.png"), np.rot90(pictures[0] - pictures[0] // 9))
    with launch(*command) as service:
        finished(service)
        (roll,) = service.get("/api/v1/rolls")["items"]
        assert (roll["closed"], roll["length_known"], unknown_gaps(service)) == (None, False, ["restart"])
        defects = service.get("/api/v1/defects")["items"]
        assert sorted(defect["approximate"] for defect in defects) == [False, False, True, True]


def test_a_restarted_replay_goes_on_with_its_roll_and_its_defects(tmp_path):
    (tmp_path / "frames").mkdir()
    for numbers in (range(3), range(3, 7)):
        for n in numbers:
            cv2.imwrite(str(tmp_path / "frames" / f"{n}.png"), render(ROLL, Look(), 20 * n, SIZE_PX).pixels)
        with launch(*station(tmp_path, REPLAY)) as service:
            finished(service)
            roll, defects = service.get("/api/v1/rolls/1"), service.get("/api/v1/defects")["items"]
    assert (roll["length_mm"], roll["uninspected_mm"]) == (pytest.approx(120 + VIEW_MM), 0)
    assert sorted((d["class"], d["length_mm"]) for d in defects) == [
        ("hole", pytest.approx(10, abs=2.6)),
        ("missing_warp", pytest.approx(61, abs=2.6)),
    ]


def test_a_set_speed_with_no_frames_is_a_fault(tmp_path):
    with launch(*station(tmp_path, f'{SIMULATOR}\n[position]\nkind = "speed"\nm_per_min = 3')) as service:
        source = child(service, "source")
        source.suspend()
        assert service.wait_for(lambda status: "no frames" in (status["reason"] or ""))["state"] == "fault"
        source.resume()
        assert more_frames(service)["reason"] is None


def test_a_replay_outlasts_a_stalled_inspection_and_a_killed_source(tmp_path):
    write_frames(tmp_path, [np.zeros((64, 64), np.uint8)] * 600)
    with launch(*station(tmp_path, REPLAY.replace("1000", "200"))) as service:
        inspection = child(service, "inspection")
        inspection.suspend()
        counts = []  # until the ring is full and the source waits
        service.wait_for(
            lambda s: counts.append(s["frames"]["received"]) or counts.count(max(256, *counts)) > 2
        )
        child(service, "source").kill()
        inspection.resume()
        assert finished(service)["frames"].items() >= {"received": 600, "inspected": 600, "lost": 0}.items()


def test_a_replay_loses_no_file_to_a_killed_inspection_and_doubles_none_after_a_change_of_recipe(tmp_path):
    write_frames(tmp_path, [render(ROLL, Look(), 45, SIZE_PX).pixels] * 80)
    command = station(tmp_path, '[source]\nkind = "folder"\npath = "frames"\nfps = 40')
    with launch(*command) as service, client(service) as api:
        service.wait_for(lambda status: status["frames"]["inspected"])
        child(service, "inspection").kill()
        other = api.post("/recipes", content="[mesh]\ncount = 10\nwire_mm = 0.49").json()
        api.post(f"/recipes/{other['number']}/activate").raise_for_status()
        assert finished(service)["frames"].items() >= {"received": 80, "inspected": 80, "lost": 0}.items()
        roll = service.get("/api/v1/rolls/1")
        assert (roll["length_mm"], roll["uninspected_mm"]) == (pytest.approx(80 * VIEW_MM, abs=0.1), 0)
    with launch(*command) as service:
        finished(service)
        assert service.get("/api/v1/rolls/1") == roll


def test_image_motion_places_a_jogged_roll_and_does_not_guess_in_the_dark(tmp_path):
    places = [40 + 0.4 * n for n in (0, 1, 2, 3, 4, 4, 4, 3, 2, 3, 4, 5, 6)]
    pictures = [render(ROLL, Look(), mm, SIZE_PX, seed=n).pixels for n, mm in enumerate(places)]
    write_frames(tmp_path, pictures + [np.zeros_like(pictures[0])] * 4)
    with launch(
        *station(tmp_path, '[source]\nkind = "folder"\npath = "frames"\n[position]\nkind = "image"')
    ) as service:
        finished(service)
        assert sorted(d["class"] for d in service.get("/api/v1/defects")["items"]) == ["hole", "missing_warp"]
        assert stretches(service)[0]["along_to_mm"] == pytest.approx(2.4 + VIEW_MM, abs=0.05)
        assert unknown_gaps(service) == ["dark"]


def test_dead_children_are_restarted_and_booked_and_rolls_switch(tmp_path):
    with launch(*station(tmp_path, SIMULATOR)) as service:
        more_frames(service)
        for name in ("inspection", "source"):
            child(service, name).kill()
            service.wait_for(lambda status, name=name: f"{name} process" in " ".join(status["warnings"]))
            assert more_frames(service)["approximate"] == (name == "source")
        closed = httpx2.post(f"{service.url}/api/v1/rolls/1/close", trust_env=False, timeout=100).json()
        assert unknown_gaps(service) == ["source_down"]

        status = more_frames(service)
        assert (status["roll_id"], status["approximate"]) == (2, False)
        service.wait_for(lambda _: stretches(service, 2))
        assert stretches(service, 2)[0].items() >= {"along_from_mm": 0, "inspected": True}.items()
        assert service.get("/api/v1/rolls/1") == closed

        children = psutil.Process(service.process.pid).children()
        service.process.kill()
        for _ in range(600):
            if any(map(running, children)):
                time.sleep(0.1)
        assert not any(map(running, children))


def test_ctrl_c_drains_what_the_ring_holds(tmp_path):
    command = station(tmp_path, SIMULATOR)
    with launch(*command) as service:
        inspection = child(service, "inspection")
        inspection.suspend()
        held = service.get("/api/v1/status")["frames"]["received"] + 10
        service.wait_for(lambda status: status["frames"]["received"] >= held)
        for process in (*psutil.Process(service.process.pid).children(), service.process):
            process.send_signal(signal.SIGINT)
        inspection.resume()
        assert (service.process.wait(100), "Traceback" in service.log) == (0, False)
    with launch(*command) as service:
        more_frames(service)
        gap = next(stretch for stretch in stretches(service) if stretch["reason"] == "restart")
        assert gap["along_from_mm"] >= 5 * (held - 1) + 33


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[source]\nkind = 'simulator'\nfsp = 1", "did you mean fps?"),
        (REPLAY, "check the source's path"),
        (f"recipe = 'recipe.toml'\n{SIMULATOR}", "no manifest.json"),
        (f"data_dir = 'recipe.toml'\n{SIMULATOR}", "cannot be used"),
        (
            REPLAY.replace('"folder"\npath = "frames"\nfps = 1000', '"genicam"\ncti = "no/such.cti"'),
            "no file",
        ),
        pytest.param(
            f"provider = 'cuda'\n{SIMULATOR}",
            "cuda",
            marks=pytest.mark.skipif(nvidia_card_present(), reason="needs a machine with no NVIDIA card"),
        ),
    ],
    ids=["key", "folder", "bundle", "data_dir", "producer", "gpu"],
)
def test_what_cannot_start_says_why_in_its_last_line(tmp_path, text, message):
    (tmp_path / "recipe.toml").write_text("[mesh]\ncount = 10\nwire_mm = 0.5\n[models]\nsegmenter = 'none'")
    result = wiresight(*station(tmp_path, text))
    assert (result.returncode, "Traceback" in result.stderr) == (2, False)
    assert message in result.stderr.splitlines()[-1]


def test_a_busy_port_is_refused(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = wiresight(*station(tmp_path, SIMULATOR, taken.getsockname()[1]))
    assert result.returncode == 2
    assert result.stderr.endswith("Address already in use; choose another port\n")


def test_bench_accounts_for_every_frame():
    figures = json.loads(wiresight("bench", "--minutes", "0.02", "--json").stdout)
    assert figures["frames"]["inspected"] + figures["frames"]["lost"] == 59
    assert figures["share_with_findings"] >= 1 / 3
    assert figures["nets"]["runs"] > 0
    assert (figures["nets"]["parity"] is None) == (figures["provider"] == "cpu")
    assert all(figures["nets"][f"{name}_ms"]["runs"] for name in ("regions", "tiled_segmenter"))
    assert figures["holds_budget"] == (figures["latency_ms"]["p99"] <= 27.5 and not figures["frames"]["lost"])


def test_help_loads_nothing_heavy():
    code = (
        "import sys, service.cli; print(*{'numpy', 'pydantic', 'sqlalchemy', 'fastapi'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
    assert re.fullmatch(r"wiresight \d+\.\d+\.\d+\n", wiresight("--version").stdout)
