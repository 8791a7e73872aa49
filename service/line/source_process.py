"""The source's process: frames from a camera, a folder or the simulator into the ring."""

import dataclasses
import time
from contextlib import closing
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING

import cv2

from acquisition.frame import Source, SourceError
from acquisition.ring import FrameRing
from models.recipe import DEFAULT_RECIPE, Recipe
from service.line.child import Board, Failure
from service.station import Camera, Folder, Simulator, Speed, Station

if TYPE_CHECKING:
    from acquisition.simulator import Roll

POLL_S = 0.1
# A restarted camera numbers its frames from the next multiple of this, so the break travels with the frames.
RUN_FRAMES = 1 << 40
DEFAULT_M_PER_MIN = 0.4


def feed(pipe: Connection, station: Station, recipe: Recipe, ring: FrameRing, board: Board) -> None:
    cv2.setNumThreads(1)  # the other cores are the inspection's
    settings = station.source
    if isinstance(settings, Camera):
        from acquisition.camera.discovery import find_producer

        find_producer(settings.cti)  # unlike a missing camera, a missing producer will not turn up
    try:
        with closing(_open(station, recipe, ring.offered)) as source:
            board.source_down = False
            pipe.send("open")
            while not (board.ready or board.stopping):
                time.sleep(POLL_S / 4)
            _pump(source, ring, board, replay=isinstance(settings, Folder))
    except SourceError as error:
        pipe.send(Failure(str(error), passing=isinstance(settings, Camera)))


def _pump(source: Source, ring: FrameRing, board: Board, replay: bool) -> None:
    first = 0 if replay else -(-ring.offered // RUN_FRAMES) * RUN_FRAMES
    expected = ring.offered if replay else 0  # a restarted replay goes on where it was
    while not board.stopping:
        try:
            frame = source.read(POLL_S)
        except EOFError:
            return
        if frame is None:
            continue
        missing, expected = frame.index - expected, frame.index + 1
        frame = dataclasses.replace(frame, index=first + frame.index)
        if replay:
            while not ring.wait_for_room(frame, POLL_S):
                if board.stopping:
                    return
            frame = dataclasses.replace(frame, arrived_s=time.monotonic())
        board.received += 1
        taken = ring.put(frame)
        board.lost += missing + (not taken or frame.pixels is None)


def _open(station: Station, recipe: Recipe, next_file: int) -> Source:
    """Each source is imported only where it is used: a camera's libraries are heavy."""
    settings = station.source
    if isinstance(settings, Folder):
        from acquisition.folder import FolderSource

        return FolderSource(settings.path, settings.fps, next_file)
    if isinstance(settings, Camera):
        from acquisition.camera.source import GenicamSource

        return GenicamSource(settings)
    set_m_per_min = station.position.m_per_min if isinstance(station.position, Speed) else DEFAULT_M_PER_MIN
    return _simulate(settings, recipe, set_m_per_min if settings.m_per_min is None else settings.m_per_min)


def simulated_roll(settings: Simulator, recipe: Recipe) -> "Roll":
    from acquisition.simulator import Roll, Weave

    mesh = recipe.mesh or DEFAULT_RECIPE.mesh
    assert mesh
    try:
        return Roll(
            Weave(mesh.warp_pitch_mm, mesh.weft_pitch_mm, mesh.wire_mm),
            settings.seed,
            defects_per_m=settings.defects_per_m,
            width_mm=settings.size_px[0] * recipe.mm_per_px,
        )
    except ValueError as error:
        raise SourceError(f"the simulator cannot start: {error}") from error


def _simulate(settings: Simulator, recipe: Recipe, m_per_min: float) -> Source:
    from acquisition.simulator import Look, SimulatedSource

    return SimulatedSource(
        simulated_roll(settings, recipe),
        Look(mm_per_px=recipe.mm_per_px, light=settings.light),
        fps=settings.fps,
        size_px=settings.size_px,
        m_per_min=m_per_min,
        frames=settings.frames,
        loop_mm=settings.loop_mm,
        buffers=29 if settings.loop_mm else 4,  # a Mako's; frames that are rendered late would only go stale
    )
