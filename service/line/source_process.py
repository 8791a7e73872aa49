"""The source's process: frames from a camera, a folder or the simulator into the ring."""

import dataclasses
import time
from collections.abc import Callable
from multiprocessing.connection import Connection

import cv2

from acquisition.frame import Frame, Source, SourceError
from acquisition.ring import FrameRing
from models.recipe import Recipe
from service import posix
from service.line.child import Board, Failure, Feed
from service.plc.levels import levels
from service.station import Camera, Folder, Station

POLL_S, OUTPUTS_S = 0.1, 0.005
# A restarted camera numbers its frames from the next multiple of this, so the break travels with the frames.
RUN_FRAMES = 1 << 40
LONGEST_WAIT_S = 600.0  # for a camera, in one process: producers leak with each search


def patience_s(station: Station) -> tuple[float, float]:
    """How long the beat may stand still before the process counts as hung: while it opens, and after.

    A call to a dead camera takes up to 5 s, and a camera that is back within it loses no position.
    """
    return (30.0, 6.0) if isinstance(station.source, Camera) else (120.0, 10.0)


def feed(
    pipe: Connection, station: Station, lane: int, recipe: Recipe, ring: FrameRing, board: Board
) -> None:
    cv2.setNumThreads(1)  # the other cores are the inspection's
    view, own = station.views[lane], board.feeds[lane]
    settings = view.source
    if isinstance(settings, Camera):
        from acquisition.camera.discovery import find_producer

        find_producer(settings.cti)  # unlike a missing camera, a missing producer will not turn up
    source = None
    try:
        source = _open(station, lane, recipe, ring.offered, board, _Vigil(pipe, board, own).keep_waiting)
        own.source_down = False
        pipe.send("open")
        posix.return_freed_memory()
        while not (board.ready or board.stopping):
            own.source_beat += 1
            time.sleep(POLL_S / 4)
        _pump(_reader(source, view, board), ring, board, own, replay=isinstance(settings, Folder))
    except SourceError as error:
        pipe.send(Failure(str(error), passing=isinstance(settings, Camera)))  # before a close that may block
    finally:
        if source:
            source.close()


class _Vigil:
    """Waiting for a camera in a live process is cheaper than one start after another, and sooner ready."""

    def __init__(self, pipe: Connection, board: Board, own: Feed) -> None:
        self._pipe, self._board, self._own = pipe, board, own
        self._deadline_s = time.monotonic() + LONGEST_WAIT_S
        self._told: str | None = None

    def keep_waiting(self, reason: str) -> bool:
        self._own.source_beat += 1
        if reason != self._told:
            self._pipe.send(Failure(reason, passing=True))
            self._told = reason
        return not self._board.stopping and time.monotonic() < self._deadline_s


def _reader(source: Source, station: Station, board: Board) -> Callable[[], Frame | None]:
    """Only this process may talk to the camera, so it sets the output lines between its reads."""
    if not station.outputs:
        return lambda: source.read(POLL_S)
    from acquisition.camera.source import GenicamSource

    assert isinstance(source, GenicamSource)

    def read() -> Frame | None:
        source.show(levels(board.plc)._asdict())
        return source.read(OUTPUTS_S)

    return read


def _pump(read: Callable[[], Frame | None], ring: FrameRing, board: Board, own: Feed, replay: bool) -> None:
    first = 0 if replay else -(-ring.offered // RUN_FRAMES) * RUN_FRAMES
    expected = ring.offered if replay else 0  # a restarted replay goes on where it was
    while not board.stopping:
        own.source_beat += 1
        try:
            frame = read()
        except EOFError:
            return
        if frame is None:
            continue
        missing, expected = frame.index - expected, frame.index + 1
        frame = dataclasses.replace(frame, index=first + frame.index)
        if frame.glance:
            ring.put(frame)
            own.lost += missing + 1  # its index is the last exposure's: any that it adds never came
            continue
        if replay:
            while not ring.wait_for_room(frame, POLL_S):
                own.source_beat += 1
                if board.stopping:
                    return
            frame = dataclasses.replace(frame, arrived_s=time.monotonic())
        own.received += 1
        taken = ring.put(frame)
        own.lost += missing + (not taken or frame.pixels is None)


def _open(
    station: Station,
    lane: int,
    recipe: Recipe,
    next_file: int,
    board: Board,
    keep_waiting: Callable[[str], bool],
) -> Source:
    """Each source is imported only where it is used: a camera's libraries are heavy."""
    settings = station.views[lane].source
    if isinstance(settings, Folder):
        from acquisition.folder import FolderSource

        return FolderSource(settings.path, settings.fps, next_file)
    if isinstance(settings, Camera):
        from acquisition.camera.source import GenicamSource

        return GenicamSource(settings, keep_waiting)
    from service.line.simulation import RunningLine

    return RunningLine(station, settings, recipe, lane, board)
