"""GenicamSource against a producer and a camera that other people wrote."""

import subprocess
import sys
import time
from contextlib import closing
from importlib.resources import files
from pathlib import Path

import pytest
from pydantic import ValidationError

from acquisition.camera.settings import CameraSettings
from acquisition.camera.source import GenicamSource
from acquisition.frame import SourceError
from tests.rig import namespace, producer
from tests.rig.namespace import isolated

VIKY = str(files("genicam") / "viky.cti")


def frames(count, **settings):
    with closing(GenicamSource(CameraSettings(**settings))) as source:
        read = (source.read(30) for _ in range(count))
        return [(frame.index, frame.pixels.shape, frame.pixels.any()) for frame in read if not frame.fault]


@isolated
def test_viky_is_chosen_by_id_serial_number_or_index():
    for camera in "VikyTL_DEV_green", "2", 0:
        assert frames(2, cti=VIKY, camera=camera, trigger="free") == [(n, (800, 800), True) for n in range(2)]
    region = {"trigger": "fixed", "fps": 50, "region_px": (0, 0, 320, 200)}
    assert frames(1, cti=VIKY, camera=0, **region) == [(0, (200, 320), True)]


@isolated
def test_what_viky_cannot_do_is_refused_by_name():
    refusals = {
        "several cameras match.* 1: VikyTL_DEV_green .serial 1.": {"camera": None},
        "camera = 3 is none of these: 0: VikyTL_DEV_red": {"camera": 3},
        "trigger: this camera has no TriggerMode": {"trigger": "line1"},
        "pixel_format: .* it allows RGBa8, Mono8": {"pixel_format": "Mono12"},
        "fps: .* it allows 1 to 200": {"trigger": "fixed", "fps": 500},
    }
    for message, settings in refusals.items():
        with pytest.raises(SourceError, match=message):
            frames(1, **{"cti": VIKY, "camera": 0, "trigger": "free"} | settings)


@isolated
def test_the_aravis_camera_runs_on_sfnc_names():
    namespace.insist()
    camera = subprocess.Popen(["timeout", "120", "arv-fake-gv-camera-0.8", "--interface", "127.0.0.1"])
    settings = {"cti": str(producer.build()), "region_px": (8, 4, 128, 64), "exposure_us": 2000}
    try:
        while ":0F74 " not in Path("/proc/net/udp").read_text():  # until it listens on port 3956
            time.sleep(0.05)
        fixed = frames(160, trigger="fixed", fps=200, **settings)  # its ids start 135 short of the wrap
        software = frames(3, trigger="software", **settings)
    finally:
        camera.terminate()
        camera.wait()
    assert {frame[1:] for frame in fixed + software} == {((64, 128), True)}
    assert 140 < fixed[-1][0] < 1000
    assert [index for index, *_ in software] == [0, 1, 2]


def test_a_missing_or_broken_producer_is_named(tmp_path, monkeypatch):
    (tmp_path / "broken.cti").write_text("not a library")
    monkeypatch.setenv("GENICAM_GENTL64_PATH", str(tmp_path))
    problems = {
        "other.cti": "other.cti is not in GENICAM_GENTL64_PATH, which holds broken.cti",
        str(tmp_path / "other.cti"): "there is no file",
        "broken.cti": "broken.cti cannot be loaded",
    }
    for cti, message in problems.items():
        with pytest.raises(SourceError, match=message):
            GenicamSource(CameraSettings(cti=cti))


@pytest.mark.parametrize("settings", [{"trigger": "fixed"}, {"trigger": "line1", "fps": 20}])
def test_fps_must_suit_the_trigger(settings):
    with pytest.raises(ValidationError, match="fps"):
        CameraSettings(**settings)


def test_the_settings_load_without_harvesters():
    check = "import sys, acquisition.camera.settings; print('harvesters' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "False\n"
