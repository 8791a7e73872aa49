"""What `acquisition.frame.Source` promises, held against every source."""

import time
from contextlib import closing, contextmanager
from itertools import pairwise

import cv2
import numpy as np
import pytest

from acquisition.camera.settings import CameraSettings
from acquisition.camera.source import GenicamSource
from acquisition.folder import FolderSource
from acquisition.frame import SourceError
from acquisition.simulator import SimulatedSource
from tests.rig import producer
from tests.rig.mako import emulated_mako
from tests.rig.namespace import isolated
from tests.rig.scenes import chart

WIDTH, HEIGHT, FRAMES = 320, 200, 4
PATIENCE_S = 30


def keeps_the_contract(opened, finite):
    """`opened(fps)` gives a source whose picture changes with each exposure, and has at least FRAMES."""
    with opened(fps=10) as source:
        time.sleep(0.25)  # exposures start with the first read, so this loses none
        frames, pictures = [], set()
        for _ in range(FRAMES):
            frame = source.read(PATIENCE_S)
            assert frame.arrived_s <= time.monotonic()
            assert (frame.fault, frame.pixels.dtype, frame.pixels.shape) == (None, np.uint8, (HEIGHT, WIDTH))
            picture = frame.pixels.tobytes()
            time.sleep(0.15)  # the next exposure comes and goes
            assert frame.pixels.tobytes() == picture
            frames.append(frame)
            pictures.add(picture)
        assert [frame.index for frame in frames] == list(range(FRAMES))
        assert len(pictures) == FRAMES
        for before, after in pairwise(frames):
            assert after.exposed_s - before.exposed_s == pytest.approx(0.1, abs=1e-4)
            assert after.arrived_s > before.arrived_s
        for _ in range(2 * finite):
            with pytest.raises(EOFError):
                source.read(PATIENCE_S)
        source.close()  # closing twice is harmless

    with opened(fps=0.01) as source:
        assert source.read(PATIENCE_S).index == 0
        assert [source.read(timeout_s) for timeout_s in (0, 0.05)] == [None, None]


def test_folder(tmp_path):
    with pytest.raises(SourceError, match="no PNG"):
        FolderSource(tmp_path, 10)
    for number in range(FRAMES):
        cv2.imwrite(str(tmp_path / f"{number}.png"), chart(number)[:HEIGHT, :WIDTH])
    keeps_the_contract(lambda fps: closing(FolderSource(tmp_path, fps)), finite=True)


def test_simulator():
    def opened(fps):
        return closing(SimulatedSource(fps=fps, size_px=(WIDTH, HEIGHT), frames=FRAMES))

    with pytest.raises(SourceError, match="fps"):
        opened(0)
    keeps_the_contract(opened, finite=True)


@isolated
def test_camera():
    @contextmanager
    def opened(fps):
        region_px = 0, 0, WIDTH, HEIGHT
        settings = CameraSettings(cti=str(producer.build()), trigger="fixed", fps=fps, region_px=region_px)
        with emulated_mako(), closing(GenicamSource(settings)) as source:
            yield source

    with pytest.raises(SourceError, match="no file"):
        GenicamSource(CameraSettings(cti="nowhere/aravis.cti"))
    keeps_the_contract(opened, finite=False)
