"""The inspection process crashes, hangs, gives NaN, loses its bundle or its GPU, or cannot keep up."""

import shutil

import numpy as np
import onnx
import pytest

from acquisition.simulator import Defect, Look, Roll, render
from models.bundle import SHIPPED_SEGMENTER, Manifest, save_bundle
from service.launch import launch
from tests import toy_nets
from tests.service.running import (
    SIMULATOR,
    alarms,
    child,
    cleared,
    client,
    finished,
    more_frames,
    raised,
    running,
    station,
    stretches,
    unknown_gaps,
    write_frames,
)

MESH = "[mesh]\ncount = 10\nwire_mm = 0.5\n"
FOLDER = 'recipe = "recipe.toml"\n[source]\nkind = "folder"\npath = "frames"'

# Puts the GPU's code on the CPU, behind a card that works while a file exists.
FAKE_CARD = """
import pathlib, models, models.providers as providers, models.sessions as sessions, onnxruntime

class OnCard(sessions.BoundSession):
    def __init__(self, bundle, provider):
        super().__init__(bundle, "cpu")

    def run(self, crops):
        if not pathlib.Path({card!r}).exists():
            raise RuntimeError("CUDA failure 999: unknown error")
        return super().run(crops)

providers.BoundSession, providers.nvidia_card_present = OnCard, lambda: True
onnxruntime.preload_dlls = lambda: None
"""


def reasons(service, roll_id=1):
    return {stretch["reason"] for stretch in stretches(service, roll_id)} - {None}


def test_a_crash_and_a_hang_are_mended_and_their_length_is_known(tmp_path):
    with launch(*station(tmp_path, SIMULATOR.replace("m_per_min = 3", "m_per_min = 9"))) as service:
        more_frames(service)
        child(service, "inspection").kill()
        assert "exit code -9" in cleared(service, "inspection_down")["message"]

        hung = child(service, "inspection")
        hung.suspend()
        status = service.wait_for(lambda status: status["state"] == "fault")
        assert ("hung" in status["reason"], status["verdict"]) == (True, None)
        status = more_frames(service)
        assert (running(hung), status["restarts"], status["approximate"]) == (
            False,
            {"source": 0, "inspection": 2},
            False,
        )
        assert cleared(service, "inspection_down")["times"] == 2
        assert unknown_gaps(service) == []


def test_a_corrupt_bundle_is_a_fault_until_it_is_mended_and_no_roll_reads_as_whole(tmp_path):
    graph = shutil.copytree(SHIPPED_SEGMENTER, tmp_path / "bundle") / "model.onnx"
    (tmp_path / "recipe.toml").write_text(f'{MESH}[models]\nsegmenter = "bundle"')
    with (
        launch(*station(tmp_path, f'recipe = "recipe.toml"\n{SIMULATOR}')) as service,
        client(service) as api,
    ):
        more_frames(service)
        sound = graph.read_bytes()
        graph.write_bytes(sound[:1000])
        child(service, "inspection").kill()
        service.wait_for(lambda status: "bundle" in (status["reason"] or ""))
        assert api.get(f"{service.url}/readyz").status_code == 503
        assert api.post("/rolls/1/close").json()["length_known"] is False
        assert unknown_gaps(service, 2) == ["restart"]
        assert raised(service, "inspection_down")["active"]

        graph.write_bytes(sound)
        assert more_frames(service)["roll_id"] == 2
        cleared(service, "inspection_down")
        service.wait_for(lambda _: stretches(service, 2)[-1]["inspected"])
        assert unknown_gaps(service, 1) == unknown_gaps(service, 2) == ["restart"]


def overflowing_bundle(folder):
    """It passes the self-test, and gives NaN for a picture with white in it."""
    model = toy_nets.graph("segmenter")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(240), "limit"))
    model.graph.node[1].CopyFrom(onnx.helper.make_node("Add", ["grey", "nothing"], ["seen"]))
    for kind, inputs, output in (
        ("Sub", ["root", "root"], "nothing"),
        ("Sqrt", ["room"], "root"),
        ("Sub", ["limit", "grey"], "room"),
    ):
        model.graph.node.insert(1, onnx.helper.make_node(kind, inputs, [output]))
    manifest = Manifest(
        arch="toy", task="segmenter", classes=toy_nets.CLASSES, input_px=toy_nets.SIDE, pitch_px=None
    )
    save_bundle(folder, manifest, model.SerializeToString(), model.SerializeToString())


@pytest.mark.parametrize("whole_frame", [False, True])
def test_a_net_that_gives_nan_never_passes_mesh(tmp_path, whole_frame):
    overflowing_bundle(tmp_path / "bundle")
    nets = f'[models]\nsegmenter = "bundle"\nwhole_frame = {str(whole_frame).lower()}'
    (tmp_path / "recipe.toml").write_text(MESH + nets)
    holed = render(Roll(defects=[Defect("hole", (15, 25), (15, 25))]), Look(), 0, (512, 448)).pixels
    holed[holed > np.percentile(holed, 90)] = 255
    write_frames(tmp_path, [holed])
    with launch(*station(tmp_path, FOLDER)) as service:
        assert finished(service)["restarts"]["inspection"] == 0
        assert "not a number" in cleared(service, "net_error")["message"]
        found = [defect["class"] for defect in service.get("/api/v1/defects")["items"]]
        assert (found, reasons(service)) == (([], {"net_error"}) if whole_frame else (["hole"], set()))


@pytest.mark.parametrize("provider", ["auto", "cuda"])
def test_a_lost_gpu_falls_back_only_where_the_station_allows(tmp_path, monkeypatch, provider):
    (card := tmp_path / "card").touch()
    (tmp_path / "sitecustomize.py").write_text(FAKE_CARD.format(card=str(card)))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with launch(*station(tmp_path, f'provider = "{provider}"\n{SIMULATOR}\ndefects_per_m = 30')) as service:
        assert service.wait_for(lambda status: status["nets"]["runs"])["provider"] == "cuda"
        card.unlink()
        assert "CUDA failure" in raised(service, "inspection_down")["message"]
        if provider == "auto":
            assert "run on the CPU" in raised(service, "gpu_unused")["message"]
        else:
            service.wait_for(lambda status: "nvidia-smi" in (status["reason"] or ""))
            card.touch()
        assert more_frames(service)["provider"] == ("cpu" if provider == "auto" else "cuda")
        cleared(service, "inspection_down")
        assert reasons(service) <= {"restart", "lost"}


def test_frames_that_come_too_fast_are_counted_and_booked(tmp_path):
    line = '[source]\nkind = "simulator"\nfps = 1000\nm_per_min = 1000\nloop_mm = 100\nframes = 2000'
    with launch(*station(tmp_path, line)) as service:
        frames = finished(service)["frames"]
        assert frames["lost"] > 0
        assert frames["inspected"] + frames["lost"] == 2000
        assert "lost" in reasons(service)
        assert "faster than they are inspected" in cleared(service, "frames_lost")["message"]
        cleared(service, "over_budget")
        assert alarms(service, "inspection_down") == []
