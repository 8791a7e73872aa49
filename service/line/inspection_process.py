"""The inspection process: frames from the rings in, reports to the supervisor out."""

import copy
import gc
import logging
import queue
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import NamedTuple

import cv2

from acquisition.frame import Frame
from acquisition.ring import FrameRing
from models.cascade import Cascade
from models.cores import spare_threads
from models.recipe import Recipe
from service import posix
from service.clock import Clock
from service.errors import is_for_users
from service.line.child import Board
from service.line.inspecting import Inspecting
from service.line.inspector import Inspector
from service.line.intake import Intake
from service.line.monitor import Screen
from service.line.report import Handover, Report
from service.line.viewfinder import Showing
from service.live import Still
from service.plc import travel
from service.plc.signaller import Signaller
from service.records import Entry
from service.station import Folder, Station

REPORT_S = 0.25
POLL_S = 0.05
WAITING_REPORTS = 4

log = logging.getLogger(__name__)


class Rings(NamedTuple):
    """One camera's."""

    frames: FrameRing
    shown: FrameRing
    stills: FrameRing


def inspect_frames(
    pipe: Connection, station: Station, recipe: Recipe, rings: list[Rings], board: Board, handover: Handover
) -> None:
    posix.keep_freed_memory()
    cv2.setNumThreads(spare_threads())
    cascade = Cascade(recipe, station.provider, station.optics)
    inspector: Inspecting
    if station.cameras:
        from service.line.wide.inspector import WideInspector

        inspector = WideInspector(station, cascade, handover)
    else:
        inspector = Inspector(station, cascade, handover)
    gc.collect()
    posix.return_freed_memory()
    gc.freeze()  # a full collection over the libraries' objects would take longer than a frame
    loop = _Loop(pipe, inspector, station, board)
    try:
        loop.run(rings)
    finally:
        loop.close()


