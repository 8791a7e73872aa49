"""What works on pictures: inspect, upload, teach, calibrate, replay and doctor."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import httpx2

from acquisition.simulator import Look
from benchmarks.features.timing import Line, command_ms, cpu_ms, served_ms
from benchmarks.interfaces import frame
from benchmarks.replay import CANDIDATE
from service.launch import launch
from tests.drawn_targets import board
from tests.scenes import FULL_FRAME

FILES, DRAWN, STEP_MM = 100, 5, 100
TENTH_PX = (648, 344)  # of a full frame's area
STATION = f"""
source = {{kind = "folder", path = "frames", fps = 1000}}
position = {{kind = "trigger", mm_per_frame = {STEP_MM}}}
api = {{port = 0}}
"""


def lines(folder: Path) -> Iterator[Line]:
    cv2.setNumThreads(1)
    run = partial(command_ms, folder)
    yield "--help", run("--help"), None
    bare = [sys.executable, "-c", "import cv2, onnxruntime"]
    yield "  peer: Python importing OpenCV and ONNX Runtime", cpu_ms(lambda: subprocess.run(bare)), None

    drawn = [frame(along_mm=number * STEP_MM) for number in range(DRAWN)]
    frames = _write(folder / "frames", drawn, FILES)
    one_ms, ten_ms, all_ms = (run("inspect", *frames[:count], verdict=True) for count in (1, 10, FILES))
    yield "inspect, 1 and 10 PNGs", one_ms, ten_ms
    yield "inspect, 10 and 100 PNGs", ten_ms, all_ms
    yield "  peer: decoding them", *(cpu_ms(partial(_decode, frames[:count])) for count in (10, FILES))

    good = [frame((512, 512), defects_per_m=0, along_mm=number * STEP_MM) for number in range(50)]
    taught = _write(folder / "good", good, len(good))
    yield "teach, 5 and 50 of 512×512", *(run("teach", *taught[:n], "--out", f"taught{n}") for n in (5, 50))
    shots = _write(folder / "target", [board("chessboard", 6, Look(), FULL_FRAME)], 10)
    yield (
        "calibrate, 1 and 10 pictures",
        *(run("calibrate", *shots[:n], "--chessboard", "6") for n in (1, 10)),
    )

    yield _upload(folder, frame(TENTH_PX), drawn[0])
    (folder / "candidate.toml").write_text(CANDIDATE)
    replay = partial(run, "replay", "--recipe", "candidate.toml", "--limit", verdict=True)
    yield "replay, --limit 5 and 50", replay("5"), replay("50")
    yield "doctor, a station", run("doctor", "--config", "station.toml", verdict=True), None


def _upload(folder: Path, *pictures) -> Line:
    """The service also leaves the records that are replayed."""
    (folder / "station.toml").write_text(STATION)
    with launch("run", "--config", folder / "station.toml") as service:
        service.wait_for(lambda status: status["state"] == "finished")
        with httpx2.Client(base_url=f"{service.url}/api/v1", trust_env=False, timeout=60) as api:

            def send(png: bytes) -> None:
                api.post("/inspect", files={"file": png}).raise_for_status()

            sends = [partial(send, cv2.imencode(".png", pixels)[1].tobytes()) for pixels in pictures]
            sends[0]()
            return "POST /inspect, a tenth of a frame and a frame", *(
                served_ms(service, one) for one in sends
            )


def _write(folder: Path, pictures: list, count: int) -> list[Path]:
    folder.mkdir()
    pngs = [cv2.imencode(".png", pixels)[1].tobytes() for pixels in pictures]
    paths = [folder / f"{number}.png" for number in range(count)]
    for number, path in enumerate(paths):
        path.write_bytes(pngs[number % len(pngs)])
    return paths


def _decode(paths: list[Path]) -> None:
    for path in paths:
        cv2.imread(path, cv2.IMREAD_GRAYSCALE)