class _Loop:
    """While the supervisor is slow to take reports, changes stay in the books and go with a later one."""

    def __init__(self, pipe: Connection, inspector: Inspecting, station: Station, board: Board) -> None:
        self._pipe, self._inspector, self._station, self._board = pipe, inspector, station, board
        self._feeds = board.feeds[: len(inspector.eyes)]
        self._signaller = Signaller(station, inspector, board) if station.signals else None
        self._outbox: queue.Queue[Report | None] = queue.Queue(WAITING_REPORTS)
        self._loaded: queue.SimpleQueue[Cascade | str] = queue.SimpleQueue()
        self._entries: list[Entry] = []
        self._sender = threading.Thread(target=self._send, name="reports", daemon=True)
        self._sender.start()
        threading.Thread(target=self._load, name="recipes", daemon=True).start()

    def run(self, rings: list[Rings]) -> None:
        inspector, clock, board, feeds = self._inspector, Clock(), self._board, self._feeds
        replay = isinstance(self._station.source, Folder)  # only a replay can afford to wait
        intake, signaller = (
            Intake([one.frames for one in rings], replay, inspector.patience_s),
            self._signaller,
        )
        outlets = [
            (Showing(one.shown, feed), Screen(one.stills, one.frames, feed))
            for one, feed in zip(rings, feeds, strict=True)
        ]
        due_s = 0.0
        beats = steady_beats = self._beats()
        while True:
            if time.monotonic() >= due_s and (replay or not self._outbox.full()):
                self._report(self._change_over())
                due_s = time.monotonic() + REPORT_S
            switching = board.roll_id != inspector.books.roll_id
            try:
                lane, frame = intake.read(POLL_S, [feed.roll_start for feed in feeds] if switching else ())
            except EOFError:
                break
            for _, screen in () if frame else outlets:
                screen.rest()
            inspector.books.pace.reset_clock(clock.jump_s())
            if board.roll_id == inspector.books.roll_id:
                steady_beats = self._beats()
            elif frame.index >= feeds[lane].roll_start if frame else self._caught_up(rings, steady_beats):
                self._switch()
                due_s = 0.0
            if frame:
                self._take(frame, lane, *outlets[lane])
            down = {
                n: "source_down"
                for n, feed in enumerate(feeds)
                if feed.source_down and not (rings[n].frames.waiting or (frame and n == lane))
            }
            if down:
                inspector.away(down)
            # A source that hangs says nothing about the mesh.
            if not frame and len(down) < len(feeds) and beats != self._beats():
                inspector.stand()
            if signaller and not frame:
                signaller.turn(took_frame=False)
            beats = self._beats()
        for _, screen in outlets:
            screen.rest(leaving=True)
        if board.roll_id != inspector.books.roll_id:
            self._switch()
        self._finish([one.frames.offered for one in rings])
        self._report(None)

    def close(self) -> None:
        """After this, the pipe is free for the process's last words."""
        self._outbox.put(None)
        self._sender.join()
        self._inspector.cascade.close()

    def _take(self, frame: Frame, lane: int, showing: Showing, screen: Screen) -> None:
        inspector, feed, told = self._inspector, self._feeds[lane], self._station.plc_position
        feed.taken += frame.pixels is not None and not frame.glance
        inspector.take(travel.placed(frame, self._board.plc, told) if told else frame, lane)
        if self._signaller:
            self._signaller.turn(took_frame=True)
        if (sight := inspector.sight) and showing.wanted:
            showing.show(sight)
        screen.see(
            Still(sight, inspector.books.roll_id, inspector.top_mm, frame.arrived_s) if sight else None
        )
        feed.pictures += frame.pixels is not None

    def _beats(self) -> list[int]:
        return [feed.source_beat for feed in self._feeds]

    def _caught_up(self, rings: list[Rings], beats: list[int]) -> bool:
        """The old roll gets its frames first, and a source that hangs has yet to answer for it."""
        return all(
            one.frames.waiting == 0 and (feed.source_down or one.frames.ended or beat != feed.source_beat)
            for one, feed, beat in zip(rings, self._feeds, beats, strict=True)
        )

    def _switch(self) -> None:
        inspector, board = self._inspector, self._board
        away = {
            lane: "source_down" if feed.source_down else "no_frames"
            for lane, feed in enumerate(self._feeds)
            if feed.source_down or feed.roll_unseen
        }
        if away:
            inspector.away(away)
        self._finish([feed.roll_start for feed in self._feeds])
        self._take_entry()
        inspector.open(board.roll_id)
        if self._signaller:
            self._signaller.begin_roll()

    def _finish(self, offered: list[int]) -> None:
        if self._signaller:
            self._signaller.end_roll()
        self._inspector.finish(*offered)

    def _change_over(self) -> Recipe | str | None:
        if self._loaded.empty():
            return None
        if isinstance(loaded := self._loaded.get(), str):
            return loaded
        self._inspector.cascade.close()
        self._inspector.use(loaded)
        return loaded.recipe

    def _take_entry(self) -> None:
        if entry := self._inspector.books.take_entry():
            self._entries.append(entry)

    def _report(self, answer: Recipe | str | None) -> None:
        self._take_entry()
        inspector = self._inspector
        cascade = inspector.cascade
        report = Report(
            entries=self._entries,
            handover=Handover(inspector.books.bookmark, *copy.deepcopy((inspector.count, inspector.tally))),
            moved_s=inspector.moved_s,
            glimpses=inspector.glimpses(),
            conditions=inspector.take_conditions(),
            provider=cascade.provider,
            warnings=cascade.warnings,
            model_version=cascade.model_version,
            slowest_s=inspector.slowest_s,
            answer=answer,
        )
        self._entries = []
        self._outbox.put(report)

    def _send(self) -> None:
        for report in iter(self._outbox.get, None):
            self._pipe.send(report)

    def _load(self) -> None:
        """Frames go on through the old nets meanwhile."""
        with suppress(EOFError, OSError):  # the supervisor is gone
            for recipe in iter(self._pipe.recv, None):
                try:
                    self._loaded.put(Cascade(recipe, self._station.provider, self._station.optics))
                except Exception as error:
                    if not is_for_users(error):
                        log.exception("the recipe %s cannot be loaded", recipe.name)
                    self._loaded.put(str(error) or type(error).__name__)
